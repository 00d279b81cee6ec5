"""Sees to it that the code which runs is the code that was meant, whatever the script does to `sys.path`."""

import importlib.machinery
import os
import re
import sys
from typing import Any, Optional

from reproof.guest import report
from reproof.guest.watching import failures
from reproof.guest.watching.hooks import SITES, around, is_installed
from reproof.protocol import events
from reproof.protocol.job import Job

_FIND = importlib.machinery.PathFinder.find_spec
# Wheels ship these by mistake, and users have their own.
_COMMON = {"tests", "test", "testing", "utils", "examples", "docs", "scripts", "tools", "benchmarks", "src", "data"}
_OF_THE_REPRO = ("fixtures", "repros", "conftest")


def keep_bytecode_for_installed_code() -> None:
    """Frameworks import three times as fast from bytecode. The user's own files get none: bytecode hides an edit that
    keeps a file's size and second."""

    @around(importlib.machinery.SourceFileLoader, "get_code")
    def load_with_or_without_bytecode(load: Any, loader: Any, fullname: str) -> Any:
        sys.dont_write_bytecode = not is_installed(loader.path)
        try:
            return load(loader, fullname)
        finally:
            sys.dont_write_bytecode = True

    sys.dont_write_bytecode = True


class RightCode:
    """A finder for top-level modules. An installed package wins over the user's folders, and a commit's files over
    those of the working tree."""

    def __init__(self, job: Job) -> None:
        self.repro = job.target.path
        self.packages = set(job.code.installed or ())
        self.tree = job.code.checkout or ""
        self.work_tree = job.code.work_tree
        self.application = job.code.application

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), self)

        @around(importlib.machinery.SourceFileLoader, "get_code")
        def check_and_load(load: Any, loader: Any, fullname: str) -> Any:
            self._check_loaded(loader.path)
            return load(loader, fullname)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if path is not None or name in _OF_THE_REPRO:
            return None
        usual: Any = _FIND(name)
        place = _place_of(usual)
        if place is None:
            return _FIND(name, [os.path.join(self.tree, "src"), self.tree]) if self.tree else None
        if self._is_beyond_doubt(place):
            return usual
        installed = None if name in _COMMON else _FIND(name, SITES)
        if installed:
            report.send(events.Note(f"{name} came from the environment, not from the folder that the script names"))
            return installed
        if self.tree and _is_in(place, self.work_tree):
            in_the_commit = _FIND(name, [self._same_folder_in_the_tree(place)])
            if in_the_commit:
                return in_the_commit
            if usual.loader and is_installed(_importer()):
                self._refuse(place, "the commit has no such module")
        if usual.loader and not self.tree and re.sub(r"[-_.]+", "-", name).lower() in self.packages:
            self._refuse(place, f"the installed {name} has no such module")
        return usual

    def _is_beyond_doubt(self, path: str) -> bool:
        return is_installed(path) or path == self.repro or _is_in(path, self.application)

    def _same_folder_in_the_tree(self, place: str) -> str:
        """`place` is a module's file, or a package's `__init__`, in the working tree."""
        folder = os.path.dirname(place)
        if os.path.basename(place).startswith("__init__."):
            folder = os.path.dirname(folder)
        return os.path.normpath(os.path.join(self.tree, os.path.relpath(folder, self.work_tree)))

    def _check_loaded(self, path: str) -> None:
        """A package's file can also be loaded by its path, or under another name, such as src.lib."""
        if self._is_beyond_doubt(path) or _is_in(path, self.tree):
            return
        parts = os.path.abspath(path).split(os.sep)
        for start in range(1, len(parts) - 1):
            inside = parts[start:]
            is_a_packages = inside[0] not in (*_COMMON, *_OF_THE_REPRO)
            if is_a_packages and any(os.path.isfile(os.path.join(site, *inside)) for site in SITES):
                self._refuse(path, f"the environment has its own {'/'.join(inside)}")

    def _refuse(self, path: str, why: str) -> None:
        if not failures.muted:
            report.send(events.WrongCode(os.path.abspath(path), why))


def _place_of(spec: Any) -> Optional[str]:
    if spec is None:
        return None
    return os.path.abspath(str(spec.origin if spec.loader else next(iter(spec.submodule_search_locations))))


def _is_in(path: str, folder: Optional[str]) -> bool:
    return bool(folder) and os.path.abspath(path).startswith(os.path.join(str(folder), ""))


def _importer() -> str:
    frame: Any = sys._getframe(2)
    while frame.f_back and "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    return str(frame.f_code.co_filename)
