"""Carries the files that one run wrote into the views of later runs. The user's own folders never get them."""

import enum
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from reproof.execution.confinement.access import is_inside
from reproof.execution.confinement.isolated_view import IsolatedView
from reproof.execution.confinement.mirror_views import MirrorView
from reproof.execution.confinement.view import View
from reproof.guest.confinement import links
from reproof.protocol.confinement import HOME_FOLDER

_OPEN_IN_A_NEW_ROOT = ("tmp", "var/tmp")


class Place(enum.StrEnum):
    """Each run has a temporary folder and a home of its own, at another path."""

    DISK = ""
    TEMPORARY = "$TMPDIR/"
    HOME = "~/"


class Location(NamedTuple):
    place: Place
    path: Path  # absolute on the disk, and relative in the other places


@dataclass(frozen=True)
class SavedFiles:
    copies: dict[Location, Path]
    folders: tuple[Location, ...]  # new ones, which may be empty
    digest: str  # of all names and contents

    @property
    def on_the_disk(self) -> list[Path]:
        return [location.path for location in (*self.folders, *self.copies) if location.place == Place.DISK]


def take_from(view: View, store: Path) -> SavedFiles:
    """Copies what the finished run wrote into the empty folder `store`."""
    written = dict(_written(view))
    files = {location: path for location, path in written.items() if _is_plain_file(path)}
    files |= _behind_links(written, files)
    folders = sorted(location for location, path in written.items() if _is_plain_folder(path))
    copies = {}
    digest = hashlib.sha256(repr(folders).encode())
    for number, location in enumerate(sorted(files)):
        copies[location] = store / str(number)
        _copy(files[location], copies[location])
        with copies[location].open("rb") as content:
            digest.update(repr(location).encode() + hashlib.file_digest(content, "sha256").digest())
    return SavedFiles(copies, tuple(folders), digest.hexdigest())


def give_to(view: View, saved: SavedFiles) -> None:
    """Each run gets copies of its own, since it may change them."""
    for location in saved.folders:
        for path in _room_for(location, view):
            path.mkdir(exist_ok=True)
    for location, copy in saved.copies.items():
        for path in _room_for(location, view):
            with links.unlocked(str(path.parent)):
                path.unlink(missing_ok=True)
                _copy(copy, path)
            view.given[path] = path.stat().st_mtime_ns
        if isinstance(view, IsolatedView) and location.place == Place.DISK:
            view.for_the_root[location.path] = copy


def deleted_in(view: View, started: int) -> Iterator[Path]:
    """The user's files that the run removed from its view. They are older than `started`, in nanoseconds."""
    for root in view.access.roots:
        is_layered = view.layers.cover_of(root) is not None
        if is_layered:
            top = view.layers.upper_of(root)
        elif isinstance(view, MirrorView) and not isinstance(view, IsolatedView):
            top = view.mirror.twin_of(root)
        else:
            continue
        if top.resolve() != top:
            continue
        for parent, _, _ in os.walk(top):
            original = root / Path(parent).relative_to(top)
            names = os.listdir(original) if original.is_dir() else []  # noqa: PTH208
            for name in sorted(set(names) - {"__pycache__"}):
                private = Path(parent, name)
                is_gone = _is_hidden_by_layer(private, top) if is_layered else _is_gone_from_mirror(private, view)
                if is_gone and (original / name).lstat().st_ctime_ns < started:
                    yield original / name


def _is_hidden_by_layer(private: Path, top: Path) -> bool:
    """An overlay marks a removed name with a device, and a folder that was made anew as opaque."""
    if os.path.lexists(private):
        return stat.S_ISCHR(private.lstat().st_mode)
    folders = [folder for folder in private.parents if folder.is_relative_to(top)]
    return any(name.endswith(".overlay.opaque") for folder in folders for name in os.listxattr(folder))


def _is_gone_from_mirror(private: Path, view: View) -> bool:
    return not os.path.lexists(private) and not view.withholds(str(private))


def _written(view: View) -> Iterator[tuple[Location, Path]]:
    """Each new or changed file, link and folder, and where the view keeps it."""
    for place, folder in _own_folders(view).items():
        for path, name in _entries_in(folder):
            yield Location(place, name), path
    not_its_work = [view.temporary, view.workspace.scratch, *filter(None, [view.access.environment])]
    if view.access.isolation and view.access.isolation.script:
        not_its_work.append(view.access.isolation.script)
    for original, path in _private_versions(view):
        if not is_inside(original, [*not_its_work, *view.access.edits]) and not _is_unchanged(path, original):
            yield Location(Place.DISK, original), path


def _own_folders(view: View) -> dict[Place, Path]:
    is_in_a_layer = not view.temporary.is_relative_to(view.workspace.scratch)
    temporary = view.layers.upper_of(view.temporary) if is_in_a_layer else view.temporary
    return {Place.TEMPORARY: temporary, Place.HOME: view.workspace.scratch / HOME_FOLDER}


def _private_versions(view: View) -> Iterator[tuple[Path, Path]]:
    for folder in view.layers.folders:
        for path, name in _entries_in(view.layers.upper_of(folder)):
            yield folder / name, path
    if isinstance(view, MirrorView):
        for path, _ in _entries_in(view.mirror.root):
            yield view.mirror.original_of(path), path
    if isinstance(view, IsolatedView) and view.root:
        for folder_name in _OPEN_IN_A_NEW_ROOT:
            for path, name in _entries_in(view.root / folder_name):
                if _is_plain_file(path) and path.stat().st_size:  # the rest may be mount points
                    yield Path("/", folder_name, name), path


def _entries_in(top: Path) -> Iterator[tuple[Path, Path]]:
    """No link is followed. A run may have put one in the place of `top` itself."""
    if top.resolve() != top:
        return
    for parent, folders, files in os.walk(top):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for name in (*folders, *files):
            path = Path(parent, name)
            yield path, path.relative_to(top)


def _is_unchanged(private: Path, original: Path) -> bool:
    """A view has copies of some of the user's files before the run begins."""
    if private.is_symlink():
        return False
    try:
        theirs = original.stat()
    except OSError:
        return False
    if private.is_dir():
        return original.is_dir()
    ours = private.stat()
    return (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns)


def _behind_links(written: dict[Location, Path], files: dict[Location, Path]) -> dict[Location, Path]:
    """A link such as `latest` is carried as a copy of the saved files that it leads to. Other links are left out."""
    found = {}
    for link, private in written.items():
        if not private.is_symlink():
            continue
        target = Path(os.path.normpath(link.path.parent / private.readlink()))
        for location, file in files.items():
            if location.place == link.place and is_inside(location.path, [target]):
                found[Location(link.place, link.path / location.path.relative_to(target))] = file
    return found


def _room_for(location: Location, view: View) -> list[Path]:
    """Where the view keeps its own version of the path, with the folders above made. A mirror may have two."""
    place, path = location
    if place != Place.DISK:
        private = _own_folders(view)[place] / path
        private.parent.mkdir(parents=True, exist_ok=True)
        return [private]
    if path in view.access.edits or view.access.is_allowed(path):
        return []
    rooms = []
    if view.layers.cover_of(path):
        view.layers.make_folder(path.parent)
        rooms.append(view.layers.upper_of(path))
    if isinstance(view, MirrorView):
        view.mirror.make_folder(path.parent)
        rooms.append(view.mirror.twin_of(path))
    if not rooms:
        raise OSError(f"this host has no private place for {path}")
    return rooms


def _is_plain_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file()


def _is_plain_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _copy(file: Path, copy: Path) -> None:
    """The times are kept, since a loader may choose the newest checkpoint."""
    status = file.stat()
    shutil.copyfile(file, copy)
    copy.chmod(status.st_mode & 0o755 | 0o600)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
