"""Tells whose code a module is: the user's, that of the package under test, another library's, or Python's own."""

import contextlib
import enum
import importlib.machinery
import os
import re
import sys
from typing import Iterator, Optional, Set, Tuple

from reproof.guest.watching.hooks import SITES, is_installed
from reproof.protocol.job import Job

_TEST_TOOLS = ("pytest", "_pytest", "pluggy", "hypothesis")
_OF_THE_REPRO = ("repros", "fixtures", "conftest")


class Owner(enum.Enum):
    USER = "user"
    PACKAGE = "package"  # the one that is said to have the bug
    LIBRARY = "library"  # any other that is installed
    PYTHON = "python"  # the standard library, and the tools that run tests
    MISSING = "missing"


class Owners:
    def __init__(self, job: Job) -> None:
        self._repro = job.target.path
        self._application = job.code.application and os.path.join(job.code.application, "")
        self._package = job.code.package
        self._package_modules = _modules_of(job.code.package) if job.code.package else set()
        # Only an environment of the user's own has editable installs, whose files may lie anywhere.
        self._editable_modules = _editable_modules() if job.code.installed is None else set()
        self._package_files: Set[str] = set()  # that are not among the installed ones
        # A finding may count the lines of the repro that it loads, which must then be as its campaign saw them.
        self._replays_a_finding = False

    def of_module(self, name: str, path: str) -> Owner:
        top = name.partition(".")[0]
        if path == self._repro:
            return Owner.USER
        if top in self._package_modules:
            return Owner.PACKAGE
        if self._application and path.startswith(self._application) and top not in _OF_THE_REPRO:
            return Owner.PACKAGE
        if name.startswith("reproof.kit") or (top in self._editable_modules and top != "reproof"):
            return Owner.LIBRARY
        if top == "reproof" or top in _TEST_TOOLS:
            return Owner.PYTHON
        if is_installed(path):
            return Owner.LIBRARY if _site_of(path) else Owner.PYTHON
        return Owner.LIBRARY if self._replays_a_finding else Owner.USER

    def of_import(self, name: str) -> Owner:
        """Without importing it."""
        top = name.partition(".")[0]
        if top in sys.builtin_module_names or top == "reproof" or top in self._package_modules | self._editable_modules:
            return self.of_module(name, os.__file__)
        spec = importlib.machinery.PathFinder.find_spec(top)
        if spec is None:
            return Owner.MISSING
        folders = list(spec.submodule_search_locations or ())
        return self.of_module(name, os.path.join(folders[0], "") if folders else str(spec.origin))

    def note_loaded(self, name: str, path: str) -> Owner:
        self._replays_a_finding |= name == "repro" and "reproof.guest.fuzzing" in sys.modules
        owner = self.of_module(name, path)
        if owner is Owner.PACKAGE or (owner is Owner.LIBRARY and not self._package):
            self._package_files.add(path)
        return owner

    def is_the_packages(self, path: str) -> bool:
        """Where no package is named, each installed one counts."""
        if path in self._package_files:
            return True
        site = _site_of(path)
        if site is None and os.path.isabs(path):
            return False
        inside = path[len(site) :] if site else path  # Cython names its sources from the top of the package
        top = re.split(r"[/\\.]", inside)[0]
        if self._package:
            return top in self._package_modules
        return top not in _TEST_TOOLS and not path.startswith("<")


def _site_of(path: str) -> Optional[str]:
    sites = (os.path.join(site, "") for site in SITES)
    return next((site for site in sites if os.path.normcase(path).startswith(os.path.normcase(site))), None)


def _modules_of(package: str) -> Set[str]:
    modules = {_as_module(package)}
    for name, record in _distributions():
        if name == _as_module(package):
            modules |= _modules_in(record)
    return modules


def _editable_modules() -> Set[str]:
    modules: Set[str] = set()
    for name, record in _distributions():
        if record.endswith(".egg-link") or '"editable"' in _read(os.path.join(record, "direct_url.json")):
            modules |= {name, *_modules_in(record)}
    return modules - set(_OF_THE_REPRO)


def _distributions() -> Iterator[Tuple[str, str]]:
    """Each one's name, and the path of its metadata. importlib.metadata is slow to import, and missing before 3.8."""
    for folder in sys.path:
        with contextlib.suppress(OSError):
            for entry in os.listdir(folder):
                if entry.endswith((".dist-info", ".egg-info", ".egg-link")):
                    name = re.split(r"-\d", entry.rpartition(".")[0])[0]
                    yield _as_module(name), os.path.join(folder, entry)


def _modules_in(record: str) -> Set[str]:
    listed = _read(os.path.join(record, "top_level.txt")).split()
    files = re.findall(
        r"(?m)^(\w+)(?:/|\.[\w.-]*(?:py|so|pyd),)", "" if listed else _read(os.path.join(record, "RECORD"))
    )
    return {*listed, *files} - {"tests", "test", "__pycache__", *_OF_THE_REPRO}


def _as_module(package: str) -> str:
    return re.sub(r"[-_.]+", "_", package).lower()


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""
