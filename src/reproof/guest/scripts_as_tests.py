"""Lets plain pytest collect a repros/ folder: modules test by test, and each plain script as one bug test."""

import fnmatch
from pathlib import Path
from typing import Any, Iterable, Iterator

import pytest


class ScriptTest(pytest.Item):
    """Stands for a whole file. The plugin runs it in a process of its own."""

    def runtest(self) -> None:
        pytest.fail("another plugin took over running this script; run it with `reproof run`")

    def reportinfo(self) -> Any:
        return self.path, 0, self.name


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield _whole(self, "script")


class ReproModule(pytest.Module):
    def collect(self) -> Iterable[Any]:
        try:
            return list(super().collect())
        except (Exception, SystemExit):  # it may be the bug, and would stop the project's other tests
            return [_whole(self, "import")]


def _whole(file: pytest.File, name: str) -> ScriptTest:
    test = ScriptTest.from_parent(file, name=name)
    test.add_marker("bug")
    return test


def is_repro(path: Path) -> bool:
    hidden = path.name.startswith(("_", ".")) or path.name == "conftest.py"
    return path.parent.name == "repros" and path.suffix == ".py" and not hidden


def is_collected_anyway(path: Path, parent: pytest.Collector) -> bool:
    patterns = parent.config.getini("python_files")
    return parent.session.isinitpath(path) or any(fnmatch.fnmatch(path.name, pattern) for pattern in patterns)
