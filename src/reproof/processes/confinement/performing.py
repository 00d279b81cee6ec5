"""Makes a call in the run's stead, where the kernel's walls would refuse it or would not check it.

A call that is let through reads its path again, and another thread could have changed that meanwhile. So we hold on to
the very file or folder that was checked, and act on that.
"""

import contextlib
import errno
import os
from collections.abc import Iterator

from reproof.guest.confinement.libc import AT_FDCWD, call
from reproof.processes.confinement.requests import Request, error
from reproof.processes.confinement.syscalls import number_of

ON_ATTRIBUTES = ("chmod", "chown", "utime", "utimes", "utimensat", "setxattr", "removexattr")
ON_NAMES = ("open", "mkdir", "rmdir", "unlink", "rename", "link")
_LARGEST_ATTRIBUTE = 65536


def perform(request: Request, paths: list[str]) -> int:
    """`paths` are the real ones that were checked. Gives the call's result."""
    request.listener.confirm(request.notice)
    if request.operation not in ON_NAMES:
        with held(paths[0]) as file:
            _change_file(request, file)
        return 0
    with contextlib.ExitStack() as stack:
        names = []
        for path in paths:
            folder, name = os.path.split(path)
            names.append(f"{stack.enter_context(held(folder))}/{name}")
        return _change_names(request, *names)


@contextlib.contextmanager
def held(path: str) -> Iterator[str]:
    """Another name for a real path, which keeps its meaning whatever happens to the folders on the way."""
    names_a_descriptor = path.startswith("/proc/")  # of a pipe, or of a file that has no name
    descriptor = os.open(path, os.O_PATH if names_a_descriptor else os.O_PATH | os.O_NOFOLLOW)
    try:
        name = f"/proc/self/fd/{descriptor}"
        reached = os.readlink(name)
        is_nameless = not reached.startswith("/") or os.fstat(descriptor).st_nlink == 0
        if reached != path and not (names_a_descriptor and is_nameless):
            raise error(errno.EACCES)
        yield name
    finally:
        os.close(descriptor)


def _change_file(request: Request, file: str) -> None:
    match request.operation:
        case "truncate":
            call("truncate", file, request.arguments["length"])
        case "chmod":
            call("chmod", file, request.integer("mode"))
        case "chown":
            call("chown", file, request.integer("user"), request.integer("group"))
        case "utime":
            call("utime", file, _times(request, 16))
        case "utimes":
            call("utimes", file, _times(request, 32))
        case "utimensat":
            call("utimensat", AT_FDCWD, file, _times(request, 32), 0)
        case "removexattr":
            os.removexattr(file, request.text("name"))
        case "setxattr":
            size = request.arguments["size"]
            if size > _LARGEST_ATTRIBUTE:
                raise error(errno.E2BIG)
            os.setxattr(file, request.text("name"), request.data("value", size), request.integer("xattr_flags"))


def _times(request: Request, size: int) -> bytes | None:
    """None stands for the present."""
    return request.data("times", size).ljust(size, b"\0") if request.arguments["times"] else None


def _change_names(request: Request, name: str, new_name: str = "") -> int:
    match request.operation:
        case "open":
            return _open(request, name)
        case "mkdir":
            os.mkdir(name, request.integer("mode"))
        case "rmdir":
            os.rmdir(name)
        case "unlink":
            os.unlink(name)
        case "link":
            call("linkat", AT_FDCWD, name, AT_FDCWD, new_name, 0)
        case "rename":
            flags = request.integer("rename_flags")
            call("syscall", number_of("renameat2"), AT_FDCWD, name, AT_FDCWD, new_name, flags)
    return 0


def _open(request: Request, name: str) -> int:
    flags = request.integer("open_flags")
    if flags & os.O_TMPFILE == os.O_TMPFILE:
        name = os.path.dirname(name) + "/."
    descriptor = os.open(name, flags | os.O_NOFOLLOW, request.integer("mode"))
    try:
        return request.listener.hand_over(request.notice, descriptor, flags)
    finally:
        os.close(descriptor)
