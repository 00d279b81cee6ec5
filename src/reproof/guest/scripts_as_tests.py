"""Lets plain pytest collect a repros/ folder: modules as they are, and each plain script as one bug test."""

import fnmatch
import re
from pathlib import Path
from typing import Any, Iterator, Optional

import pytest


class ScriptTest(pytest.Item):
    """The plugin runs it in a process of its own."""

    def runtest(self) -> None:
        pytest.fail("another plugin took over running this script; run it with `reproof run`")

    def reportinfo(self) -> Any:
        return self.path, 0, self.name


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        test = ScriptTest.from_parent(self, name="script")
        test.add_marker("bug")
        yield test


def is_repro(path: Path) -> bool:
    hidden = path.name.startswith(("_", ".")) or path.name == "conftest.py"
    return path.parent.name == "repros" and path.suffix == ".py" and not hidden


def is_collected_anyway(path: Path, parent: pytest.Collector) -> bool:
    patterns = parent.config.getini("python_files")
    return parent.session.isinitpath(path) or any(fnmatch.fnmatch(path.name, pattern) for pattern in patterns)


def as_script(path: Path, parent: pytest.Collector) -> Optional[ScriptFile]:
    text = path.read_text("utf-8", "replace")
    tests = re.findall(r"^\s*(?:async )?def (test\w*)", text, re.MULTILINE)
    calls_them = any(len(re.findall(rf"\b{name}\(", text)) > 1 for name in tests)
    if re.search(r"mark\.bug\b", text) or (tests and not calls_them):
        return None
    return ScriptFile.from_parent(parent, path=path)
