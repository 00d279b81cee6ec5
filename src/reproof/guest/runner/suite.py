"""Runs a project's own test under the project's pytest settings. What pytest calls a failure is one, and no more."""

import os
import re
import shlex
from typing import Any, Generator, List

import pytest

from reproof.guest.kinds.keys import suggest
from reproof.guest.report import send
from reproof.guest.runner.recorder import Reporter, mark_on_import, name_of
from reproof.guest.watching.describing import describe
from reproof.protocol import events
from reproof.protocol.failure import Failure, Raised
from reproof.protocol.job import Job
from reproof.protocol.suite import Suite

_MOST_SUGGESTED = 8
_NO_ESCAPING = "disable_test_id_escaping_and_forfeit_all_rights_to_community_support"


def run_suite(job: Job, suite: Suite) -> None:
    os.chdir(suite.folder)
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", ""), *suite.code.scripts])
    for note in suite.notes:
        send(events.Note(note))
    mark_on_import(job.target)
    recorder = SuiteRecorder(job, suite)
    try:
        pytest.main([*_options(job, suite), recorder.node_id], [recorder])
    except Exception as error:  # a plugin could not be imported, and it may be the project's own
        _fail_in_the_import(error)


def _options(job: Job, suite: Suite) -> List[str]:
    if suite.settings:
        options = ["-c", suite.settings, "--rootdir", os.path.dirname(suite.settings)]
    else:
        empty = os.path.join(job.folder, "pytest.ini")
        open(empty, "w").close()
        options = ["-c", empty, "--rootdir", job.target.root, "--confcutdir", job.target.root]
    options += ["-o", "addopts=" + " ".join(map(shlex.quote, suite.options))]
    if not any(word.endswith("no:cacheprovider") for word in suite.options):
        options += ["-o", "cache_dir=" + os.path.join(job.folder, "cache")]
    return [*options, "--capture=no", "--tb=native", "--color=no", "-p", "no:faulthandler"]


def _fail_in_the_import(error: BaseException) -> None:
    send(events.ModuleImported())
    send(events.Failed(Failure(describe(error))))


class SuiteRecorder(Reporter):
    def __init__(self, job: Job, suite: Suite) -> None:
        super().__init__(job)
        self._selector = suite.selector
        self._file = os.path.relpath(job.target.path)  # pytest would read a "[" in a folder's name as parameters
        self._names_in_the_file: List[str] = []
        self._has_collected = True  # the file was imported, and not skipped
        self._has_tests = False
        self._runs_xfails = False
        self._has_told_the_fate = False  # of the present test

    @property
    def node_id(self) -> str:
        return f"{self._file}::{self._selector}" if self._selector else self._file

    def is_bug(self, item: pytest.Item) -> bool:
        return True

    def pytest_addoption(self, parser: Any) -> None:
        for name in ("faulthandler_timeout", "faulthandler_exit_on_timeout"):  # or --strict-config would refuse them
            parser.addini(name, "the guest has its own fault handler")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        early_config.known_args_namespace.file_or_dir = [self._file]
        outcome = yield
        if outcome.excinfo:
            error = outcome.excinfo[1]
            _fail_in_the_import(error.__cause__ or error)

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        if not config.getini(_NO_ESCAPING):  # pytest spells the parameter "é" as "\xe9"
            name, bracket, parameters = self._selector.partition("[")
            self._selector = name + bracket + parameters.encode("ascii", "backslashreplace").decode()
        config.args = [self.node_id]  # addopts may name other files
        if getattr(config.option, "randomly_seed", None) == "default":  # so that a repeat can be run again
            config.option.randomly_seed = int(os.environ.get("REPROOF_SEED", 0))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        super().pytest_collectreport(report)
        self._has_collected = self._has_collected and report.passed

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo is None:
            names = (node.nodeid.partition("::")[2] for node in outcome.get_result().result)
            self._names_in_the_file += filter(None, names)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: List[pytest.Item]) -> Generator[None, Any, None]:
        named = list(items) if self._has_collected else []
        yield
        if not items or not named:
            items[:] = named
            if named:
                send(events.Note("the project's settings deselect the test, as -m or -k do; that was set aside"))
        self._has_tests = bool(items)
        self._runs_xfails = all(item.get_closest_marker("xfail") for item in items)
        send(events.Collected(tuple(events.CollectedTest(name_of(item), ("bug",)) for item in items)))
        self.select(items)

    def pytest_sessionfinish(self) -> None:
        if self._has_collected and self._names_in_the_file and not self._has_tests:
            send(events.CannotRun(f"{self._file} has no test {self._selector}; {self._nearest_names()}"))

    def _nearest_names(self) -> str:
        names = self._names_in_the_file
        if "[" not in self._selector:
            names = [re.sub(r"\[.*", "", name) for name in names]
        names = list(dict.fromkeys(names))
        advice = suggest(self._selector, names)
        return advice if advice.endswith("?") else suggest(self._selector, names[:_MOST_SUGGESTED])

    def pytest_runtest_logstart(self) -> None:
        self._has_told_the_fate = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        report = outcome.get_result()
        error = call.excinfo.value if call.excinfo else None
        # Among other tests, one that is expected to fail says nothing. Named by itself, its failure is the bug.
        is_a_named_xfail = self._runs_xfails and hasattr(report, "wasxfail")
        if error is None:
            if report.failed and self._runs_xfails and "XPASS" in str(report.longrepr):
                send(events.Note("the test is a strict xfail, so pytest itself reports its pass as a failure"))
                self._has_told_the_fate = True
        elif report.failed or (is_a_named_xfail and not isinstance(error, pytest.xfail.Exception)):
            send(events.Failed(Failure(describe(error))))
            self._has_told_the_fate = True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """For a fate with no exception in this process, such as a forked test's, or one that a plugin has decided."""
        is_a_subtest = hasattr(report, "context")
        if self._has_told_the_fate:
            return
        if report.failed:
            text = report.longreprtext.strip().splitlines() or ["pytest reports a failure"]
            send(events.Failed(Failure((Raised(("builtins.Failed",), text[-1], ()),))))
        elif report.skipped and not is_a_subtest:
            send(events.Skipped(_reason_for_skipping(report)))


def _reason_for_skipping(report: pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"it is expected to fail: {report.wasxfail or 'xfail'}"
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    return reason.replace("Skipped: ", "", 1)
