"""A mirror: a folder in the scratch space that stands for the root of the file system. The run works in there."""

import contextlib
import filecmp
import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from reproof.errors import Untestable
from reproof.execution.confinement.folders import files_in, first_entries, is_the_users
from reproof.guest.confinement import links
from reproof.guest.confinement.resolving import Resolver
from reproof.guest.confinement.rules import Change, Effect
from reproof.protocol.confinement import Places
from reproof.protocol.obstacles import Obstacle

_ENTRIES_AHEAD = 150  # that are copied before any write, so that programs see ordinary files where the run works
_BYTES_AHEAD = 4 * 2**20
_MOST_COPIED_FILES = 20_000  # where there can be no links
_MOST_COPIED_BYTES = 2 * 2**30


class Mirror:
    def __init__(self, scratch: Path) -> None:
        self.root = scratch / "files"
        self._resolver = Resolver(Places(str(scratch), mirror=str(self.root)))
        self.copied: set[Path] = set()  # the originals that `copy` has been through
        self._files_copied = 0
        self._bytes_copied = 0

    def twin_of(self, path: Path) -> Path:
        return self.root / path.drive.strip("\\:") / path.relative_to(path.anchor)

    def original_of(self, path: Path) -> Path:
        if not path.is_relative_to(self.root):
            return path
        parts = path.relative_to(self.root).parts
        if sys.platform == "win32" and parts:
            return Path(f"{parts[0]}:/", *parts[1:])
        return Path("/", *parts)

    def written_in(self, folder: Path) -> Iterator[tuple[Path, Path]]:
        for file, name in files_in(self.twin_of(folder)):
            original = folder / name
            if not original.is_file() or not filecmp.cmp(file, original):
                yield file, name

    def make_folder(self, folder: Path) -> None:
        """Afterwards it is a real folder of the mirror, and no link."""
        if sys.platform != "win32":
            self._resolver.real_path(Change(Effect.ENTER, str(self.twin_of(folder))))
        self.twin_of(folder).mkdir(parents=True, exist_ok=True)

    def put(self, path: Path, content: bytes) -> None:
        with self._making(path) as twin:
            twin.write_bytes(content)

    def lead_to_the_real(self, path: Path) -> None:
        """Writes under this path go to the user's files."""
        with self._making(path) as twin:
            try:
                twin.symlink_to(path, target_is_directory=path.is_dir())
            except OSError:
                raise Untestable(
                    f"--allow-write: this host allows no link to {path}; give the whole folder", Obstacle.CONFINED
                ) from None

    # With links, which the keeper replaces before a write.

    def link_everything(self) -> None:
        links.fill(str(self.root), "/", str(self.root))

    def link(self, path: Path) -> None:
        with self._making(path) as twin:
            links.link_to(str(path), str(twin))

    def take_out(self, path: Path) -> None:
        with self._making(path):
            pass

    def make_private(self, path: Path) -> None:
        with contextlib.suppress(OSError):  # it is unreadable, as it will be for the run
            self._resolver.real_path(Change(Effect.ATTRIBUTES, str(self.twin_of(path))))

    def copy_the_nearest(self, folders: Iterable[Path]) -> None:
        entries = _ENTRIES_AHEAD
        size = _BYTES_AHEAD
        waiting = list(dict.fromkeys(folders))
        for folder in waiting:
            for entry in first_entries(folder, entries):
                path = Path(entry)
                if not links.original_of(str(self.twin_of(path))):
                    continue
                entries -= 1
                if _is_small_folder(entry, entries):
                    entries -= len(first_entries(path, entries))
                    self.make_private(path)
                    waiting.append(path)
                elif entry.is_file() and entry.stat().st_size <= size:
                    size -= entry.stat().st_size
                    self.make_private(path)
                if entries <= 0:
                    return

    # With copies alone, where nothing would see a write through a link.

    def copy(self, path: Path, skipping: Collection[Path]) -> None:
        """Copies a file or a folder, with whatever its links lead to. The folders of tools are left out."""
        waiting = [path]
        for original in waiting:
            twin = self.twin_of(original)
            if original in skipping or original in self.copied:
                continue
            self.copied.add(original)
            if original.is_symlink() and sys.platform != "win32":
                waiting += self._copy_link(original)
            elif original.is_dir():
                twin.mkdir(parents=True, exist_ok=True)
                entries = map(Path, first_entries(original, _MOST_COPIED_FILES + 1))
                waiting += [entry for entry in entries if not entry.is_dir() or is_the_users(entry)]
            elif original.is_file() and os.access(original, os.R_OK):
                self._count(original)
                twin.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(original, twin)

    def _copy_link(self, link: Path) -> list[Path]:
        """Gives what must be copied for the link to lead somewhere."""
        target = os.path.realpath(link)
        mirrored = links.mirrored_target(target, str(self.root))
        with self._making(link) as twin:
            twin.symlink_to(mirrored)
        return [] if mirrored == target else [Path(target)]

    def _count(self, file: Path) -> None:
        self._files_copied += 1
        self._bytes_copied += file.stat().st_size
        if self._files_copied > _MOST_COPIED_FILES or self._bytes_copied > _MOST_COPIED_BYTES:
            raise Untestable(
                f"on this host a run gets a copy of its folder, of up to 20,000 files and 2 GB, and {file} goes beyond"
                " that; run from a smaller folder, and give large data by its absolute path",
                Obstacle.CONFINED,
            )

    @contextlib.contextmanager
    def _making(self, path: Path) -> Iterator[Path]:
        """Gives the twin's path, which is free."""
        self.make_folder(path.parent)
        twin = self.twin_of(path)
        with links.unlocked(str(twin.parent)):
            twin.unlink(missing_ok=True)
            yield twin


def _is_small_folder(entry: os.DirEntry[str], most: int) -> bool:
    if not entry.is_dir() or not is_the_users(Path(entry)) or os.path.ismount(entry):
        return False
    return len(first_entries(Path(entry), most + 1)) <= most
