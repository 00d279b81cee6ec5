"""Reports work that the user's code started, and that failed to start or was cut off at the end."""

import contextlib
import os
import re
import sys
import threading
import traceback
from typing import Any, Iterator, List, Tuple

from reproof.guest.watching import counting, failures, handed_over, loading, user_files
from reproof.guest.watching.hooks import after_import, around, called_by_library

_NOT_STARTED = (126, 127, 9009)  # as a shell exits, and as Windows's does
_IS_PYTHON = re.compile(r"python|\.py\b|torchrun|accelerate|deepspeed")

_threads: List[threading.Thread] = []
_processes: List[Any] = []  # of multiprocessing
_commands: List[Any] = []
_lock_file = ""  # each command holds a shared lock on it, and so does whatever the command leaves running
_pid = 0


def watch(folder: str) -> None:
    global _lock_file, _pid
    _lock_file = os.path.join(folder, "commands.lock")
    _pid = os.getpid()
    _watch_threads()
    _watch_the_shell()
    after_import("multiprocessing.process", _watch_processes)
    after_import("subprocess", _watch_commands)


def report_processes() -> None:
    """Before the exit handlers, one of which ends the daemons."""
    for process in _processes:
        with contextlib.suppress(ValueError):  # it has been closed
            if process.daemon and process.is_alive():
                failures.doubt("a daemon process was still running when the script ended; wait for it")
            elif process.exitcode:
                failures.doubt(f"a child process ended with code {process.exitcode}")


def report_the_rest(is_main: bool) -> None:
    """After the exit handlers."""
    handed_over.settle()
    counting.settle_promises()
    if os.getpid() != _pid:
        return
    if any(_is_at_work(thread) for thread in _threads):
        failures.doubt("a daemon thread was still at work when the script ended; wait for it")
    running = [command for command in _commands if command.poll() is None]
    if running or (is_main and _is_any_command_running()):
        failures.doubt("a program that the script started was still running when it ended; wait for it")


def _watch_threads() -> None:
    @around(threading.Thread, "start")
    def note_thread(start: Any, thread: threading.Thread) -> None:
        if thread.daemon and not called_by_library() and not _is_started_by_a_pool():
            _threads[:] = [*(other for other in _threads if other.is_alive()), thread]
        start(thread)


def _is_started_by_a_pool() -> bool:
    """A pool's threads and workers wait for tasks to the end. Its tasks are watched in their place."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    starter = next((name for name in modules if not name.startswith("reproof.")), "")
    return starter.startswith(("multiprocessing.", "concurrent."))


def _is_at_work(thread: threading.Thread) -> bool:
    """One that waits for a queue's next item is idle, and so is one that runs only Python's own code."""
    frame = sys._current_frames().get(thread.ident or 0)
    if frame is None or not thread.is_alive():
        return False
    paths = [caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame)]
    if any(map(user_files.is_the_packages, paths)):
        return True
    waits_for_a_queue = any(os.path.basename(path) in ("queue.py", "queues.py") for path in paths)
    return any(map(user_files.is_marked, paths)) and not waits_for_a_queue


def _watch_processes(module: Any) -> None:
    @around(module.BaseProcess, "start")
    def note_process(start: Any, process: Any) -> None:
        handed_over.may_run_elsewhere()
        work = process._target or process.run
        is_pythons = getattr(work, "__module__", None) in sys.builtin_module_names
        if not (is_pythons or called_by_library() or _is_started_by_a_pool()):
            _processes.append(process)
        start(process)


def _watch_commands(module: Any) -> None:
    @around(module.Popen, "__init__")
    def note_child(start: Any, child: Any, *arguments: Any, **options: Any) -> None:
        handed_over.may_run_elsewhere()
        if called_by_library():
            start(child, *arguments, **options)
            return
        with _holding_the_lock() as held:
            if held and len(arguments) < 8 and options.get("close_fds", True):  # or `close_fds` is among them
                options["pass_fds"] = (*options.get("pass_fds", ()), *held)
            try:
                start(child, *arguments, **options)
            except OSError as error:
                failures.doubt(f"a program failed to start: {error}")
                raise
        _note_code_in(child.args)
        child._is_the_users = True
        _commands[:] = [*(other for other in _commands if other.returncode is None), child]

    @around(module.Popen, "_handle_exitstatus")
    def note_its_exit(handle: Any, child: Any, *arguments: Any, **options: Any) -> None:
        handle(child, *arguments, **options)
        if getattr(child, "_is_the_users", False):
            _note_exit(child.args, child.returncode)


def _watch_the_shell() -> None:
    @around(os, "system")
    def note_command(run: Any, command: Any) -> Any:
        if called_by_library():
            return run(command)
        _note_code_in(command)
        with _holding_the_lock():
            status = run(command)
        _note_exit(command, status if sys.platform == "win32" else status >> 8 or -status)
        return status


def _note_code_in(command: Any) -> None:
    import shlex

    with contextlib.suppress(ValueError):  # a quote that is never closed
        words = list(command) if isinstance(command, (list, tuple)) else shlex.split(os.fsdecode(command))
        if "-c" in words[:-1] and any("python" in os.fsdecode(word) for word in words[: words.index("-c")]):
            loading.note_unmarked_code(words[words.index("-c") + 1])


def _note_exit(command: Any, code: int) -> None:
    """Another program's exit code may be an answer, as grep's is."""
    words = command if isinstance(command, (list, tuple)) else [command]
    line = " ".join(map(os.fsdecode, words))
    program = os.path.basename(line.partition(" ")[0] if len(words) == 1 else os.fsdecode(words[0]))
    if code in _NOT_STARTED:
        failures.doubt(f"`{program}` failed to start (exit code {code})")
    elif code and _IS_PYTHON.search(line):
        failures.doubt(f"`{program}` ended with code {code}")


@contextlib.contextmanager
def _holding_the_lock() -> Iterator[Tuple[int, ...]]:
    """The descriptors that a command is to inherit."""
    if sys.platform == "win32":
        yield ()
        return
    import fcntl

    with open(_lock_file, "a") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        os.set_inheritable(file.fileno(), True)
        yield (file.fileno(),)


def _is_any_command_running() -> bool:
    if sys.platform == "win32" or not os.path.exists(_lock_file):
        return False
    import fcntl

    with open(_lock_file) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
