"""Keeps a run's shelf beyond its scratch space, for as long as one of its values is in use."""

import contextlib
import shutil
import weakref
from pathlib import Path
from typing import Any

from reproof.environments.cache.copies import scratch_folder
from reproof.environments.cache.store import Cache
from reproof.guest.values.shelf import FileShelf


class KeptPath(str):
    """A file's path. The file is removed once nothing refers to this object, or else as Python exits.

    It is in the cache's scratch folder, where the next command sweeps up after one that was killed.
    """

    def __reduce__(self) -> Any:
        return str, (str(self),)  # a copy owns no file


def kept_shelf(cache: Cache, guests_file: Path | None = None) -> FileShelf:
    """A shelf that goes on where the guest's has ended. Its `path` keeps it alive."""
    stack = contextlib.ExitStack()
    file = stack.enter_context(scratch_folder(cache)) / "shelf"
    shelf = FileShelf(KeptPath(file))
    weakref.finalize(shelf.path, stack.close)
    if guests_file and is_plain_file(guests_file):
        shutil.move(guests_file, file)
        shelf.size = file.stat().st_size
    return shelf


def is_plain_file(path: Path) -> bool:
    """A repro could leave a link or a pipe in the place of one of our files, or of its folder."""
    return path.is_file() and path.resolve() == path
