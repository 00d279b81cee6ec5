"""Finds CPython interpreters, and installs one from conda-forge where none fits."""

import glob
import json
import os
import platform
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version
from uv import find_uv_bin

from reproof.environments.cache.package_store import PackageStore
from reproof.environments.cache.store import Cache
from reproof.environments.context import Context
from reproof.environments.index.release import distance, minor_number, newest_python
from reproof.environments.install import uv_messages
from reproof.environments.python import conda
from reproof.environments.python.offered import ask_conda
from reproof.errors import IndexUnreachable, ReproofError, Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.requirements import minor_of

OLDEST = 6  # the guest runs on Python 3.6 and up
NEWEST = max(newest_python(date.today()), sys.version_info.minor)  # the newest that is tried without being asked for
_PATCH_RELEASES = 30  # no X.Y has had more

_LOOKING = threading.Lock()
_FOUND: dict[tuple[str, Path], list["Interpreter"]] = {}  # by PATH and pyenv's folder


class PythonUnreachable(IndexUnreachable):
    """conda-forge did not answer. The package indexes may be fine."""


@dataclass(frozen=True)
class Interpreter:
    version: str  # X.Y alone while it is not installed
    path: Path | None = None
    wanted: str = ""  # the range that an install must meet
    subdir: str = ""  # conda's name for another platform than this machine's

    @property
    def minor(self) -> str:
        return minor_of(self.version)

    @property
    def newest_allowed(self) -> str:
        """The version that a resolver is to assume."""
        if self.path:
            return self.version
        newer_than_any = f"{self.minor}.99"
        if newer_than_any in SpecifierSet(self.wanted):
            return newer_than_any
        return _patch_releases(self.minor, self.wanted)[-1]


def candidates(wanted: str, cache: Cache, subdir: str = "") -> list[Interpreter]:
    """One interpreter for each X.Y in the range. Installed ones come first, and among them our own version."""
    at_hand = _from_conda(cache, subdir) if subdir else installed(cache)
    chosen: dict[str, Interpreter] = {}
    for interpreter in at_hand:
        if interpreter.version in SpecifierSet(wanted):
            chosen.setdefault(interpreter.minor, interpreter)
    named_minors = [int(minor) for minor in re.findall(r"(?<![\d.])3\.(\d{1,2})\b", wanted)]
    for minor in range(OLDEST, max([NEWEST, *named_minors]) + 1):
        python = f"3.{minor}"
        if python not in chosen and _patch_releases(python, wanted):
            chosen[python] = Interpreter(python, wanted=wanted, subdir=subdir)
    if not chosen:
        raise Untestable(
            f"no supported Python is {wanted}; Reproof runs repros on 3.{OLDEST} and up", Obstacle.NO_PYTHON
        )

    def rank(interpreter: Interpreter) -> tuple[bool, tuple[int, bool]]:
        return interpreter.path is None, distance(minor_number(interpreter.minor), sys.version_info.minor)

    return sorted(chosen.values(), key=rank)


def installed(cache: Cache) -> list[Interpreter]:
    base_executable = Path(getattr(sys, "_base_executable", sys.executable))
    our_own = Interpreter(platform.python_version(), base_executable.resolve())
    return list(dict.fromkeys([our_own, *_on_this_machine(cache), *_from_conda(cache, "")]))


def obtain(interpreter: Interpreter, context: Context) -> tuple[Path, str]:
    """The interpreter's path and full version, after installing it if need be."""
    if interpreter.path:
        return interpreter.path, interpreter.version
    releases = _patch_releases(interpreter.minor, interpreter.wanted)
    name = interpreter.minor if len(releases) == _PATCH_RELEASES else f"{releases[0]}-{releases[-1]}"
    entry = context.cache.entry(_cache_kind(interpreter.subdir), name)

    def install() -> dict[str, str]:
        context.progress(f"installing Python {interpreter.minor} from conda-forge")
        any_of_them = "|".join(f"=={release}" for release in releases)
        returncode, answer = ask_conda("install", [interpreter.subdir, any_of_them, str(entry.path)], context)
        if returncode == conda.NOT_OFFERED:
            raise Untestable(
                f"Python {name} is not installed, and conda-forge has no build of it for this platform",
                Obstacle.NO_PYTHON,
            )
        if returncode == conda.UNREACHABLE:
            raise PythonUnreachable(f"cannot get Python {name} from conda-forge: {answer}; check the network")
        if returncode != 0:
            raise ReproofError(f"cannot install Python {name}: {answer}")
        return {"version": answer}

    manifest = entry.ensure(install, context.progress)
    return _conda_python(entry.path, interpreter.subdir), manifest["version"]


def _patch_releases(python: str, wanted: str) -> list[str]:
    """Each X.Y.Z of this X.Y that the range allows, whether or not it exists."""
    allowed = SpecifierSet(wanted)
    releases = [f"{python}.{patch}" for patch in range(_PATCH_RELEASES)]
    return [release for release in releases if release in allowed]


def _cache_kind(subdir: str) -> str:
    return "foreign-pythons" if subdir else "pythons"


def _from_conda(cache: Cache, subdir: str) -> list[Interpreter]:
    pythons = []
    for entry in cache.entries(_cache_kind(subdir)):
        if manifest := entry.manifest():
            pythons.append(Interpreter(manifest["version"], _conda_python(entry.path, subdir), subdir=subdir))
    return _newest_first(pythons)


def _conda_python(prefix: Path, subdir: str) -> Path:
    is_windows = (subdir or sys.platform).startswith("win")
    return prefix / ("python.exe" if is_windows else "bin/python")


def _on_this_machine(cache: Cache) -> list[Interpreter]:
    search_path = os.environ.get("PATH", "")
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    with _LOOKING:
        if (search_path, pyenv) not in _FOUND:
            supported = SpecifierSet(f">=3.{OLDEST}", prereleases=False)
            pythons = _listed_by_uv(search_path, pyenv, cache) + _in_pyenv(pyenv)
            _FOUND[search_path, pyenv] = [python for python in pythons if python.version in supported]
        return _FOUND[search_path, pyenv]


def _listed_by_uv(search_path: str, pyenv: Path, cache: Cache) -> list[Interpreter]:
    # pyenv's shims point to another Python from one folder to the next.
    folders = [folder for folder in search_path.split(os.pathsep) if Path(folder).name != "shims"]
    folders += sorted(str(folder) for folder in _matching(pyenv, "pyenv-win/versions/3*"))
    variables = os.environ | {"PATH": os.pathsep.join(folders), "UV_CACHE_DIR": str(PackageStore(cache).path)}
    options = ["--only-installed", "--offline", "--no-config", "--output-format=json"]
    answer = subprocess.run([find_uv_bin(), "python", "list", *options], env=variables, capture_output=True)
    if answer.returncode != 0:
        raise uv_messages.classify(answer.stderr.decode(errors="replace"), answer.returncode)
    return [
        Interpreter(python["version"], Path(python["path"]).resolve())
        for python in json.loads(answer.stdout)
        if python["implementation"] == "cpython" and python["variant"] == "default"
    ]


def _in_pyenv(pyenv: Path) -> list[Interpreter]:
    """uv sees only pyenv's active version."""
    pythons = []
    for path in _matching(pyenv, "versions/3.*/bin/python"):
        version = path.parent.parent.name
        if re.fullmatch(r"3\.\d+\.\d+", version) and os.access(path, os.X_OK):
            pythons.append(Interpreter(version, path.resolve()))
    return _newest_first(pythons)


def _matching(folder: Path, pattern: str) -> list[Path]:
    """Unlike Path.glob, this passes over a folder that it may not read, such as another user's PYENV_ROOT."""
    return [folder / name for name in glob.glob(pattern, root_dir=folder)]  # noqa: PTH207


def _newest_first(pythons: list[Interpreter]) -> list[Interpreter]:
    return sorted(pythons, key=lambda python: Version(python.version), reverse=True)
