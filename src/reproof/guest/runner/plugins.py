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
# The ways in which a plugin's source defines the name {0}.
_PROVIDES = "|".join(
    [
        r"fixture\b(?:(?!\bdef\b).){{0,400}}def {0}\(",  # a fixture
        r"^{0}\b[^\n=]*=",  # a fixture that a factory makes
        r"def (?=pytest_){0}\(",  # a hook
        r"pytest\.{0} *=",
        r"""(?:name ?=|dest ?=|addini\(|marker\(|markers\(|"markers",)[\s(]*f?["']{0}\b""",  # an option or a mark
        r"""["']{0}["'] in \S*keywords""",
        r"""["']{0}[(:]""",  # a mark's line of help
    ]
)


class Plugins:
    def __init__(self, target: Target) -> None:
        self.chosen: List[str] = []
        self._waiting = [] if os.environ.get(SWITCH) else list(_installed())
        if not self._waiting:
            return
        from _pytest import hookspec

        text = "\n".join(map(_read, [target.path, *_conftests(target)]))
        required = {_normal(re.split(r"[^\w.-]", requirement.strip())[0]) for requirement in target.requirements}
        self._choose(plugin for plugin in self._waiting if plugin.package in required or plugin.is_named_in(text))
        used = {name for name in _USES.findall(text) if not hasattr(pytest, name)}
        self.add_for(used - set(vars(hookspec)))

    def add_for(self, names: Collection[str]) -> bool:
        """Those that define any of these fixtures, marks or options. Tells whether there was one."""
        if not names or not self._waiting:
            return False
        any_name = "(?:{})".format("|".join(map(re.escape, names)))
        provides = re.compile(_PROVIDES.format(any_name), re.MULTILINE | re.DOTALL)
        return self._choose(plugin for plugin in self._waiting if any(map(provides.search, plugin.texts())))

    def add_for_tests(self, items: List[pytest.Item], config: Any) -> bool:
        known_marks = {re.split(r"[(:]", line)[0].strip() for line in config.getini("markers")}
        marks = {mark.name for item in items for mark in item.iter_markers()} - known_marks
        fixtures = {name for item in items for name in _missing_fixtures(item)}
        if self.add_for(marks | fixtures):
            return True
        # A fixture may be made in a way that reading cannot see, and without it the test can only fail.
        return bool(fixtures) and self._choose(self._waiting)

    def _choose(self, plugins: Iterable["_Plugin"]) -> bool:
        chosen = list(plugins)
        self.chosen += [plugin.name for plugin in chosen]
        self._waiting = [plugin for plugin in self._waiting if plugin not in chosen]
        return bool(chosen)


class _Plugin:
    def __init__(self, distribution: Any, entry: Any) -> None:
        self.name = entry.name
        self.package = _normal(distribution.metadata["Name"] or "")
        self._module = entry.value.partition(":")[0].strip()
        self._site = str(distribution.locate_file(""))

    def is_named_in(self, text: str) -> bool:
        top = re.escape(self._module.partition(".")[0])
        return re.search(rf"""(?m)^\s*(from|import)\b.*\b{top}\b|pytest_plugins[^\]]*["']{top}\b""", text) is not None

    def texts(self) -> Iterator[str]:
        """Its module; for a package that is nothing but a plugin, all of that."""
        parts = self._module.split(".")
        if "pytest" in self.package:
            parts = parts[:1]
        for folder in dict.fromkeys([self._site, *sys.path]):  # an editable install is elsewhere
            path = os.path.join(folder, *parts)
            yield _read(path + ".py")
            for parent, _, names in os.walk(path):
                yield from (_read(os.path.join(parent, name)) for name in names if name.endswith(".py"))


def _missing_fixtures(item: pytest.Item) -> Set[str]:
    info = getattr(item, "_fixtureinfo", None)
    if info is None:
        return set()
    return {name for name in info.names_closure if not info.name2fixturedefs.get(name)} - {"request"}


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
