"""Finds CPython interpreters, and installs one from conda-forge where none fits."""

import functools
import glob
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reproof.environments.cache.store import Cache
from reproof.environments.context import Context
from reproof.environments.index.release import newest_python
from reproof.environments.install import uv
from reproof.errors import IndexUnreachable, ReproofError, Untestable
from reproof.processes.tree import ProcessTree
from reproof.repro.credentials import redact

OLDEST = 6  # the guest runs on Python 3.6 and up
NEWEST = max(newest_python(date.today()), sys.version_info.minor)  # that is tried without being asked for
NOT_OFFERED, UNREACHABLE = 3, 4  # conda.py's exit codes
_LOOKING = threading.Lock()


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
        return ".".join(self.version.split(".")[:2])

    @property
    def newest_allowed(self) -> str:
        """What a resolver is to assume."""
        versions = [f"{self.minor}.{patch}" for patch in (99, *range(29, -1, -1))]
        return self.version if self.path else next(iter(SpecifierSet(self.wanted).filter(versions)))


def candidates(wanted: str, cache: Cache, subdir: str = "") -> list[Interpreter]:
    """One interpreter for each X.Y in the range. Installed ones come first, and among them our own version."""
    allowed, own = SpecifierSet(wanted), sys.version_info.minor
    chosen: dict[str, Interpreter] = {}
    for interpreter in _from_conda(cache, subdir) if subdir else installed(cache):
        if interpreter.version in allowed:
            chosen.setdefault(interpreter.minor, interpreter)
    named = [int(minor) for minor in re.findall(r"(?<![\d.])3\.(\d{1,2})\b", wanted)]
    for minor in range(OLDEST, max([NEWEST, *named]) + 1):
        if any(f"3.{minor}.{patch}" in allowed for patch in range(30)):
            chosen.setdefault(f"3.{minor}", Interpreter(f"3.{minor}", wanted=wanted, subdir=subdir))
    if not chosen:
        raise Untestable(f"no supported Python is {wanted}; Reproof runs repros on 3.{OLDEST} and up")
    return sorted(chosen.values(), key=lambda each: (each.path is None, abs(Version(each.minor).minor - own - 0.1)))


def installed(cache: Cache) -> list[Interpreter]:
    own = Interpreter(platform.python_version(), Path(getattr(sys, "_base_executable", sys.executable)).resolve())
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    with _LOOKING:
        found = [own, *_on_this_machine(os.environ.get("PATH", ""), pyenv)]
    return list(dict.fromkeys(found + _from_conda(cache, "")))


def obtain(interpreter: Interpreter, context: Context) -> tuple[Path, str]:
    """The interpreter's path and full version, after installing it if need be."""
    if interpreter.path:
        return interpreter.path, interpreter.version
    allowed = SpecifierSet(interpreter.wanted)
    patches = [version for patch in range(30) if (version := f"{interpreter.minor}.{patch}") in allowed]
    name = interpreter.minor if len(patches) == 30 else f"{patches[0]}-{patches[-1]}"
    entry = context.cache.entry(_kind(interpreter.subdir), name)

    def install() -> dict[str, str]:
        context.progress(f"installing Python {interpreter.minor} from conda-forge")
        output = bytearray()
        entry.path.parent.mkdir(parents=True, exist_ok=True)
        # In a process of its own: rattler is large, and its threads can crash an interpreter that is exiting.
        with tempfile.TemporaryDirectory(dir=context.cache.folder("")) as downloads:
            script = Path(__file__).with_name("conda.py")
            wanted = "|".join(f"=={patch}" for patch in patches)
            command = [sys.executable, "-P", str(script), wanted, str(entry.path), downloads, interpreter.subdir]
            with ProcessTree(command, Path.cwd(), os.environ | context.sources.variables, output.extend) as tree:
                tree.wait()
        said = redact(output.decode(errors="replace").strip().rpartition("\n")[2])
        if tree.returncode == NOT_OFFERED:
            raise Untestable(f"Python {name} is not installed, and conda-forge has no build of it for this platform")
        if tree.returncode == UNREACHABLE:
            raise PythonUnreachable(f"cannot get Python {name} from conda-forge: {said}; check the network")
        if tree.returncode != 0:
            raise ReproofError(f"cannot install Python {name}: {said}")
        return {"version": said}

    return _conda_python(entry.path, interpreter.subdir), entry.ensure(install, context.progress)["version"]


def _kind(subdir: str) -> str:
    return "foreign-pythons" if subdir else "pythons"


def _from_conda(cache: Cache, subdir: str) -> list[Interpreter]:
    manifests = {entry.path: manifest for entry in cache.entries(_kind(subdir)) if (manifest := entry.manifest())}
    found = [Interpreter(each["version"], _conda_python(at, subdir), subdir=subdir) for at, each in manifests.items()]
    return sorted(found, key=lambda each: Version(each.version), reverse=True)


def _conda_python(prefix: Path, subdir: str) -> Path:
    return prefix / ("python.exe" if (subdir or sys.platform).startswith("win") else "bin/python")


@functools.cache
def _on_this_machine(search_path: str, pyenv: Path) -> list[Interpreter]:
    # uv sees only pyenv's active version, and its shims point elsewhere from one folder to the next.
    folders = [folder for folder in search_path.split(os.pathsep) if Path(folder).name != "shims"]
    # Through glob, which passes over what it may not read, as another user's PYENV_ROOT.
    pythons = [pyenv / name for name in glob.glob("versions/3.*/bin/python", root_dir=pyenv)]  # noqa: PTH207
    named = [
        Interpreter(path.parts[-3], path.resolve())
        for path in pythons
        if re.fullmatch(r"3\.\d+\.\d+", path.parts[-3]) and os.access(path, os.X_OK)
    ]
    folders += sorted(str(pyenv / name) for name in glob.glob("pyenv-win/versions/3*", root_dir=pyenv))  # noqa: PTH207
    command = [
        uv.executable(),
        "python",
        "list",
        "--only-installed",
        "--offline",
        "--no-config",
        "--output-format=json",
    ]
    listing = subprocess.run(command, env=os.environ | {"PATH": os.pathsep.join(folders)}, capture_output=True)
    if listing.returncode != 0:
        raise uv.classify(listing.stderr.decode(errors="replace"), listing.returncode)
    listed = [
        Interpreter(each["version"], Path(each["path"]).resolve())
        for each in json.loads(listing.stdout)
        if (each["implementation"], each["variant"]) == ("cpython", "default")
    ]
    found = listed + sorted(named, key=lambda each: Version(each.version), reverse=True)
    return [each for each in found if each.version in SpecifierSet(f">=3.{OLDEST}", prereleases=False)]
