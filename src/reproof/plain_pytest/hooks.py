"""The pytest plugin: each repro runs under the harness, and an open bug is a strict xfail."""

import sys
from pathlib import Path
from typing import Any, Dict, Generator, Optional, Tuple

import pytest

from reproof.guest.report import requested_checkout
from reproof.guest.runner.recorder import BUG_MARKER, is_bug, name_of
from reproof.plain_pytest.asking import PYTHON_VARIABLE, Harness, harness_python
from reproof.plain_pytest.collecting import ReproFile, ReproTest, is_collected_anyway, is_repro
from reproof.protocol.questions import DescribeRepro, ReproAnswer, ReproDescription, RunRepro

_ABSENT = '[XPASS(strict)] The bug is absent. If it is fixed, put expect = "absent" in the header.'
_NO_HARNESS = f"Reproof judges with Python 3.11 or later; put one on PATH, or name it in {PYTHON_VARIABLE}"


class Reproduced(Exception):
    """A bug test that ran in a process of its own failed as its signature says."""


class Repros:
    """What the harness has said about each file in this session."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._harness: Optional[Harness] = None
        self._descriptions: Dict[Path, ReproDescription] = {}
        self._answers: Dict[Tuple[Path, Optional[Tuple[str, ...]]], ReproAnswer] = {}

    def describe(self, path: Path) -> ReproDescription:
        if path not in self._descriptions:
            self._descriptions[path] = self._started().ask(DescribeRepro(str(path)), ReproDescription)
        return self._descriptions[path]

    def run(self, path: Path, only: Optional[Tuple[str, ...]]) -> ReproAnswer:
        if (path, only) not in self._answers:
            question = RunRepro(str(path), str(self._config.rootpath), sys.executable, tuple(map(str, sys.path)), only)
            self._answers[path, only] = self._started().ask(question, ReproAnswer)
        return self._answers[path, only]

    def _started(self) -> Harness:
        if self._harness is None:
            python = harness_python()
            if python is None:
                raise pytest.UsageError(_NO_HARNESS)
            self._harness = Harness(python)
            self._config.add_cleanup(self._harness.close)
        return self._harness


_REPROS = pytest.StashKey[Repros]()


@pytest.fixture(scope="session")
def checkout() -> Any:
    """The application's own tree, from REPROOF_CHECKOUT; None where there is none."""
    return requested_checkout()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", BUG_MARKER)
    config.stash[_REPROS] = Repros(config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Any:
    if is_repro(file_path) and not is_collected_anyway(file_path, parent):
        return parent.session.gethookproxy(file_path).pytest_pycollect_makemodule(module_path=file_path, parent=parent)
    return None


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    if not is_repro(module_path):
        return None
    description = parent.config.stash[_REPROS].describe(module_path)
    if description.is_script:
        return ReproFile.from_parent(parent, path=module_path, tests=None, whole="script")
    if _has_debugger(parent.config) and not description.is_isolated:
        return None
    # Even its import runs under the harness: it may write files, crash or hang.
    tests = parent.config.stash[_REPROS].run(module_path, only=()).collected
    return ReproFile.from_parent(parent, path=module_path, tests=tests, whole="import")


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Optional[pytest.CollectReport]:
    """--doctest-modules would run a script by importing it."""
    if type(collector).__name__ == "DoctestModule" and is_repro(collector.path):
        return pytest.CollectReport(collector.nodeid, "passed", None, [])
    return None


def pytest_collection_finish(session: pytest.Session) -> None:
    for item in session.items:
        if is_bug(item) and _has_header(item.path):
            session.config.stash[_REPROS].describe(item.path)  # a broken header stops the run before any test


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: Optional[pytest.Item]) -> Optional[bool]:
    """A file's chosen tests run together, in another process. Each item then reports its own part."""
    if not _is_ours(item):
        return None
    phases = {
        "setup": lambda: None,
        "call": lambda: _run(item),
        "teardown": lambda: item.session._setupstate.teardown_exact(nextitem),
    }
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for phase, step in phases.items():
        call = pytest.CallInfo.from_call(step, phase, reraise=KeyboardInterrupt)  # type: ignore[arg-type]
        item.ihook.pytest_runtest_logreport(report=item.ihook.pytest_runtest_makereport(item=item, call=call))
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    result = (yield).get_result()
    if call.excinfo and isinstance(call.excinfo.value, Reproduced):
        result.outcome = "skipped"
        result.wasxfail = "reproduced: the failure matches the signature"


def _has_debugger(config: pytest.Config) -> bool:
    """Under a debugger, a module's tests are ordinary ones."""
    return bool(config.getoption("usepdb", False) or config.getoption("trace", False))


def _has_header(path: Path) -> bool:
    return path.suffix == ".py" and b"tool.reproof" in path.read_bytes()


def _is_ours(item: pytest.Item) -> bool:
    """Outside repros/, a project may have a mark named bug of its own."""
    if isinstance(item, ReproTest):
        return True
    if _has_debugger(item.config) or not (is_bug(item) and _has_header(item.path)):
        return False
    return item.config.stash[_REPROS].describe(item.path).has_signature


def _run(item: pytest.Item) -> None:
    repros = item.config.stash[_REPROS]
    if isinstance(item, ReproTest) and item.is_whole_file:
        only = None
    else:
        only = tuple(name_of(other) for other in item.session.items if other.path == item.path and _is_ours(other))
    answer = repros.run(item.path, only)
    item.add_report_section("call", "stdout", answer.output)
    _end_as_the_answer_says(item, answer, repros.describe(item.path), is_whole_file=only is None)


def _end_as_the_answer_says(
    item: pytest.Item, answer: ReproAnswer, description: ReproDescription, is_whole_file: bool
) -> None:
    fate = answer.whole if is_whole_file else answer.tests.get(name_of(item), answer.whole._replace(ran=False))
    verdict = f"{answer.verdict}: {answer.reason}"
    if is_bug(item) and answer.verdict == "untestable":
        pytest.skip(fate.skipped or f"cannot tell: {answer.reason}")
    if fate.matches and is_bug(item) and answer.verdict == "reproduced" and not description.is_fixed:
        raise Reproduced(fate.failure)
    if fate.failure:
        pytest.fail(f"{fate.failure}\n{verdict}", pytrace=False)
    if answer.whole.failure and not any(other.failure for other in answer.tests.values()):
        pytest.fail(f"{answer.whole.failure}\n{verdict}", pytrace=False)
    if fate.skipped is not None:
        pytest.skip(fate.skipped)
    if not fate.ran:
        pytest.skip(f"cannot tell: {answer.reason}")
    is_open = description.has_signature and not description.is_fixed
    if is_bug(item) and answer.verdict == "absent" and answer.ran_every_bug_test and is_open:
        pytest.fail(_ABSENT, pytrace=False)
