"""What Linux can do for an ordinary user: overlays in a mount namespace, Landlock and inotify.

Each call changes only the calling process and its children. A refusal by the kernel is an OSError.
"""

import contextlib
import ctypes
import os
import re
import struct
import sys
from typing import Any, Dict, List, Optional, Sequence

_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
_MOUNT_SETATTR, _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 442, 444, 445, 446  # the same on every processor
_AT_CWD, _AT_RECURSIVE, _NO_NEW_PRIVS = -100, 0x8000, 38
_OPENED, _OVERFLOW = 0x20, 0x4000

_outside: Optional[int] = None  # the mounts as they were, for a fork that needs overlays of its own
_made_user = False


def enter(plan: Dict[str, Any]) -> None:
    """Carry out the plan of `execution.files`. With no "layers", Landlock alone confines the process."""
    if plan.get("layers") is None:
        if plan.get("confined"):
            _restrict(plan["writable"])
        return
    _new_namespace()
    writable = {path: os.open(path, os.O_PATH) for path in plan["writable"]}
    mounted = []
    for folder, upper, work, needed in plan["layers"]:
        with contextlib.suppress(*(() if needed else (OSError,))):
            _overlay(folder, upper, work)
            mounted.append(folder)
    for path, descriptor in writable.items():
        _mount(f"/proc/self/fd/{descriptor}", path, None, _BIND | _RECURSIVE)
        os.close(descriptor)
    if plan["confined"]:
        _set_read_only("/", True)
        for path in [*mounted, *writable]:
            _set_read_only(path, False)
        with contextlib.suppress(OSError):
            _set_read_only("/proc", False)  # the CUDA driver names its threads there


def drop_privileges() -> None:
    """Give up what the user namespace granted, as starting a program does."""
    if _outside is not None:
        os.close(_outside)
    if _made_user:
        _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))


def has_landlock() -> bool:
    return sys.platform == "linux" and _landlock_version() > 0


def mount_points() -> List[str]:
    with open("/proc/self/mountinfo", "rb") as table:
        escaped = [line.split(b" ")[4] for line in table]
    return [os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), path)) for path in escaped]


class Openings:
    """Notes what any process opens in some folders, compiled code included."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._queue = _call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders = {}
        for folder in folders:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                self._folders[_call("inotify_add_watch", self._queue, os.fsencode(folder), _OPENED)] = folder

    def paths(self) -> List[str]:
        """Raises OSError where the kernel lost some."""
        data, at, found = b"", 0, set()
        with contextlib.suppress(BlockingIOError):
            while True:
                data += os.read(self._queue, 1 << 20)
        while at < len(data):
            watch, mask, _, length = struct.unpack_from("iIII", data, at)
            name, at = data[at + 16 : at + 16 + length].rstrip(b"\0"), at + 16 + length
            if mask & _OVERFLOW:
                raise OSError("too many files were opened")
            if mask & _OPENED:
                found.add(os.path.normpath(os.path.join(self._folders[watch], os.fsdecode(name))))
        return sorted(found)


def _new_namespace() -> None:
    global _outside, _made_user
    if _outside is None:
        user, group = os.geteuid(), os.getegid()
        try:
            _call("unshare", _NEW_MOUNTS)
        except PermissionError:  # not root
            _call("unshare", _NEW_USER | _NEW_MOUNTS)
            _made_user = True
            for name, text in {
                "setgroups": "deny",
                "uid_map": f"{user} {user} 1",
                "gid_map": f"{group} {group} 1",
            }.items():
                with open(f"/proc/self/{name}", "w") as file:
                    file.write(text)
        _mount("none", "/", None, _SLAVE | _RECURSIVE)  # or our mounts would show in the user's own session
        _outside = os.open("/proc/self/ns/mnt", os.O_RDONLY)
    else:
        _call("setns", _outside, _NEW_MOUNTS)
    _call("unshare", _NEW_MOUNTS)


def _overlay(folder: str, upper: str, work: str) -> None:
    # By descriptor, because a comma or a colon in a path would end the option.
    opened = [os.open(path, os.O_PATH) for path in (folder, upper, work)]
    layers = "lowerdir=/proc/self/fd/{},upperdir=/proc/self/fd/{},workdir=/proc/self/fd/{}".format(*opened)
    with open("/proc/self/uid_map") as users:
        marks = "redirect_dir=on" if users.read().split()[2] == str(2**32 - 1) else "userxattr"
    try:
        _mount("overlay", folder, "overlay", 0, f"{layers},{marks},index=off,volatile")  # volatile: never sync the disk
    finally:
        for descriptor in opened:
            os.close(descriptor)


def _set_read_only(path: str, on: bool) -> None:
    change = struct.pack("QQQQ", on, not on, 0, 0)
    _call("syscall", _MOUNT_SETATTR, _AT_CWD, os.fsencode(path), _AT_RECURSIVE * on, change, len(change))


def _landlock_version() -> int:
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def _restrict(writable: Sequence[str]) -> None:
    """Refuse to write, make, remove, rename or truncate anything outside these folders."""
    write_file, version = 0x2, _landlock_version()
    changes = write_file | 0x1FF0 | 0x2000 * (version >= 2) | 0x4000 * (version >= 3)
    rules = _call("syscall", _CREATE_RULESET, struct.pack("Q", changes), 8, 0)
    rights = {"/dev": write_file, "/proc": write_file | changes & 0x4000, "/dev/shm": changes}
    for path, allowed in dict(rights, **dict.fromkeys(writable, changes)).items():
        with contextlib.suppress(FileNotFoundError):
            folder = os.open(path, os.O_PATH)
            _call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", allowed, folder), 0)
            os.close(folder)
    _call("prctl", _NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)


def _mount(source: str, target: str, kind: Optional[str], flags: int, options: str = "") -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), kind and kind.encode(), flags, options.encode() or None)


def _call(name: str, *arguments: Any) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result
