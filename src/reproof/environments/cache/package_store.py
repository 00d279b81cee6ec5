"""Reproof's own cache for uv, to whose unpacked wheels the environments are hard links.

The user's uv cache is never used. So no file is shared with their environments, their `uv cache clean` takes nothing
from ours, and all that is in here is ours to delete.

`uv cache clean NAME` would wait until no uv is running, which in a matrix is never, and would take every version of
the package. So unpacked wheels are removed here, one by one. uv downloads a wheel again when its folder is gone.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from reproof.environments.cache import claims
from reproof.environments.cache.copies import scratch_folder
from reproof.environments.cache.store import Cache, locked, read_record
from reproof.repro.requirements import normalise

_UNPACKED = "archive-v*"
_ABOUT_PYTHONS = "interpreter-v*"  # small, and used with no claim


@dataclass(frozen=True)
class PackageStore:
    cache: Cache

    @property
    def path(self) -> Path:
        return self.cache.folder("reproof-uv")

    @contextlib.contextmanager
    def claimed(self, packages: Mapping[str, str] = {}, growth: int = 0, builds: bool = False) -> Iterator[None]:
        """Say that uv is at work here.

        `packages` has the version of each that it is to install, or "" where that is unknown. `growth` is the bytes
        that it is expected to add. With `builds`, it may also install whatever a build needs.
        """
        claim = self._claims / claims.new_name()
        try:
            with locked(self._lock_path):
                self._claims.mkdir(exist_ok=True)
                claim.write_text(json.dumps({"packages": dict(packages), "growth": growth, "builds": builds}))
            yield
        finally:
            claim.unlink(missing_ok=True)

    def expected_growth(self) -> int:
        """The bytes that the installs under way are expected to add."""
        records = [read_record(claim) for claim in claims.live_claims_in(self._claims)]
        return sum(record["growth"] for record in records if record)

    def wheels(self) -> list[Path]:
        """The folder of each unpacked wheel. None of them ever changes."""
        return list(self.path.glob(f"{_UNPACKED}/*"))

    def unused_wheels(self) -> list[Path]:
        """Those that no environment links to."""
        return [wheel for wheel in self.wheels() if not _is_linked(wheel)]

    def other_folders(self) -> list[Path]:
        """Index pages, sources and their builds, clones, and what a killed uv has left."""
        folders = [path for path in self.path.glob("*") if path.is_dir()]
        return [folder for folder in folders if not folder.match(_UNPACKED) and not folder.match(_ABOUT_PYTHONS)]

    def remove_wheel(self, wheel: Path) -> bool:
        """Delete it, unless an environment or an install needs it."""
        with scratch_folder(self.cache) as trash, locked(self._lock_path):
            if _is_linked(wheel) or any(_needs(claim, wheel) for claim in claims.live_claims_in(self._claims)):
                return False
            self._forget_local_file(wheel)
            return _move(wheel, trash)

    def _forget_local_file(self, wheel: Path) -> None:
        """For a wheel that came from a folder, uv trusts its record and does not look whether the copy is there."""
        for metadata in wheel.glob("*.dist-info"):
            name = normalise(metadata.stem.partition("-")[0])
            for record in self.path.glob(f"wheels-v*/*/*/{name}/*.rev"):
                with contextlib.suppress(FileNotFoundError):
                    if wheel.name.encode() in record.read_bytes():
                        record.unlink()

    def remove_other_folder(self, folder: Path) -> bool:
        """Delete it, unless uv is at work."""
        with scratch_folder(self.cache) as trash, locked(self._lock_path):
            if claims.live_claims_in(self._claims):
                return False
            for claim in claims.claims_in(self._claims):
                claim.unlink(missing_ok=True)
            return _move(folder, trash)

    @property
    def _claims(self) -> Path:
        return self.cache.folder("reproof-uv-users")

    @property
    def _lock_path(self) -> Path:
        return self.cache.folder("reproof-uv.lock")


def _is_linked(wheel: Path) -> bool:
    """Every wheel has a WHEEL file, which uv links as it is."""
    with contextlib.suppress(FileNotFoundError):
        return any(file.stat().st_nlink > 1 for file in wheel.glob("*.dist-info/WHEEL"))
    return False


def _needs(claim: Path, wheel: Path) -> bool:
    record = read_record(claim)
    if record is None:
        return False
    with contextlib.suppress(FileNotFoundError):
        if record["builds"] and wheel.stat().st_mtime >= claim.stat().st_mtime:
            return True  # the build may have asked for it
    for metadata in wheel.glob("*.dist-info"):
        name, _, version = metadata.stem.partition("-")
        if record["packages"].get(normalise(name)) in ("", version):
            return True
    return False


def _move(folder: Path, trash: Path) -> bool:
    """A rename takes the folder from uv all at once. It is deleted afterwards, with no lock held."""
    try:
        folder.rename(trash / folder.name)
    except OSError:
        return False
    return True
