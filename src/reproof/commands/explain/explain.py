"""What makes the difference between a bad release and a good one: a dependency, or which files and hunks?"""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.commands.explain.mixtures import Mixtures
from reproof.environments.cache.copies import Installed, private_copy
from reproof.environments.context import Context
from reproof.environments.install.installing import provide, resolution_of
from reproof.environments.recipes import Recipe
from reproof.errors import Untestable, UsageError
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import check_machine, run_in
from reproof.guest.kinds.signature import Signature
from reproof.progress import Progress, quiet
from reproof.protocol.events import Coverage
from reproof.protocol.job import Extras
from reproof.repro.environment import Environment, EnvironmentSpec
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target
from reproof.repro.values import Repro
from reproof.search.axes.releases import Releases
from reproof.search.contrast import Divergence, first_divergence, learn_difference
from reproof.search.delta_debugging import minimise
from reproof.search.engine import Search
from reproof.search.probe import Probe, differences
from reproof.search.prober import Prober
from reproof.search.scope import Scope
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import TOO_RARE, confirming

MOST_RUNS = 400


@dataclass(frozen=True, kw_only=True)
class Explanation:
    repro: Repro
    package: str
    bad: Probe | None = None
    good: Probe | None = None
    dependencies: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    diff: str = ""  # from the bad release towards the good one
    problem: str | None = None  # why there is no answer
    learned: Signature | None = None
    notes: tuple[str, ...] = ()
    runs: int = 0
    seconds: float = 0.0
    divergence: Divergence | None = None  # for a bug that raises nothing


def explain(
    target: Target,
    package: str,
    bad: str,
    good: str,
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
) -> Explanation:
    """Of `scope`, only `deps`, `index`, `companions` and `fresh` apply."""
    started, experiment, scope = time.monotonic(), resolve(target, overrides), scope or Scope()
    axis = Releases(
        experiment,
        package,
        replace(scope, first=None, last=None, bad=None, good=None, pre=True),
        Context.default(progress),
    )
    ends = axis.find(bad, "BAD"), axis.find(good, "GOOD")
    if ends[0] == ends[1]:
        raise UsageError(f"GOOD: {good} is the bad release too; give two different releases")
    explainer = _Explainer(axis, Prober(experiment, axis.context, scope.fresh))
    try:
        check_machine(experiment, axis.context)
        explainer.find_cause(*explainer.confirm(*ends))
    except Untestable as reason:
        explainer.record(problem=str(reason))
    explainer.record(learned=explainer.search.bug.learned, notes=(*explainer.search.notes, *explainer.notes))
    return replace(explainer.found, runs=explainer.runs, seconds=time.monotonic() - started)


class _Explainer:
    def __init__(self, axis: Releases, prober: Prober) -> None:
        self.axis, self.prober, self.runs = axis, prober, 0
        self.search, self.bug = Search(axis, prober.along(axis), prober.experiment.bug), prober.experiment.bug
        self.found = Explanation(repro=prober.experiment.repro, package=axis.package)
        self.notes: dict[str, None] = {}

    def record(self, **facts: object) -> None:
        self.found = replace(self.found, **facts)  # type: ignore[arg-type]

    def confirm(self, bad: str, good: str) -> tuple[EnvironmentSpec, EnvironmentSpec]:
        """Run both on one Python, and give their specs."""
        search = self.search
        if not (common := [python for python in search.pythons(bad) if python in search.pythons(good)]):
            raise Untestable(f"no Python has wheels for both {bad} and {good}; choose closer releases")
        if not search.bug.signatures:
            learn_difference(search, self.prober, good, bad)
        self.record(bad=(failing := search.establish(bad, common)))
        if search.problem or (bug := confirming(search.bug, [failing])) is None:
            raise Untestable(search.problem or TOO_RARE)
        python = self.prober.experiment.overrides.python or search.conditions.python
        conditions = self.axis.with_references(replace(search.conditions, python=python, bug=bug))
        self.bug = conditions.bug
        self.record(good=(passing := search.judge(good, [python], conditions)))
        if passing.verdict != Verdict.ABSENT:
            raise Untestable(f"{self.axis.name(good)} was to be good, but it is {passing.verdict}: {passing.reason}")
        if any(each.kind.has_wrong_value for each in bug.signatures):
            self.record(divergence=first_divergence(search, self.prober, good, bad))
        self.runs = 2
        return self.axis.spec(bad, conditions), self.axis.spec(good, conditions)

    def find_cause(self, bad: EnvironmentSpec, good: EnvironmentSpec) -> None:
        package, context = self.axis.package, self.prober.context
        old, new = resolution_of(bad, context), resolution_of(good, context)

        def mixture(updated: Collection[str]) -> EnvironmentSpec:
            """The bad side with these packages from the good one, whatever their metadata says."""
            pins = {name: pin for name, pin in old.pins.items() if name not in updated}
            pins |= {name: pin for name, pin in new.pins.items() if name in updated}
            return EnvironmentSpec(
                python=bad.python,
                requirements=tuple(sorted(pins.values())),
                no_deps=tuple(sorted(pins)),
                build=tuple(sorted({*old.build, *new.build})),
                platform=bad.platform,
            )

        def mends(updated: list[str]) -> bool:
            self.runs += 1
            try:
                probe = replace(self.prober, confined=True).probe(
                    ", ".join(updated), Recipe(mixture(updated), context), self.bug
                )
            except Untestable:
                return False
            return probe.verdict == Verdict.ABSENT

        others = [name for name in differences(old.pins, new.pins) if name != package]
        needed = minimise([package, *others], mends, [[package], others])
        self.record(dependencies=tuple(name for name in needed if name != package))
        if package in needed:
            with (
                provide(mixture(self.found.dependencies), context) as before,
                provide(mixture(needed), context) as after,
            ):
                self._find_files(before, after)

    def _find_files(self, before: Environment, after: Environment) -> None:
        prober, package = self.prober, self.axis.package
        bad, good = Installed(before), Installed(after)
        with private_copy(before, prober.context.cache) as copy:
            mixtures = Mixtures(package, bad, good, copy, lambda what: self._mends(copy.environment, what))
            changed = mixtures.changed_files()
            watched = Mode(extras=Extras(trace=tuple(str(good.site / path) for path in changed)))
            traced = self._run(after, "the good release, to see which lines run", watched)
            ran: dict[str, Coverage] = {}
            for each in (each for observation in traced.observations for each in observation.coverage):
                path = Path(each.path).relative_to(good.site).as_posix()
                known = ran.get(path, each)
                ran[path] = Coverage(path, known.lines | each.lines, known.after_imports | each.after_imports)
            failing = self._run(copy.environment, "the bad release's files")
            if failing.verdict == Verdict.ABSENT:
                raise Untestable("the bad release failed once and then passed, so the bug is flaky; use --repeat")
            in_traceback = {
                path for path in changed for frame in failing.judgement.frames if frame.path.endswith(f"/{path}")
            }
            smallest = mixtures.smallest(ran, in_traceback)
            if smallest is None and self.runs >= MOST_RUNS:
                raise Untestable(f"the package makes the difference, but {MOST_RUNS} runs found no part that does")
            if smallest is None:
                raise Untestable("no file makes the difference: it is the package's metadata, or the bug is flaky")
            self.record(files=tuple(smallest[0]), diff=smallest[1])

    def _mends(self, environment: Environment, what: str) -> bool | None:
        if self.runs >= MOST_RUNS:
            self.notes[f"the search stopped after {MOST_RUNS} runs: this mends the bug, but may not be minimal"] = None
            return False
        return {Verdict.ABSENT: True, Verdict.REPRODUCED: False}.get(self._run(environment, what).verdict)

    def _run(self, environment: Environment, what: str, mode: Mode = Mode(confined=True)) -> RunResult:
        self.runs += 1
        self.prober.context.progress(f"run {self.runs}: {what}")
        experiment, silent = replace(self.prober.experiment, bug=self.bug), replace(self.prober.context, progress=quiet)
        result = run_in(environment, experiment, silent, mode)
        self.notes |= dict.fromkeys(result.observation.notes)
        return result
