"""Gives bug tests their meaning under plain pytest: a strict xfail where they match the header's signature."""

import functools
import tokenize
from pathlib import Path
from typing import Any, Generator, NamedTuple, Optional, Tuple

import pytest

from . import header, report
from .failure import Failure
from .isolation import run_alone
from .keys import HeaderError
from .raised import describe
from .runner.recorder import BUG_MARKER, is_bug, name_of
from .scripts_as_tests import ScriptTest, as_script, is_collected_anyway, is_repro
from .signature import Signature, ends_the_process, first_match


class Declared(NamedTuple):
    signatures: Tuple[Signature, ...]
    fixed: bool


class Reproduced(Exception):
    """A bug test that ran in a process of its own failed as its signature says."""


@functools.lru_cache(maxsize=None)
def _read(path: str) -> Declared:
    try:
        with tokenize.open(path) as file:
            table = header.read_table(file.read()).get("tool", {}).get("reproof", {})
        fixed = header.read_expectation(table.get("expect", "reproduced")) == "absent"
        return Declared(header.read_signatures(table.get("signature", [])), fixed)
    except HeaderError as error:
        raise pytest.UsageError(f"{path}: {error}") from None


def _declared(item: pytest.Item) -> Optional[Declared]:
    # Under the harness the verdict is made outside, from the recorder's report.
    return _read(str(item.path)) if is_bug(item) and not report.is_open() else None


@pytest.fixture(scope="session")
def checkout() -> Any:
    """The application's own tree, from --checkout or REPROOF_CHECKOUT; None where there is none."""
    return report.requested_checkout()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", BUG_MARKER)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Any:
    if is_repro(file_path) and not is_collected_anyway(file_path, parent):
        return parent.session.gethookproxy(file_path).pytest_pycollect_makemodule(module_path=file_path, parent=parent)
    return None


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    return as_script(module_path, parent) if is_repro(module_path) and not report.is_open() else None


def pytest_collection_finish(session: pytest.Session) -> None:
    for item in session.items:
        _declared(item)  # a broken header stops the run before any test


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: Optional[pytest.Item]) -> Optional[bool]:
    """Run a script, or a test that crashes or hangs, in another process."""
    declared = _declared(item)
    test = None if isinstance(item, ScriptTest) else name_of(item)
    if declared is None or (test and not ends_the_process(declared.signatures)):
        return None

    def run() -> None:
        fate = run_alone(str(item.path), test, str(item.config.rootpath), declared.signatures)
        if not declared.fixed and any(first_match(declared.signatures, failure) for failure in fate.failures):
            raise Reproduced(str(fate.failures[0]))
        if fate.failures:
            pytest.fail(f"{fate.failures[0]}\n{fate.output}", pytrace=False)
        if fate.skipped is not None:
            pytest.skip(fate.skipped)

    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for phase, step in (
        ("setup", lambda: None),
        ("call", run),
        ("teardown", lambda: item.session._setupstate.teardown_exact(nextitem)),
    ):
        call = pytest.CallInfo.from_call(step, phase, reraise=KeyboardInterrupt)  # type: ignore[arg-type]
        item.ihook.pytest_runtest_logreport(report=item.ihook.pytest_runtest_makereport(item=item, call=call))
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    result = (yield).get_result()
    declared = _declared(item)
    if declared is None or declared.fixed or not declared.signatures:
        return
    if result.failed and call.excinfo:
        error = call.excinfo.value
        if isinstance(error, Reproduced) or first_match(declared.signatures, Failure(tuple(describe(error)))):
            result.outcome, result.wasxfail = "skipped", "reproduced: the failure matches the signature"
    elif result.passed and call.when == "call":
        result.outcome = "failed"
        result.longrepr = '[XPASS(strict)] The bug is absent. If it is fixed, put expect = "absent" in the header.'
