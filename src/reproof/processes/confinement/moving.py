"""Renames by copying, where the run's layers divide what is one file system for the user."""

import contextlib
import errno
import os
import shutil

from reproof.guest.confinement.rules import is_under
from reproof.processes import family

_MOST_BYTES = 2**30  # above this, a mirror is the quicker way


def can_move_by_copying(path: str, reached_by: str) -> bool:
    """Not while the run holds it open, since it would go on writing to the original."""
    return _size_of(reached_by) <= _MOST_BYTES and not any(is_under(held, path) for held in _held_open())


def move_by_copying(source: str, destination: str) -> None:
    draft = os.path.join(os.path.dirname(destination), f".reproof-{os.urandom(6).hex()}")
    try:
        if _is_folder(source):
            shutil.copytree(source, draft, symlinks=True)
        else:
            shutil.copy2(source, draft, follow_symlinks=False)
        os.rename(draft, destination)
    except shutil.Error:
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV)) from None
    finally:
        with contextlib.suppress(OSError):
            _remove(draft)
    _remove(source)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _remove(path: str) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    else:
        os.unlink(path)


def _size_of(path: str) -> int:
    if not _is_folder(path):
        return os.lstat(path).st_size
    return sum(os.lstat(os.path.join(folder, name)).st_size for folder, _, names in os.walk(path) for name in names)


def _held_open() -> list[str]:
    """The run's open files and working directories."""
    links = []
    for process in family.descendants():
        links.append(f"/proc/{process}/cwd")
        with contextlib.suppress(OSError):
            links += [entry.path for entry in os.scandir(f"/proc/{process}/fd")]
    paths = []
    for link in links:
        with contextlib.suppress(OSError):
            paths.append(os.readlink(link))
    return paths
