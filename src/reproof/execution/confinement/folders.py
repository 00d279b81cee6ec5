"""A run's temporary folders, and walks through the user's."""

import contextlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from reproof.guest.confinement.rules import is_tool_folder_name

_MOST_ENTRIES = 200_000  # of one folder, among which we look for its subfolders


class Workspace(NamedTuple):
    scratch: Path  # the run can write here, so we trust nothing in it once the run has begun
    control: Path  # ours alone


@contextlib.contextmanager
def run_folder() -> Iterator[Path]:
    """A new folder, which is removed with all that a run may have left in it."""
    folder = Path(tempfile.mkdtemp(prefix="reproof-")).resolve()
    try:
        yield folder
    finally:
        remove(folder)


@contextlib.contextmanager
def new_workspace() -> Iterator[Workspace]:
    with run_folder() as scratch, run_folder() as control:
        yield Workspace(scratch, control)


def remove(path: Path) -> None:
    """Removes a file or a folder, also one that a run has made read-only. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    path.chmod(0o700)
    for parent, names, _ in os.walk(path):
        for folder in (Path(parent, name) for name in names):
            with contextlib.suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def empty(folder: Path, keeping: Collection[Path]) -> None:
    """Removes all but the kept paths. Their parents must be kept too."""
    for path in folder.iterdir():
        if path not in keeping:
            remove(path)
        elif path.is_dir() and not path.is_symlink():
            empty(path, keeping)


def is_the_users(folder: Path) -> bool:
    """False for the folders of tools, such as .git or a virtual environment."""
    return not is_tool_folder_name(folder.name) and not os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110


def first_entries(folder: Path, most: int) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return list(itertools.islice(entries, most))
    return []


def users_folders_in(roots: Iterable[Path], most: int) -> list[Path] | None:
    """The roots and all folders in them, also those behind links. None where there are more than `most`."""
    folders = list(roots)
    seen = set(folders)
    for folder in folders:
        entries = first_entries(folder, _MOST_ENTRIES + 1)
        for entry in entries:
            if entry.is_dir() and is_the_users(Path(entry)):
                real = Path(entry).resolve() if entry.is_symlink() else Path(entry)
                if real not in seen:
                    seen.add(real)
                    folders.append(real)
        if len(folders) > most or len(entries) > _MOST_ENTRIES:
            return None
    return folders


def files_in(top: Path) -> Iterator[tuple[Path, Path]]:
    """Each regular file, and its path from `top`. A run may have put a link in the place of `top` itself."""
    if top.resolve() != top:
        return
    for parent, _, names in os.walk(top):
        for file in (Path(parent, name) for name in names):
            if file.is_file() and not file.is_symlink():
                yield file, file.relative_to(top)
