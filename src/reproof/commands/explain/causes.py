"""Narrows the difference between a bad release and a good one down to packages, and then to files and hunks."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.commands.explain.mixing import MendSearch, ReleaseMixer
from reproof.environments.cache.copies import Installed, private_copy
from reproof.environments.install.installing import provide
from reproof.environments.install.remembered import resolution_of
from reproof.environments.recipes import Recipe
from reproof.errors import Untestable
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import run_in
from reproof.progress import quiet
from reproof.protocol.events import Coverage
from reproof.protocol.job import Extras
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.repro.environment import Environment, EnvironmentSpec
from reproof.search.delta_debugging import minimise
from reproof.search.exact_specs import exact_spec, mixed
from reproof.search.probe import differences
from reproof.search.prober import Prober
from reproof.search.problems import NextStep, NoAnswer
from reproof.search.repeat_policy import runs_at_an_edge
from reproof.verdict.judge import Verdict

MOST_RUNS = 400
_FLAKY = "a mixture of the two releases both passed and failed, so the bug is flaky"


@dataclass(frozen=True)
class Cause:
    dependencies: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    diff: str = ""


class CauseSearch:
    def __init__(self, prober: Prober, package: str, bad: EnvironmentSpec, good: EnvironmentSpec) -> None:
        """The prober's experiment has the bug as the two releases have shown it."""
        self.runs = 0
        self.notes: list[str] = []
        self._prober = prober
        self._bug = prober.experiment.bug
        self._package = package
        self._bad_spec = bad
        self._bad = resolution_of(bad, prober.context)
        self._good = resolution_of(good, prober.context)

    def find(self) -> Cause:
        package = self._package
        others = [name for name in differences(self._bad.pins, self._good.pins) if name != package]
        needed = minimise([package, *others], self._packages_mend, guesses=[[package], others])
        dependencies = tuple(name for name in needed if name != package)
        if package not in needed:
            bug = self._against_luck()
            if bug and not self._packages_mend(needed, bug):
                raise NoAnswer(_FLAKY, Obstacle.FLAKY, NextStep.REPEAT_MORE)
            return Cause(dependencies)
        context = self._prober.context
        with provide(self._mixture(dependencies), context) as bad, provide(self._mixture(needed), context) as good:
            return replace(self._find_files(bad, good), dependencies=dependencies)

    def _mixture(self, updated: Collection[str]) -> EnvironmentSpec:
        return exact_spec(self._bad_spec, mixed(self._bad, self._good, updated))

    def _packages_mend(self, updated: list[str], bug: KnownBug | None = None) -> bool:
        self.runs += 1
        recipe = Recipe(self._mixture(updated), self._prober.context)
        try:
            return self._prober.probe(", ".join(updated), recipe, bug or self._bug).verdict == Verdict.ABSENT
        except Untestable:
            return False

    def _find_files(self, bad: Environment, good: Environment) -> Cause:
        with private_copy(bad, self._prober.context.cache) as copy:
            mixer = ReleaseMixer(self._package, Installed(bad), Installed(good), copy)
            coverage = self._coverage(good, mixer.changed_files)
            in_traceback = self._files_in_the_traceback(copy.environment, mixer.changed_files)
            search = MendSearch(mixer, lambda what: self._mends(copy.environment, what), coverage, in_traceback)
            mend = search.smallest()
            if mend is None and self.runs >= MOST_RUNS:
                raise NoAnswer(
                    f"the package makes the difference, but {MOST_RUNS} runs found no part that does",
                    Obstacle.NOT_NARROWED,
                )
            if mend is None:
                raise NoAnswer(
                    "no file makes the difference: it is the package's metadata, or the bug is flaky",
                    Obstacle.NOT_NARROWED,
                )

            mixer.apply(mend)
            bug = self._against_luck()
            if bug and self._run(copy.environment, "the answer, under other seeds", bug).verdict != Verdict.ABSENT:
                raise NoAnswer(_FLAKY, Obstacle.FLAKY, NextStep.REPEAT_MORE)
            return Cause(files=tuple(mend.files), diff=mixer.diff(mend))

    def _against_luck(self) -> KnownBug | None:
        """The further repeats that the answer must pass, since a search keeps any lucky pass. None if it needs none."""
        bug = self._bug
        more = runs_at_an_edge(bug) - bug.repeats
        return replace(bug, repeats=more, first_repeat=bug.repeats, until_match=True) if more else None

    def _coverage(self, good: Environment, changed_files: list[str]) -> dict[str, Coverage]:
        """The lines that run, in any of the run's processes."""
        site = Installed(good).site
        mode = Mode(extras=Extras(trace=tuple(str(site / path) for path in changed_files)))
        once = replace(self._bug, repeats=1)
        result = self._run(good, "the good release, to see which lines run", once, mode)
        by_path: dict[str, Coverage] = {}
        for coverage in result.observation.coverage:
            path = Path(coverage.path).relative_to(site).as_posix()
            earlier = by_path.get(path, coverage)
            by_path[path] = Coverage(
                path, earlier.lines | coverage.lines, earlier.after_imports | coverage.after_imports
            )
        return by_path

    def _files_in_the_traceback(self, bad: Environment, changed_files: list[str]) -> set[str]:
        result = self._run(bad, "the bad release's files", self._bug)
        if result.verdict == Verdict.ABSENT:
            raise NoAnswer(
                "the bad release failed once and then passed, so the bug is flaky", Obstacle.FLAKY, NextStep.REPEAT_MORE
            )
        frames = result.judgement.frames
        return {path for path in changed_files if any(frame.path.endswith(f"/{path}") for frame in frames)}

    def _mends(self, environment: Environment, what: str) -> bool | None:
        if self.runs >= MOST_RUNS:
            self.notes.append(f"the search stopped after {MOST_RUNS} runs: this mends the bug, but may not be minimal")
            return False
        verdict = self._run(environment, what, self._bug).verdict
        return {Verdict.ABSENT: True, Verdict.REPRODUCED: False}.get(verdict)

    def _run(self, environment: Environment, what: str, bug: KnownBug, mode: Mode = Mode()) -> RunResult:
        self.runs += 1
        context = self._prober.context
        context.progress(f"run {self.runs}: {what}")
        result = run_in(environment, replace(self._prober.experiment, bug=bug), replace(context, progress=quiet), mode)
        self.notes += result.observation.notes
        return result
