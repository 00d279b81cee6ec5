"""Gives repros their meaning under plain pytest: each runs as under the harness, and an open bug is a strict xfail."""

import functools
import tokenize
from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict, Generator, NamedTuple, Optional, Tuple

import pytest

from reproof.guest import report
from reproof.guest.kinds.keys import HeaderError
from reproof.guest.kinds.signature import Signature, first_match
from reproof.guest.runner.recorder import BUG_MARKER, is_bug, name_of
from reproof.guest.scripts_as_tests import ReproModule, ScriptFile, ScriptTest, is_collected_anyway, is_repro
from reproof.repro import header_table as header

if TYPE_CHECKING:
    from reproof.guest.isolation import Isolated
    from reproof.guest.outline import Outline

_ABSENT = '[XPASS(strict)] The bug is absent. If it is fixed, put expect = "absent" in the header.'
_RUNS = pytest.StashKey[Dict[Path, "Isolated"]]()


class Declared(NamedTuple):
    signatures: Tuple[Signature, ...]
    fixed: bool


class Reproduced(Exception):
    """A bug test that ran in a process of its own failed as its signature says."""


@functools.lru_cache(maxsize=None)
def _read(path: Path) -> Tuple[Declared, Dict[str, Any], "Outline"]:
    from reproof.guest.outline import read_outline

    try:
        with tokenize.open(path) as file:
            source = file.read()
        whole = header.read_table(source)
        table = whole.get("tool", {}).get("reproof", {})
        fixed = header.read_expectation(table.get("expect", "reproduced")) == "absent"
        return Declared(header.read_signatures(table), fixed), whole, read_outline(source)
    except (HeaderError, SyntaxError, UnicodeError) as error:
        raise pytest.UsageError(f"{path}: {error}") from None


@pytest.fixture(scope="session")
def checkout() -> Any:
    """The application's own tree, from --checkout or REPROOF_CHECKOUT; None where there is none."""
    return report.requested_checkout()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", BUG_MARKER)
    config.stash[_RUNS] = {}


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Any:
    if is_repro(file_path) and not is_collected_anyway(file_path, parent):
        return parent.session.gethookproxy(file_path).pytest_pycollect_makemodule(module_path=file_path, parent=parent)
    return None


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    if report.is_open() or not is_repro(module_path):  # under the harness, the verdict is made outside
        return None
    declared, _, outline = _read(module_path)
    if outline.is_script or (
        any(each.signal or each.hang for each in declared.signatures) and _dies(module_path, parent)
    ):
        return ScriptFile.from_parent(parent, path=module_path)
    return ReproModule.from_parent(parent, path=module_path)


def _dies(path: Path, parent: pytest.Collector) -> bool:
    """Whether the import itself crashes or hangs, which would take pytest with it."""
    return bool(_run(path, parent.config, ()).ruling.failure)


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Optional[pytest.CollectReport]:
    """--doctest-modules would run a script by importing it."""
    if type(collector).__name__ == "DoctestModule" and is_repro(collector.path):
        return pytest.CollectReport(collector.nodeid, "passed", None, [])
    return None


def pytest_collection_finish(session: pytest.Session) -> None:
    for item in session.items if not report.is_open() else ():
        if is_bug(item) and item.path.suffix == ".py":
            _read(item.path)  # a broken header stops the run before any test


def _is_ours(item: pytest.Item) -> bool:
    """A project may have a mark named bug of its own. Under a debugger, a module's tests are ordinary ones."""
    if report.is_open() or isinstance(item, ScriptTest):
        return not report.is_open()
    if item.config.getoption("usepdb", False) or item.config.getoption("trace", False) or item.path.suffix != ".py":
        return False
    if is_repro(item.path):
        return bool(_read(item.path)[2].bug_tests or _read(item.path)[0].signatures)
    return is_bug(item) and bool(_read(item.path)[0].signatures)


def _run(path: Path, config: pytest.Config, only: Any) -> "Isolated":
    from reproof.guest.isolation import Job, run_alone

    declared, whole, outline = _read(path)
    root = config.rootpath if config.rootpath in path.parents else path.parents[is_repro(path)]
    return run_alone(Job(str(path), str(root), outline, declared.signatures, whole, only))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: Optional[pytest.Item]) -> Optional[bool]:
    """A file's chosen tests run together, in another process. Each item then reports its own part."""
    if not _is_ours(item):
        return None

    def run() -> None:
        runs = item.config.stash[_RUNS]
        if item.path not in runs:
            chosen = [name_of(each) for each in item.session.items if each.path == item.path and _is_ours(each)]
            runs[item.path] = _run(item.path, item.config, None if isinstance(item, ScriptTest) else chosen)
        item.add_report_section("call", "stdout", runs[item.path].output)
        _answer_for(item, runs[item.path], _read(item.path)[0])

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


def _answer_for(item: pytest.Item, run: "Isolated", declared: Declared) -> None:
    ruling, outcomes = run.ruling, run.observation.outcomes
    own = next((each for each in outcomes if each.test == name_of(item)), None)
    failures = own.failures if own else tuple(filter(None, [ruling.failure]))
    matched = next((each for each in failures if first_match(declared.signatures, each)), None)
    if matched and is_bug(item) and not declared.fixed and ruling.verdict == "reproduced":
        raise Reproduced(str(matched))
    if failures:
        pytest.fail(f"{matched or failures[0]}\n{ruling.verdict}: {ruling.reason}", pytrace=False)
    if ruling.failure and not any(each.failures for each in outcomes):
        pytest.fail(f"{ruling.failure}\n{ruling.verdict}: {ruling.reason}", pytrace=False)
    if own and own.skipped is not None:
        pytest.skip(own.skipped)
    if not (own.ran if own else isinstance(item, ScriptTest)) or (is_bug(item) and ruling.verdict == "untestable"):
        pytest.skip(f"cannot tell: {ruling.reason}")
    if is_bug(item) and ruling.verdict == "absent" and run.is_whole and declared.signatures and not declared.fixed:
        pytest.fail(_ABSENT, pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    result = (yield).get_result()
    if call.excinfo and isinstance(call.excinfo.value, Reproduced):
        result.outcome, result.wasxfail = "skipped", "reproduced: the failure matches the signature"
