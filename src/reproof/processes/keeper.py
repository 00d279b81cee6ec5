"""Stands between the harness and one command, and ends the command's whole tree.

It is a process of its own so that it can clean up after a harness that was killed: the end of its
standard input is the order to stop. It reads the command from there, prints the command's process id and its own,
and prints its return code once nothing of its tree is left. The command's output goes to standard error.
It takes on the command's view of the files itself, so that the command inherits it.
"""

import contextlib
import ctypes
import marshal
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "guest", "path"))  # noqa: PTH118, PTH120

from reproof.guest import report
from reproof.guest.confinement import kernel
from reproof.processes.job_object import SUSPENDED, JobObject
from reproof.protocol.events import FilesOpened

PR_SET_CHILD_SUBREAPER = 36


def fork_on_request() -> None:
    """Returns in each fork, with the three pipes of its request as its standard streams."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody waits for a keeper
    while pipes := socket.recv_fds(requests, 1, 3)[1]:
        is_keeper = os.fork() == 0
        for number, pipe in enumerate(pipes):
            if is_keeper:
                os.dup2(pipe, number)
            os.close(pipe)
        if is_keeper:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.close()
            return
    os._exit(0)


def main() -> None:
    if sys.platform == "linux":
        # Orphans now become our children, even a daemon that has left the command's session.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        command, folder, variables, files, terminal = marshal.load(os.fdopen(0, "rb", closefd=False))
    except EOFError:  # the harness is gone
        return
    openings = None
    if files:
        try:
            kernel.enter(files)
        except OSError as error:
            _say(f"refused: {error}")
            return
        with contextlib.suppress(OSError):
            openings = kernel.Openings(files["watched"]) if files.get("watched") and sys.platform == "linux" else None
    try:
        child, end_tree = _start(command, folder, variables, terminal)
    except OSError as error:
        _say(str(error))
        return
    _say(f"{child.pid} {os.getpid()}")
    threading.Thread(target=_stop_on_order, args=(child,), daemon=True).start()
    returncode = child.wait()
    end_tree()
    while sys.platform == "linux" and _reap():
        _kill_descendants()
    if openings:
        _note(openings, files["report"])
    _say(str(returncode))
    os._exit(0)


def _start(
    command: str | list[str], folder: str, variables: dict[str, str], terminal: tuple[int, ...]
) -> tuple[subprocess.Popen[bytes], Callable[[], None]]:
    """The child, and what ends the processes that it leaves."""
    stdin, output = terminal or (subprocess.DEVNULL, 2)
    child = subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=variables,
        stdin=stdin,
        stdout=output,
        stderr=output,
        start_new_session=True,
        creationflags=SUSPENDED if sys.platform == "win32" else 0,
    )
    return child, JobObject(child.pid).end if sys.platform == "win32" else lambda: _kill_group(child.pid)


def _note(openings: kernel.Openings, path: str) -> None:
    report.open_report(path)
    try:
        paths = tuple(openings.paths())
    except OSError:
        paths = None
    with contextlib.suppress(OSError):  # a full disk, which the harness sees for itself
        report.send(FilesOpened(paths))


def _say(line: str) -> None:
    with contextlib.suppress(OSError):  # the harness may be gone
        os.write(1, line.encode(errors="replace") + b"\n")


def _stop_on_order(child: "subprocess.Popen[bytes]") -> None:
    os.read(0, 1)
    if sys.platform not in ("linux", "win32"):  # elsewhere, descendants can be found only while their parent lives
        _kill_descendants()
    child.kill()


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _reap() -> bool:
    """Collect the dead, and tell whether any child still lives."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _kill_descendants() -> None:
    import psutil

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    if sys.argv[1] == "forking":
        fork_on_request()
    main()
