"""A system call that waits for the supervisor, with its arguments read from the caller."""

import ctypes
import errno
import os
import struct

from reproof.guest.confinement.libc import AT_FDCWD, call
from reproof.guest.confinement.rules import Change, Effect
from reproof.processes.confinement.filters import WRITING
from reproof.processes.confinement.seccomp import Listener, Notice
from reproof.processes.confinement.syscalls import ALL_CALLS, NAMES

_PAGE = 4096  # also the longest path
_AT_SYMLINK_NOFOLLOW = 0x100
_AT_REMOVEDIR = 0x200
_AT_SYMLINK_FOLLOW = 0x400
_AT_EMPTY_PATH = 0x1000
_EFFECTS = {
    "truncate": Effect.WRITE,
    "mkdir": Effect.CREATE,
    "mknod": Effect.CREATE,
    "symlink": Effect.CREATE,
    "rmdir": Effect.REMOVE_FOLDER,
    "unlink": Effect.REMOVE,
    "rename": Effect.REMOVE,
    "chdir": Effect.ENTER,
    "execve": Effect.READ,
    "access": Effect.READ,
}


class UnreadableCall(Exception):
    """The caller has made itself private, as programs that hold keys do."""


def error(code: int) -> OSError:
    """Raised by whoever answers a request, it becomes the call's own error."""
    return OSError(code, os.strerror(code))


def read_memory(thread: int, address: int, size: int) -> bytes:
    buffer = ctypes.create_string_buffer(size)
    ours = struct.pack("PN", ctypes.addressof(buffer), size)
    theirs = struct.pack("PN", address, size)
    try:
        count = call("process_vm_readv", thread, ours, 1, theirs, 1, 0)
    except PermissionError:
        raise UnreadableCall from None
    return buffer.raw[:count]


class Request:
    def __init__(self, listener: Listener, notice: Notice) -> None:
        self.listener = listener
        self.notice = notice
        self.thread = notice.thread
        self.name = NAMES[notice.number]
        syscall = ALL_CALLS[self.name]
        self.operation = syscall.operation
        self.arguments = dict(zip(syscall.parameters.split(), notice.arguments, strict=False))
        if self.name == "creat":
            self.arguments["open_flags"] = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        if self.integer("unlink_flags") & _AT_REMOVEDIR:
            self.operation = "rmdir"

    def integer(self, parameter: str, default: int = 0) -> int:
        """An argument of C's type `int`."""
        return ctypes.c_int(self.arguments.get(parameter, default)).value

    def data(self, parameter: str, size: int) -> bytes:
        return read_memory(self.thread, self.arguments[parameter], size)

    def text(self, parameter: str) -> str:
        address = self.arguments[parameter]
        data = read_memory(self.thread, address, _PAGE - address % _PAGE)  # the next page may not exist
        if b"\0" not in data:
            data += read_memory(self.thread, address + len(data), _PAGE)
        if b"\0" not in data:
            raise error(errno.ENAMETOOLONG)
        return os.fsdecode(data.partition(b"\0")[0])

    def changes(self) -> list[Change]:
        """What a call on files would do, to one path or to two."""
        if self.operation == "open":
            return [self._opening()]
        at_flags = self.integer("at_flags")
        follows_link = "link" not in self.arguments and not at_flags & _AT_SYMLINK_NOFOLLOW
        if at_flags & _AT_SYMLINK_FOLLOW or self._names_a_descriptor():
            follows_link = True
        changes = [Change(_EFFECTS.get(self.operation, Effect.ATTRIBUTES), self._first_path(), follows_link)]
        if "new_link" in self.arguments:
            effect = Effect.REMOVE if self.operation == "rename" else Effect.CREATE
            path = self.absolute(self.text("new_link"), self.integer("new_folder", AT_FDCWD))
            changes.append(Change(effect, path, follows_link=False, may_create=True))
        return changes

    def absolute(self, path: str, folder: int = AT_FDCWD) -> str:
        if not path:
            raise error(errno.ENOENT)
        return path if path.startswith("/") else f"{self._path_of(folder)}/{path}"

    def _opening(self) -> Change:
        flags = self.integer("open_flags")
        path = self._first_path()
        follows_link = not flags & os.O_NOFOLLOW
        may_create = bool(flags & os.O_CREAT)
        if flags & os.O_PATH or not flags & WRITING:
            is_to_work_in = flags & (os.O_DIRECTORY | os.O_NONBLOCK) == os.O_DIRECTORY
            return Change(Effect.ENTER if is_to_work_in else Effect.READ, path, follows_link)
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            return Change(Effect.CREATE, f"{path}/(a file without a name)", follows_link=False)
        if may_create and flags & os.O_EXCL:
            return Change(Effect.CREATE, path, follows_link=False)
        return Change(Effect.OVERWRITE if flags & os.O_TRUNC else Effect.WRITE, path, follows_link, may_create)

    def _first_path(self) -> str:
        folder = self.integer("folder", AT_FDCWD)
        if self._names_a_descriptor():
            return self._path_of(self.integer("descriptor", folder))
        return self.absolute(self.text(self._first_parameter()), folder)

    def _first_parameter(self) -> str:
        return "link" if "link" in self.arguments else "path"

    def _names_a_descriptor(self) -> bool:
        if "descriptor" in self.arguments:
            return True
        parameter = self._first_parameter()
        if "times" in self.arguments and not self.arguments[parameter]:
            return True
        return bool(self.integer("at_flags") & _AT_EMPTY_PATH) and not self.text(parameter)

    def _path_of(self, descriptor: int) -> str:
        if descriptor == AT_FDCWD:
            return f"/proc/{self.thread}/cwd"
        path = f"/proc/{self.thread}/fd/{descriptor}"
        if not os.path.lexists(path):
            raise error(errno.EBADF)
        return path
