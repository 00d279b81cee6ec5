"""Stands between the harness and one command, and ends the command's whole tree.

It is a process of its own so that it can clean up after a harness that was killed: the end of its
standard input is the order to stop. It reads the command from there, prints the command's process id,
and prints its return code once nothing of its tree is left. The command's output goes to standard error.
It takes on the command's view of the files itself, so that the command inherits it.
"""

import contextlib
import marshal
import os
import signal
import subprocess
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PR_SET_CHILD_SUBREAPER = 36
REFUSED = "refused: "


def main() -> None:
    if sys.platform == "linux":
        import ctypes

        # Orphans now become our children, even a daemon that has left the command's session.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if "ahead" in sys.argv:
        _kernel()
    try:
        command, folder, variables, files = marshal.load(sys.stdin.buffer)
    except EOFError:  # started ahead, and never needed
        return
    openings = None
    if files:
        try:
            _kernel().enter(files)
        except OSError as error:
            _say(f"{REFUSED}{error}")
            return
        with contextlib.suppress(OSError):
            openings = _kernel().Openings(files["watched"]) if files.get("watched") else None
    try:
        child = subprocess.Popen(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=sys.stderr, start_new_session=True
        )
    except OSError as error:
        _say(str(error))
        return
    _say(str(child.pid))
    threading.Thread(target=_stop_on_order, args=(child,), daemon=True).start()
    returncode = child.wait()
    _kill_group(child.pid)
    while sys.platform == "linux" and _reap():
        _kill_descendants()
    if openings:
        _note(openings, files["report"])
    _say(str(returncode))
    os._exit(0)


def _kernel() -> "Any":
    sys.path[:0] = [os.path.join(os.path.dirname(__file__), "..", "guest", "path")]  # noqa: PTH118, PTH120
    from reproof.guest.files import kernel

    return kernel


def _note(openings: "Any", path: str) -> None:
    from reproof.guest import report

    report.open_report(path)
    try:
        paths = openings.paths()
    except OSError:
        paths = None
    with contextlib.suppress(OSError):  # a full disk, which the harness sees for itself
        report.send("opened", paths=paths)


def _say(line: str) -> None:
    with contextlib.suppress(OSError):  # the harness may be gone
        os.write(1, line.encode(errors="replace") + b"\n")


def _stop_on_order(child: "subprocess.Popen[bytes]") -> None:
    os.read(0, 1)
    if sys.platform != "linux":  # without a subreaper, descendants can be found only while their parent lives
        _kill_descendants()
    child.kill()


def _kill_group(leader: int) -> None:
    if sys.platform != "win32":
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
    main()
