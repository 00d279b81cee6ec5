"""Overlays: the user's folders at their real paths, each under a layer that takes the writes."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from reproof.execution.confinement.access import is_inside, nearest_folder, outermost
from reproof.guest.confinement import links
from reproof.protocol.confinement import Layer

_OF_THE_KERNEL = ("/proc/", "/sys/", "/dev/")


class MountTable:
    def __init__(self) -> None:
        lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
        self._points = [_unescaped(line.split(b" ")[4]) for line in lines]

    def can_cover(self, folder: Path) -> bool:
        """An overlay would hide a mount point inside its folder, and would make a read-only folder writable."""
        inside = os.path.join(folder, "")  # noqa: PTH118
        if inside.startswith(_OF_THE_KERNEL) and not inside.startswith("/dev/shm/"):
            return False
        if any(point.startswith(inside) for point in self._points):
            return False
        return not os.statvfs(folder).f_flag & os.ST_RDONLY

    def widest_cover(self, folder: Path, avoiding: tuple[Path, ...]) -> Path | None:
        """The outermost folder, from this one up, that an overlay can cover. It is apart from the avoided ones.

        The wider it is, the more renames and links stay within one file system, as they do for the user.
        """
        widest = None
        for candidate in (folder, *folder.parents):
            overlaps = is_inside(candidate, avoiding) or any(is_inside(other, [candidate]) for other in avoiding)
            if overlaps or not self.can_cover(candidate):
                break
            widest = candidate
        return widest


class Layers:
    def __init__(self, folders: Iterable[Path], control: Path) -> None:
        self._control = control
        self._uppers = {folder: Path(tempfile.mkdtemp(dir=control)) for folder in outermost(folders)}
        for folder, upper in self._uppers.items():
            upper.chmod(links.private_mode(str(folder)))

    @property
    def folders(self) -> tuple[Path, ...]:
        return tuple(self._uppers)

    def cover_of(self, path: Path) -> Path | None:
        return next((folder for folder in self._uppers if is_inside(path, [folder])), None)

    def upper_of(self, path: Path) -> Path:
        """Where the run's own version of a covered path is kept."""
        cover = self.cover_of(path)
        assert cover is not None
        return self._uppers[cover].joinpath(*path.parts[len(cover.parts) :])

    def for_one_process(self) -> tuple[Layer, ...]:
        layers = []
        for folder, upper in self._uppers.items():
            work = Path(tempfile.mkdtemp(dir=self._control), "work")  # the kernel uses each only once
            work.mkdir()
            layers.append(Layer(str(folder), str(upper), str(work)))
        return tuple(layers)

    def prepare(self, path: Path) -> None:
        """Copies ahead what an ordinary user's overlay cannot: the folders and the file of another owner."""
        self.make_folder(nearest_folder(path))
        if path.is_file() and not self.upper_of(path).exists():
            with links.unlocked(str(self.upper_of(path.parent))):
                shutil.copy2(path, self.upper_of(path))
            self.upper_of(path).chmod(links.private_mode(str(path)))

    def add_folder(self, folder: Path) -> None:
        """A folder that only the run has."""
        with links.unlocked(str(self.upper_of(folder.parent))):
            self.upper_of(folder).mkdir(mode=0o700)

    def put(self, path: Path, text: str) -> None:
        self.make_folder(path.parent)
        with links.unlocked(str(self.upper_of(path.parent))):
            self.upper_of(path).write_text(text, "utf-8", "surrogateescape")

    def make_folder(self, folder: Path) -> None:
        upper = self.upper_of(folder)
        if upper.exists():
            return
        self.make_folder(folder.parent)
        with links.unlocked(str(upper.parent)):
            upper.mkdir()
        if folder.is_dir():
            upper.chmod(links.private_mode(str(folder)))


def _unescaped(path: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), path))
