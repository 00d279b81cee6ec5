"""Chooses the installed pytest plugins that a repro needs. The others cost time, and some change verdicts."""

import contextlib
import os
import re
import sys
from typing import Any, Collection, Iterable, Iterator, List, Set

import pytest

from reproof.protocol.job import Target

SWITCH = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"
# What a file uses before any test is collected, or only as it runs.
_USES = re.compile(
    r"""(?:(?:getfixturevalue|getoption|getini)\(\s*["']-*|\bconfig\.option\.|\bpytest\.|def (?=pytest_))(\w+)"""
)
_PROVIDES = (
    r"fixture\b(?:(?!\bdef\b).){{0,400}}def {0}\(|^{0}\b[^\n=]*=|def (?=pytest_){0}\(|pytest\.{0} *="
    r"""|(?:name ?=|dest ?=|addini\(|marker\(|markers\(|"markers",)[\s(]*f?["']{0}\b|["']{0}["'] in \S*keywords"""
    r"""|["']{0}[(:]"""
)


class Plugins:
    def __init__(self, target: Target) -> None:
        self._waiting = [] if os.environ.get(SWITCH) else list(_installed())
        self.chosen: List[str] = []
        if self._waiting:
            from _pytest import hookspec

            text = "\n".join(map(_read, [target.path, *_conftests(target)]))
            wanted = {_normal(re.split(r"[^\w.-]", each.strip())[0]) for each in target.requirements}
            self._take(each for each in self._waiting if each.package in wanted or each.is_named_in(text))
            self.add_for({name for name in _USES.findall(text) if not hasattr(pytest, name)} - set(vars(hookspec)))

    def add_for(self, names: Collection[str]) -> bool:
        """Those that define any of these fixtures, marks or options. Tells whether there was one."""
        if not names or not self._waiting:
            return False
        provides = re.compile(_PROVIDES.format(f"(?:{'|'.join(map(re.escape, names))})"), re.MULTILINE | re.DOTALL)
        return self._take(each for each in self._waiting if any(map(provides.search, each.texts())))

    def add_for_tests(self, items: List[pytest.Item], config: Any) -> bool:
        known = {re.split(r"[(:]", line)[0].strip() for line in config.getini("markers")}
        marks = {mark.name for item in items for mark in item.iter_markers()} - known
        fixtures: Set[str] = set()
        for info in filter(None, (getattr(item, "_fixtureinfo", None) for item in items)):
            fixtures |= {name for name in info.names_closure if not info.name2fixturedefs.get(name)} - {"request"}
        # A fixture may be made in a way that reading cannot see, and without it the test can only fail.
        return self.add_for(marks | fixtures) or (bool(fixtures) and self._take(self._waiting))

    def _take(self, plugins: Iterable["_Plugin"]) -> bool:
        taken = list(plugins)
        self.chosen += [each.name for each in taken]
        self._waiting = [each for each in self._waiting if each not in taken]
        return bool(taken)


class _Plugin:
    def __init__(self, distribution: Any, entry: Any) -> None:
        self.name, self._module = entry.name, entry.value.partition(":")[0].strip()
        self.package, self._site = _normal(distribution.metadata["Name"] or ""), str(distribution.locate_file(""))

    def is_named_in(self, text: str) -> bool:
        top = re.escape(self._module.partition(".")[0])
        return re.search(rf"""(?m)^\s*(from|import)\b.*\b{top}\b|pytest_plugins[^\]]*["']{top}\b""", text) is not None

    def texts(self) -> Iterator[str]:
        """Its module; for a package that is nothing but a plugin, all of that."""
        parts = self._module.split(".")
        for folder in dict.fromkeys([self._site, *sys.path]):  # an editable install is elsewhere
            path = os.path.join(folder, *(parts[:1] if "pytest" in self.package else parts))
            yield _read(path + ".py")
            for parent, _, names in os.walk(path):
                yield from (_read(os.path.join(parent, name)) for name in names if name.endswith(".py"))


def _installed() -> Iterator[_Plugin]:
    metadata = sys.modules.get("importlib.metadata") or sys.modules["importlib_metadata"]  # pytest has imported it
    for distribution in metadata.distributions():
        yield from (_Plugin(distribution, entry) for entry in distribution.entry_points if entry.group == "pytest11")


def _conftests(target: Target) -> List[str]:
    return [os.path.join(folder, "conftest.py") for folder in target.folders]


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""
