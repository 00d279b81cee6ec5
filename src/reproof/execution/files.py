"""A run's view of the files: the user's own, with its writes kept private. Edited code can write nowhere else."""

import contextlib
import filecmp
import itertools
import os
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reproof.errors import Untestable, WeakConfinement
from reproof.protocol.confinement import Guard

_SYSTEM = (
    "proc",
    "sys",
    "dev",
    "run",
    "boot",
    "etc",
    "usr",
    "bin",
    "sbin",
    "lib",
    "lib64",
    "snap",
    "nix",
    "lost+found",
)  # stay read-only
_COPIED_FILES, _COPIED_BYTES = 500, 20 * 2**20  # of a mirror, ahead of any write
_WATCHED_FOLDERS, _WATCHED_ENTRIES = 300, 5000
_OF_TOOLS = re.compile(r"\.(git|hg|nox|tox|\w*cache|hypothesis)|__pycache__|node_modules|reproof-\w{8}")
_WEAK = (
    "this host's kernel cannot confine edited code, so a guard in Python stands in: it does not see what compiled"
    " code writes, and it refuses to start other programs"
)
_LINKED = "this host gives no overlays, so compiled code and other programs can write through to your larger files"

_refused: set[tuple[Path, ...]] = set()  # private folders that got no overlays


@dataclass(frozen=True)
class Access:
    folder: Path  # the working directory
    private: tuple[Path, ...]  # what is written in these is thrown away
    shared: tuple[Path, ...] = ()  # what is written in these stays: the environment's bytecode, and downloaded models
    confined: bool = False  # nothing else can be written
    edits: Mapping[Path, str] = field(default_factory=dict)  # texts that stand in the place of files

    @property
    def roots(self) -> tuple[Path, ...]:
        return _outermost(self.private)

    def writable(self, scratch: Path) -> list[Path]:
        """Not an environment that holds a private folder."""
        return [scratch, *(each for each in self.shared if not any(root.is_relative_to(each) for root in self.roots))]


class Overlay:
    """The user's folders themselves, each under a layer that takes the writes. Linux 5.12 or later."""

    notes: tuple[str, ...] = ()

    def __init__(self, access: Access, scratch: Path, mounts: list[str]) -> None:
        self.access, self._scratch, folders = access, scratch, access.roots
        if access.confined:  # a script that writes to /tmp/out or /data/out can be shrunk too
            tops = [
                top
                for top in Path("/").iterdir()
                if top.name not in _SYSTEM and not top.is_symlink() and _entries(top, 1)
            ]
            usual = [Path("/dev/shm"), Path(tempfile.gettempdir()).resolve(), Path.home().resolve()]
            wider = [each for each in (*tops, *usual) if os.path.isdir(each) and not _holds_any(each, mounts)]  # noqa: PTH112
            folders = _outermost([*folders, *wider])
        self._layers = {folder: scratch / "layers" / str(number) for number, folder in enumerate(folders)}
        for folder in (*folders, *access.private, access.folder, *(path.parent for path in access.edits)):
            self._make(folder)
        for path, text in access.edits.items():
            self._upper(path).write_text(text, encoding="utf-8")

    def plan(self, scratch: Path) -> dict[str, Any]:
        """For one process. `scratch` is its own, as the kernel uses a work folder only once."""
        layers = []
        for folder, upper in self._layers.items():
            (work := scratch / f"work-{upper.name}").mkdir()
            needed = any(each.is_relative_to(folder) for each in self.access.roots)
            layers.append((str(folder), str(upper), str(work), needed))
        writable = list(map(str, self.access.writable(self._scratch)))
        return {"layers": layers, "writable": writable, "confined": self.access.confined}

    def guard(self) -> Guard | None:
        return None

    def inside(self, path: Path) -> Path:
        return path

    def outside(self, path: str) -> str:
        return path

    def written_in(self, folder: Path) -> Iterator[tuple[Path, Path]]:
        """Each file, and its path from `folder`."""
        return _files_in(self._upper(folder))

    def _upper(self, path: Path) -> Path:
        return next(upper / path.relative_to(top) for top, upper in self._layers.items() if path.is_relative_to(top))

    def _make(self, folder: Path) -> None:
        """Ahead of the kernel, which cannot copy a folder of another owner's into the layer."""
        if not (upper := self._upper(folder)).exists():
            if folder not in self._layers:
                self._make(folder.parent)
            upper.mkdir(parents=True)
            upper.chmod(folder.stat().st_mode & 0o7777 | 0o700)


class Mirror:
    """Copies of the small files, and links to the others, which `guest.files.guard` replaces before a write."""

    def __init__(self, access: Access, scratch: Path, writable: Path) -> None:
        from reproof.guest.confinement import guard, kernel

        self.access, self._writable, self._root = access, writable, scratch / "files"
        self._landlock = _may_use("landlock") and kernel.has_landlock()
        self.notes: tuple[str, ...] = ()
        if access.confined and not self._landlock:
            warnings.warn(_WEAK, WeakConfinement, stacklevel=1)
            self.notes = (_WEAK,)
        if sys.platform == "win32":  # where links need a privilege
            self._copy_all()
        else:
            guard.fill(str(self._root), "/")
            for folder in (*access.private, *(path.parent for path in access.edits)):
                for step in (self._root / each.relative_to("/") for each in (*reversed(folder.parents), folder)):
                    if guard.is_shared(str(step)):
                        guard.make_own(str(step))
            if not self._copy_some() and not access.confined:
                self.notes = (_LINKED,)
        for path, text in access.edits.items():
            self.inside(path).unlink(missing_ok=True)
            self.inside(path).write_text(text, encoding="utf-8")

    def plan(self, scratch: Path) -> dict[str, Any]:
        writable = list(map(str, self.access.writable(self._writable)))
        return {"layers": None, "writable": writable, "confined": self.access.confined and self._landlock}

    def guard(self) -> Guard | None:
        writable = tuple(map(str, self.access.writable(self._writable)))
        return Guard(str(self._root), writable, self.access.confined, without_kernel=not self._landlock)

    def inside(self, path: Path) -> Path:
        if not any(path.is_relative_to(root) for root in self.access.roots) or path.is_relative_to(self._writable):
            return path
        return self._root / path.drive.strip("\\:") / path.relative_to(path.anchor)

    def outside(self, path: str) -> str:
        if not Path(path).is_relative_to(self._root):
            return path
        parts = Path(path).relative_to(self._root).parts
        return (Path(f"{parts[0]}:/", *parts[1:]) if sys.platform == "win32" else Path("/", *parts)).as_posix()

    def written_in(self, folder: Path) -> Iterator[tuple[Path, Path]]:
        for file, name in _files_in(self.inside(folder)):
            if not ((folder / name).is_file() and filecmp.cmp(file, folder / name)):
                yield file, name

    def _copy_some(self) -> bool:
        """Nearest first. Tells whether that was all, apart from the folders of tools, such as .git."""
        from reproof.guest.confinement import guard

        waiting = list(dict.fromkeys(map(self.inside, (self.access.folder, *self.access.private))))
        files, size, complete = _COPIED_FILES, _COPIED_BYTES, True
        for folder in waiting:
            for link in filter(guard.is_shared, map(str, folder.iterdir())):
                original = Path(self.outside(link))
                with contextlib.suppress(OSError):  # unreadable, as it will be for the run
                    if original.is_dir() and not _is_the_users(original):
                        continue
                    cost = (
                        (len(_entries(original, files + 1)), 0) if original.is_dir() else (0, original.stat().st_size)
                    )
                    if files <= 0 or cost[0] > files or cost[1] > size:
                        complete = False
                    elif os.access(original, os.R_OK):
                        guard.make_own(link)
                        files, size = files - 1 - cost[0], size - cost[1]
                        waiting += [Path(link)] * original.is_dir()
                if files <= 0:
                    return False
        return complete

    def _copy_all(self) -> None:
        files, size = 10 * _COPIED_FILES, 10 * _COPIED_BYTES
        for folder in _folders_in(self.access.roots, files, files):
            self.inside(folder).mkdir(parents=True, exist_ok=True)
            for file in filter(Path.is_file, folder.iterdir()):
                if (files := files - 1) < 0 or (size := size - file.stat().st_size) < 0:
                    raise Untestable("on Windows a run gets a copy of its folder, of up to 5,000 files and 200 MB")
                shutil.copy2(file, self.inside(file))


View = Overlay | Mirror


def view_of(access: Access, scratch: Path, writable: Path | None = None) -> View:
    """`writable` is a folder around `scratch` that the run may write in."""
    if sys.platform == "linux" and _may_use("overlay") and access.roots not in _refused:
        from reproof.guest.confinement.kernel import mount_points

        mounts = mount_points()
        if not any(_holds_any(root, mounts) for root in access.roots):  # an overlay would hide them
            return Overlay(access, scratch, mounts)
    return Mirror(access, scratch, writable or scratch)


def give_up_overlays(access: Access) -> None:
    _refused.add(access.roots)


def watched_folders(view: View) -> list[str]:
    """Where the kernel is to note what is opened."""
    folders = list(_folders_in(view.access.roots, _WATCHED_FOLDERS, _WATCHED_ENTRIES))
    return list(map(str, dict.fromkeys([*folders, *map(view.inside, folders)])))


def keep_files(view: View, destination: Path) -> None:
    """Copy what the run wrote. What it wrote outside the working directory goes under its folder's name."""
    here = view.access.folder
    for root in view.access.roots:
        for file, name in view.written_in(root):
            kept = (root / name).relative_to(here if (root / name).is_relative_to(here) else root.parent)
            (destination / kept).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, destination / kept)


@contextlib.contextmanager
def run_folder(path: Path | None = None) -> Iterator[Path]:
    """A new folder, which is removed with all that a run may have left in it. No link is followed."""
    folder = path or Path(tempfile.mkdtemp(prefix="reproof-")).resolve()
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        for parent, names, _ in os.walk(folder):  # what is left is in folders that may not be written
            for inner in (Path(parent, name) for name in names):
                with contextlib.suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def _may_use(feature: str) -> bool:
    return feature not in os.environ.get("REPROOF_WITHOUT", "").lower()


def _outermost(folders: Iterable[Path]) -> tuple[Path, ...]:
    each = set(folders)
    return tuple(sorted(folder for folder in each if each.isdisjoint(folder.parents)))


def _holds_any(folder: Path, paths: list[str]) -> bool:
    inside = f"{folder}/".replace("//", "/")
    return any(path.startswith(inside) and path != inside for path in paths)


def _is_the_users(folder: Path) -> bool:
    return not _OF_TOOLS.fullmatch(folder.name) and not os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110


def _entries(folder: Path, most: int) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return list(itertools.islice(entries, most))
    return []


def _folders_in(roots: Iterable[Path], most: int, entries_of_each: int) -> Iterator[Path]:
    waiting = list(roots)
    for folder in itertools.islice(waiting, most):
        yield folder
        if len(waiting) < most:
            inner = (Path(each) for each in _entries(folder, entries_of_each) if each.is_dir())
            waiting += itertools.islice(filter(_is_the_users, inner), most)


def _files_in(top: Path) -> Iterator[tuple[Path, Path]]:
    files = (Path(parent, name) for parent, _, names in os.walk(top) for name in names)
    return ((file, file.relative_to(top)) for file in files if file.is_file() and not file.is_symlink())
