"""Runs one version of a draft in the place of its file."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reproof.commands.new.drafting import source_of
from reproof.commands.new.flags import beyond_the_header, header_keys
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.report import BugReport
from reproof.environments.context import Context
from reproof.environments.index.release import Release
from reproof.environments.index.releases import releases_of
from reproof.environments.install.downloads import GB
from reproof.errors import IndexUnreachable, ReproofError, Untestable
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import run_experiment, untestable
from reproof.protocol.failure import Raised
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.header import parse_repro
from reproof.repro.overrides import Overrides
from reproof.search.failing_side import run_and_compare
from reproof.verdict.judge import Verdict

_TIMEOUT = 300  # seconds for one try


class TriedDraft(NamedTuple):
    report: BugReport
    result: RunResult

    @property
    def has_reproduced(self) -> bool:
        return self.result.verdict == Verdict.REPRODUCED

    @property
    def raised(self) -> Raised | None:
        failure = self.result.judgement.failure
        return failure.raised if failure else None


class DraftRunner:
    """Every source that it runs has the header that the file gets, so each run is as isolated as the repro."""

    def __init__(self, path: Path, flags: Overrides, context: Context, deadline: float | None = None) -> None:
        self.flags = flags
        self.path = path
        self.ran_out_of_time = False
        self._context = context.until(deadline)
        self._keys = header_keys(flags)
        self._max_download = flags.max_download
        self._releases: dict[str, list[Release]] = {}
        self._imports_by_source: dict[str, list[str] | None] = {}

    def releases_of(self, package: str) -> list[Release]:
        """None are known where the index cannot be asked."""
        if package not in self._releases:
            self._releases[package] = []
            if not self.is_out_of_time:
                with contextlib.suppress(IndexUnreachable):
                    is_built = package in self.flags.build
                    listed = releases_of(package, self._context.sources, self._context, is_built, refresh=False)
                    self._releases[package] = listed
        return self._releases[package]

    @property
    def is_out_of_time(self) -> bool:
        """`ran_out_of_time` says whether that has stopped a run yet."""
        return self._context.cancelled.is_set()

    @property
    def gigabytes_downloaded(self) -> float:
        return sum(self._context.downloads.paid.values()) / GB

    @contextlib.contextmanager
    def downloading_up_to(self, gigabytes: float) -> Iterator[None]:
        """For releases that are tried on a guess, which nobody has asked for. The user's own limit goes first."""
        if self.flags.max_download is None:
            self._max_download = gigabytes
        try:
            yield
        finally:
            self._max_download = self.flags.max_download

    def run(self, report: BugReport) -> TriedDraft:
        """The source is the one that is kept if it reproduces. So its verdict on a pass is not one to show."""
        return TriedDraft(report, self._run_source(source_of(report, self._keys, is_draft=False)))

    def draft_source(self, report: BugReport) -> str:
        return source_of(report, self._keys)

    def run_file(self, source: str) -> RunResult:
        """As `reproof run` does. The file must have this source by now."""
        experiment = self._experiment(source)
        return self._in_time(run_and_compare, experiment, Mode(timeout=experiment.timeout or _TIMEOUT))

    def can_import(self, report: BugReport) -> bool:
        """Whether its environment can be built, and the packages that its code names can be imported there."""
        return self._ask_for_imports(report, {}) is not None

    def imports_for(self, report: BugReport, wanted: dict[str, list[str]]) -> list[str]:
        """The lines that import these names. `wanted` has each with the attributes that the code takes of it."""
        return self._ask_for_imports(report, wanted) or []

    def _ask_for_imports(self, report: BugReport, wanted: dict[str, list[str]]) -> list[str] | None:
        modules = _modules_to_import(report, with_the_package=bool(wanted))
        script = Program(
            source=f"from reproof.guest.public_names import answer\nanswer({modules!r}, {wanted!r})", parses=True
        )
        source = self.draft_source(replace(report, program=script, signatures=(), notes=()))
        if source not in self._imports_by_source:
            self._imports_by_source[source] = _answer_in(self._run_source(source))
        return self._imports_by_source[source]

    def _run_source(self, source: str) -> RunResult:
        experiment = self._experiment(source)
        return self._in_time(run_experiment, experiment, Mode(edited=True, timeout=experiment.timeout or _TIMEOUT))

    def _in_time(
        self, run: Callable[[Experiment, Context, Mode], RunResult], experiment: Experiment, mode: Mode
    ) -> RunResult:
        """Once the time is up, each run is untestable at once. So the trial ends with what it has."""
        try:
            if not self.is_out_of_time:
                return run(experiment, self._context, mode)
        except ReproofError:
            if not self.is_out_of_time:
                raise
        self.ran_out_of_time = True
        return untestable(experiment, Untestable("the time was up before the bug had shown", Obstacle.OUT_OF_TIME))

    def _experiment(self, source: str) -> Experiment:
        overrides = replace(beyond_the_header(self.flags), max_download=self._max_download)
        return resolve(parse_repro(self.path, source), overrides, locked=False)


def _modules_to_import(report: BugReport, with_the_package: bool) -> list[str]:
    """Those that the code imports, with the suspected package's first."""
    dependencies = report.suspect_first
    modules = [dependency.module for dependency in dependencies if dependency.module in report.program.imports]
    if with_the_package and dependencies and dependencies[0].module not in modules:
        modules.insert(0, dependencies[0].module)
    return modules


def _answer_in(result: RunResult) -> list[str] | None:
    """`public_names.answer` gives a JSON list as its reason for skipping. None where it did not get that far."""
    outcomes = result.observation.outcomes
    if not outcomes or not outcomes[0].skipped:
        return None
    try:
        lines = json.loads(outcomes[0].skipped)
    except ValueError:  # a package skipped while it was imported
        return None
    return list(map(str, lines)) if isinstance(lines, list) else None
