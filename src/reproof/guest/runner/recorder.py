"""Runs a repro's tests under pytest, and reports each one's fate without judging it."""

import os
import pdb
from typing import Any, Generator, List

import pytest

from reproof.guest.report import requested_checkout, send
from reproof.guest.runner import debugging
from reproof.guest.runner.other_tests import left_as_they_are
from reproof.guest.runner.plugins import SWITCH, Plugins
from reproof.guest.watching import failures, loading
from reproof.guest.watching.describing import describe
from reproof.guest.watching.hooks import around
from reproof.protocol import events
from reproof.protocol.failure import Failure
from reproof.protocol.job import Job, Target

BUG_MARKER = "bug: asserts the correct behaviour, which the bug breaks; tests without this mark are controls"
_FOR_A_MOMENT = "reproof"  # a pytest that the repro starts loads what it always does


def run_tests(job: Job) -> None:
    os.environ.pop("PYTEST_ADDOPTS", None)
    mark_on_import(job.target)
    recorder = Recorder(job)
    while recorder.must_start:
        recorder.must_start = False
        plugins = [word for name in dict.fromkeys(recorder.plugins.chosen) for word in ("-p", name)]
        os.environ.setdefault(SWITCH, _FOR_A_MOMENT)
        # pytest reads "[" in an argument as a test's parameters, so the folders above the file are kept out of it.
        os.chdir(os.path.dirname(job.target.path))
        pytest.main([*_options(job), *plugins, os.path.basename(job.target.path)], [recorder])


def _options(job: Job) -> List[str]:
    settings = os.path.join(job.folder, "pytest.ini")
    with open(settings, "w") as file:  # our own, so that a project's addopts cannot deselect or reorder tests
        file.write(f"[pytest]\nmarkers = {BUG_MARKER}\n")
    options = ["-c", settings, "--rootdir", job.target.root, "--confcutdir", job.target.root]
    has_a_dot = "." in os.path.splitext(os.path.basename(job.target.path))[0]  # no `import` statement could name it
    options += ["--import-mode=importlib" if has_a_dot else "--import-mode=append"]
    options += ["--capture=no", "--tb=native", "--color=no", "-v"]
    options += ["-o", "cache_dir=" + os.path.join(job.folder, "cache")]
    for plugin in ("faulthandler", "threadexception", "unraisableexception"):  # the guest's own hooks do these jobs
        options += ["-p", f"no:{plugin}"]
    return options


def mark_on_import(target: Target) -> None:
    """pytest loads the repro and the conftest files itself."""
    from _pytest.assertion import rewrite

    def is_the_users(path: Any) -> bool:
        return loading.is_the_users(os.path.splitext(os.path.basename(path))[0], str(path))

    @around(rewrite, "rewrite_asserts")
    def mark_and_rewrite(rewrite_asserts: Any, module: Any, source: bytes, path: str, *rest: Any) -> None:
        selector = target.suite.selector if target.suite and path == target.path else ""
        with left_as_they_are(module, selector):
            if is_the_users(path):
                loading.mark(module, source, path, is_script=False, under_pytest=True)
            rewrite_asserts(module, source, path, *rest)

    @around(rewrite, "_read_pyc")
    def skip_unmarked_bytecode(read: Any, path: Any, *rest: Any) -> Any:
        return None if is_the_users(path) else read(path, *rest)  # what the user's own pytest left has no marks


def name_of(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2] or item.name


def is_bug(item: pytest.Item) -> bool:
    return item.get_closest_marker("bug") is not None


def _collected(item: pytest.Item) -> events.CollectedTest:
    return events.CollectedTest(name_of(item), tuple(mark.name for mark in item.iter_markers()))


class Reporter:
    """The hooks that a repro's tests and a project's own have in common."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.set_trace = pdb.set_trace

    def is_bug(self, item: pytest.Item) -> bool:
        return is_bug(item)

    def select(self, items: List[pytest.Item]) -> None:
        """Keeps those that this process is to run."""
        only, done, one_bug_test = self.job.selection
        pending = [item for item in items if name_of(item) not in done and (only is None or name_of(item) in only)]
        if one_bug_test:  # the controls together, then each bug test alone
            pending = [item for item in pending if not self.is_bug(item)] or pending[:1]
        items[:] = pending

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
            send(events.CannotRun("the whole module was skipped: " + reason.replace("Skipped: ", "", 1)))

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            send(events.ModuleImported())

    def pytest_internalerror(self, excinfo: Any) -> None:
        send(events.Failed(Failure(describe(excinfo.value))))  # sys.exit() during the import arrives here

    def pytest_sessionstart(self) -> None:
        pdb.set_trace = self.set_trace  # pytest's own would end the session at `quit`

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        if debugging.was_quit(excinfo.value):
            debugging.stop_at(excinfo.value)

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        error = call.excinfo.value
        if isinstance(node, pytest.Collector):
            if isinstance(error, pytest.Collector.CollectError):
                error = error.__cause__ or error
            if not debugging.was_quit(error):
                send(events.Failed(Failure(describe(error))))
        if self.job.extras.debugger:
            print(f"\n{report.longreprtext}")
            debugging.stop_at(error)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        send(events.Began(name_of(item), self.is_bug(item)))

        @around(item, "addExpectedFailure")
        def report_expected_failure(add: Any, test: Any, error: Any, *rest: Any) -> None:
            """pytest would keep only its reason."""
            failures.fail(error[1])
            add(test, error, *rest)

        outcome = yield
        if outcome.excinfo is None:  # pytest.exit() and Ctrl-C leave the test unfinished
            send(events.Ended())


class Recorder(Reporter):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.folder = os.getcwd()
        self.plugins = Plugins(job.target)
        self.must_start = True  # again, once the tests are seen to need another plugin

    @pytest.fixture(scope="session")
    def checkout(self) -> Any:
        return requested_checkout()

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> None:
        early_config.known_args_namespace.file_or_dir = [self.job.target.path]  # where pytest 7 looks for conftests
        os.chdir(self.folder)  # before any of the user's code runs
        if os.environ.get(SWITCH) == _FOR_A_MOMENT:
            del os.environ[SWITCH]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: List[pytest.Item]) -> Generator[None, Any, None]:
        self.must_start = self.plugins.add_for_tests(items, config)
        if self.must_start:
            print("\nreproof: starting again with the plugins", ", ".join(self.plugins.chosen))
            items.clear()
        else:
            send(events.Collected(tuple(map(_collected, items))))
        yield
        self.select(items)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        yield  # first, because unittest's failures reach `call` in another plugin's hook
        # The exception decides, not pytest's outcome: an xfail mark must not hide a failure.
        error = call.excinfo.value if call.excinfo else None
        if isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception)):
            send(events.Skipped(str(error)))
        elif error is not None and not debugging.was_quit(error):
            send(events.Failed(Failure(describe(error))))
