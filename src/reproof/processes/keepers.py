"""Gives each command its keeper. They are forks of one process, since starting a Python would cost 50 ms each."""

import _socket  # the module above it takes 5 ms to import
import array
import os
import subprocess
import sys
import threading
from typing import IO, Any

_KEEPER = os.path.join(os.path.dirname(__file__), "keeper.py")  # noqa: PTH118, PTH120
_lock = threading.Lock()
_forker: tuple[subprocess.Popen[bytes], _socket.socket] | None = None


def start_ahead() -> None:
    """While the harness is still importing."""
    global _forker
    if sys.platform != "win32" and (_forker is None or _forker[0].poll() is not None):
        ours, theirs = _socket.socketpair()
        _forker = _start("forking", stdin=theirs.fileno(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), ours
        theirs.close()


def take(handed: tuple[int, ...] = ()) -> tuple[IO[bytes], IO[bytes], IO[bytes]]:
    """A new keeper's orders, its answers, and its command's output. It takes over the `handed` descriptors."""
    pipes = [os.pipe() for _ in range(3)]
    theirs = [pipes[0][0], pipes[1][1], pipes[2][1]]
    with _lock:
        start_ahead()
        if _forker and not handed:
            _forker[1].sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array.array("i", theirs))])
        else:
            _start("alone", theirs[0], theirs[1], theirs[2], handed)
    for descriptor in (*theirs, *handed):
        os.close(descriptor)
    return os.fdopen(pipes[0][1], "wb"), os.fdopen(pipes[1][0], "rb"), os.fdopen(pipes[2][0], "rb", buffering=0)


def _start(how: str, stdin: int, stdout: int, stderr: int, handed: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
    # In a session of its own: Ctrl-C is for us, and a repro that saw it would be judged by it.
    command, root = [sys.executable, "-P", _KEEPER, how], os.path.abspath(os.sep)  # noqa: PTH100
    apart: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=root, pass_fds=handed, **apart)
