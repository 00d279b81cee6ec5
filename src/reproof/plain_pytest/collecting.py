"""Lets plain pytest collect a repros/ folder without importing any of it."""

import fnmatch
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence

import pytest

from reproof.protocol.events import CollectedTest


class ReproTest(pytest.Item):
    """Stands for a test that runs under the harness, or for a whole file."""

    is_whole_file = False

    def runtest(self) -> None:
        pytest.fail("another plugin took over running this repro; run it with `reproof run`")

    def reportinfo(self) -> Any:
        return self.path, 0, self.name


class ReproFile(pytest.File):
    def __init__(self, *arguments: Any, tests: Optional[Sequence[CollectedTest]], whole: str, **options: Any) -> None:
        """With no `tests`, the file is one bug test, whose name is `whole`."""
        super().__init__(*arguments, **options)
        self._tests = tests
        self._whole = whole

    def collect(self) -> Iterator[pytest.Item]:
        if self._tests is None:
            item = ReproTest.from_parent(self, name=self._whole)
            item.is_whole_file = True
            item.add_marker("bug")
            yield item
        for test in self._tests or ():
            item = ReproTest.from_parent(self, name=test.name)
            for mark in test.marks:
                if self._is_a_label(mark):
                    item.add_marker(mark)
            yield item

    def _is_a_label(self, mark: str) -> bool:
        """Such a mark serves `-m`. The others take arguments, and act in the harness's own run."""
        return any(line.partition(":")[0].strip() == mark for line in self.config.getini("markers"))


def is_repro(path: Path) -> bool:
    hidden = path.name.startswith(("_", ".")) or path.name == "conftest.py"
    return path.parent.name == "repros" and path.suffix == ".py" and not hidden


def is_collected_anyway(path: Path, parent: pytest.Collector) -> bool:
    patterns = parent.config.getini("python_files")
    return parent.session.isinitpath(path) or any(fnmatch.fnmatch(path.name, pattern) for pattern in patterns)
