"""The one rule on what a run may change. The keeper applies it to system calls, and the guard to Python's own."""

import enum
import errno
import os
import re
from typing import Iterable, NamedTuple, Optional

from reproof.protocol.confinement import Places

O_PATH = 0o10000000  # `os` lacks it in a Python that was built for old kernels, such as conda's 3.7

_OPTIONAL = re.compile(r"[/\\]__pycache__\b|^/var/cache/fontconfig\b|^/usr/.*/fonts/(.*/)?\.uuid")
_OF_TOOLS = re.compile(r"\.(git|hg|nox|tox|\w*cache|hypothesis)|__pycache__|node_modules|reproof-\w{8}")


class Effect(enum.Enum):
    WRITE = "write"  # to a file's content
    OVERWRITE = "overwrite"  # all of a file's content
    CREATE = "create"  # a name that must be new
    REMOVE = "remove"  # a name, also by moving it or by moving another onto it
    REMOVE_FOLDER = "remove folder"
    ATTRIBUTES = "attributes"  # a file's mode, owner, times, extended attributes or number of links
    ENTER = "enter"  # a folder becomes the start of later paths. That changes nothing yet
    READ = "read"


class Change(NamedTuple):
    effect: Effect
    path: str  # absolute, and with its links still in it
    follows_link: bool = True  # where the last part of the path is one
    may_create: bool = False  # the path need not exist


def is_under(path: str, folder: str) -> bool:
    """Also true for the folder itself."""
    path = os.path.normcase(path)
    folder = os.path.normcase(folder).rstrip(os.sep)
    return path == folder or path.startswith(folder + os.sep)


def is_under_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_under(path, folder) for folder in folders)


def writable_place(places: Places, path: str) -> Optional[str]:
    """The folder that lets the run change this real path. None where it may not."""
    candidates = (places.scratch, *places.allowed, *places.layered, *places.protected)
    holders = [folder for folder in candidates if is_under(path, folder)]
    if not holders:
        return None
    innermost = max(holders, key=len)
    is_open = innermost == places.scratch or innermost in places.allowed or innermost in places.layered
    return innermost if is_open else None


def host_path(places: Places, path: str) -> str:
    """The user's own path for one in the mirror. POSIX only."""
    if places.mirror and is_under(path, places.mirror):
        return path[len(places.mirror) :] or "/"
    return path


def is_optional(path: str) -> bool:
    """Whoever writes to a cache of bytecode, or to the system's cache of fonts, does without if it is read-only."""
    return _OPTIONAL.search(path) is not None


def is_tool_folder_name(folder_name: str) -> bool:
    return _OF_TOOLS.fullmatch(folder_name) is not None


def natural_error(change: Change, path: str) -> Optional[int]:
    """The error with which the change to this real path would fail without Reproof. Such a failure is no refusal."""
    if not os.path.lexists(path):
        return _error_for_new(change, path)
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    if change.effect == Effect.CREATE:
        return errno.EEXIST
    if change.effect in (Effect.WRITE, Effect.OVERWRITE):
        return errno.EISDIR if is_folder else _error_for_writing(path)
    if change.effect == Effect.REMOVE_FOLDER and not is_folder:
        return errno.ENOTDIR
    if change.effect == Effect.REMOVE_FOLDER and _has_entries(path):
        return errno.ENOTEMPTY
    if change.effect in (Effect.REMOVE, Effect.REMOVE_FOLDER):
        return _error_for_writing(os.path.dirname(path))
    return None if _is_ours(path) or os.access(path, os.W_OK) else errno.EPERM


def _error_for_new(change: Change, path: str) -> Optional[int]:
    folder = os.path.dirname(path)
    if not os.path.exists(folder) or not (change.may_create or change.effect == Effect.CREATE):
        return errno.ENOENT
    if not os.path.isdir(folder):
        return errno.ENOTDIR
    return _error_for_writing(folder)


def _error_for_writing(path: str) -> Optional[int]:
    if os.access(path, os.W_OK):
        return None
    is_read_only = hasattr(os, "statvfs") and os.statvfs(path).f_flag & os.ST_RDONLY
    return errno.EROFS if is_read_only else errno.EACCES


def _has_entries(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return any(entries)


def _is_ours(path: str) -> bool:
    return not hasattr(os, "geteuid") or os.geteuid() in (0, os.lstat(path).st_uid)
