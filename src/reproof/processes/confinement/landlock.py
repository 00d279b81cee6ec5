"""Landlock lets an ordinary process give up its rights to files, for itself and all that it starts. Linux 5.13."""

import contextlib
import os
import stat
import struct

from reproof.guest.confinement.libc import call
from reproof.protocol.confinement import Confinement

_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_FOR_VERSION = 1
_PATH_BENEATH = 1

_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_FOLDER = 1 << 3
_MAKE_AND_REMOVE = 0x1FF0
_MOVE_BETWEEN_FOLDERS = 1 << 13
_TRUNCATE = 1 << 14
_READING = _EXECUTE | _READ_FILE | _READ_FOLDER
_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

KNOWS_MOVES = 2  # the first version that does
KNOWS_TRUNCATION = 3
_KNOWS_SCOPES = 6

_HOLD_FILES = ("shm", "mqueue", "hugepages", "mapper", "disk", "block")  # folders in /dev with files or disks in them


def version() -> int:
    """0 where the kernel has no Landlock."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return 0


def restrict(confinement: Confinement) -> None:
    """The process must have given up gaining privileges."""
    handled = _changing(confinement.landlock)
    ruleset = struct.pack("Q", handled)
    if confinement.places.readable is not None:
        handled |= _READING
        scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if confinement.landlock >= _KNOWS_SCOPES else 0
        ruleset = struct.pack("3Q", handled, 0, scopes)
    descriptor = call("syscall", _CREATE_RULESET, ruleset, len(ruleset), 0)
    for path, rights in _rights_by_path(confinement).items():
        with contextlib.suppress(FileNotFoundError, PermissionError):
            _allow(descriptor, path, rights & handled)
    call("syscall", _RESTRICT_SELF, descriptor, 0)
    os.close(descriptor)


def _changing(version: int) -> int:
    rights = _WRITE_FILE | _MAKE_AND_REMOVE
    if version >= KNOWS_MOVES:
        rights |= _MOVE_BETWEEN_FOLDERS
    if version >= KNOWS_TRUNCATION:
        rights |= _TRUNCATE
    return rights


def _rights_by_path(confinement: Confinement) -> dict[str, int]:
    places = confinement.places
    everything = _changing(confinement.landlock) | _READING
    rights = dict.fromkeys(places.readable or (), _READING)
    devices = [path for path in rights if path.startswith("/dev/")]
    if places.readable is None:
        devices = _devices()
    # The CUDA driver names its threads in /proc.
    rights |= dict.fromkeys([*devices, "/proc"], _READING | _WRITE_FILE | _TRUNCATE)
    rights = dict.fromkeys(confinement.listable, _READ_FOLDER) | rights
    return rights | dict.fromkeys([places.scratch, *places.allowed], everything)


def _devices() -> list[str]:
    """All of /dev but the disks and the folders that hold ordinary files."""
    devices = []
    for entry in os.scandir("/dev"):
        mode = entry.stat(follow_symlinks=False).st_mode
        if stat.S_ISCHR(mode) or (stat.S_ISDIR(mode) and entry.name not in _HOLD_FILES):
            devices.append(entry.path)
    return devices


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    if not os.path.isdir(path):
        rights &= _OF_A_FILE
    if rights:
        call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
    os.close(descriptor)
