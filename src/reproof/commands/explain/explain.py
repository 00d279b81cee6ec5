"""What makes the difference between a bad release and a good one: a dependency, or which files and hunks?"""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.search.delta_debugging import minimise
from reproof.environments.cache.copies import Installed, private_copy
from reproof.environments.install.installing import provide, resolution_of
from reproof.environments.recipes import Recipe
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.guest.signature import Signature
from reproof.repro.environment import Environment, EnvironmentSpec
from reproof.guest.observation import Coverage
from reproof.repro.overrides import Overrides
from reproof.search.probe import Probe, differences
from reproof.progress import Progress, quiet
from reproof.environments.index.release import Release
from reproof.repro.values import Repro
from reproof.execution.result import RunResult
from reproof.verdict.judge import Verdict
from reproof.commands.bisect import release_prober
from reproof.commands.explain.mixtures import Mixtures
from reproof.search.prober import Prober
from reproof.search.axes.releases import ReleaseProber, find_release, list_releases, not_bad
from reproof.execution.running import check_machine, run_in
from reproof.search.bisection import Scope
from reproof.repro.targets import Target, load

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
    started = time.monotonic()
    repro, scope, overrides = load(target), scope or Scope(), overrides or Overrides()
    judge = release_prober(Prober(repro, overrides, Context.default(progress), scope.fresh), package, scope)
    everything = list_releases(judge.prober, judge.package, scope.index)
    releases = find_release(everything, bad, "BAD"), find_release(everything, good, "GOOD")
    if releases[0] is releases[1]:
        raise UsageError(f"GOOD: {good} is the bad release too; give two different releases")
    inquiry = _Inquiry(judge, Explanation(repro=repro, package=judge.package))
    try:
        check_machine(repro, overrides, judge.prober.context)
        inquiry.find_cause(*inquiry.confirm(*releases, may_switch=scope.deps is None))
    except Untestable as reason:
        inquiry.record(problem=str(reason))
    signature = judge.prober.overrides.signature
    inquiry.record(learned=signature if signature != overrides.signature else None, notes=tuple(judge.notes))
    return replace(inquiry.found, runs=inquiry.runs, seconds=time.monotonic() - started)


@dataclass
class _Inquiry:
    judge: ReleaseProber
    found: Explanation
    runs: int = 0

    def record(self, **facts: object) -> None:
        self.found = replace(self.found, **facts)  # type: ignore[arg-type]

    def confirm(self, bad: Release, good: Release, may_switch: bool) -> tuple[EnvironmentSpec, EnvironmentSpec]:
        """Run both on one Python, and give their specs."""
        judge = self.judge
        common = [python for python in judge.pythons(bad) if python in judge.pythons(good)]
        if not common:
            raise Untestable(f"no Python has wheels for both {bad.version} and {good.version}; choose closer releases")
        has_signature = bool(judge.prober.overrides.signatures_of(judge.prober.repro))
        failing = judge.establish(bad, may_switch, common)
        self.record(bad=failing)
        if failing.verdict != Verdict.REPRODUCED:
            raise Untestable(not_bad(failing, f"{judge.package} {bad.version}", has_signature))
        python = judge.prober.overrides.python or judge.anchor
        passing = judge.probe(good, [python])
        self.record(good=passing)
        if passing.verdict != Verdict.ABSENT:
            raise Untestable(
                f"{judge.package} {good.version} was to be good, but it is {passing.verdict}: {passing.reason}"
            )
        self.runs = 2
        return judge.spec(bad, python), judge.spec(good, python)

    def find_cause(self, bad: EnvironmentSpec, good: EnvironmentSpec) -> None:
        package, context = self.judge.package, self.judge.prober.context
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
                probe = replace(self.judge.prober, confined=True).probe(
                    ", ".join(updated), Recipe(mixture(updated), context)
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
        prober, package = self.judge.prober, self.judge.package
        bad, good = Installed(before), Installed(after)
        with private_copy(before, prober.context.cache) as bench:
            mixtures = Mixtures(package, bad, good, bench, lambda what: self._mends(bench.environment, what))
            changed = mixtures.changed_files()
            watched = {"trace": [good.site / path for path in changed]}
            traced = self._run(after, "the good release, to see which lines run", watched)
            ran: dict[str, Coverage] = {}
            for each in (each for observation in traced.observations for each in observation.coverage):
                path = Path(each.path).relative_to(good.site).as_posix()
                known = ran.get(path, each)
                ran[path] = Coverage(path, known.lines | each.lines, known.after_imports | each.after_imports)
            failing = self._run(bench.environment, "the bad release's files")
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
            note = f"the search stopped after {MOST_RUNS} runs: this is enough to mend the bug, but may not be minimal"
            self.judge.notes += [note] * (note not in self.judge.notes)
            return False
        return {Verdict.ABSENT: True, Verdict.REPRODUCED: False}.get(self._run(environment, what).verdict)

    def _run(self, environment: Environment, what: str, watch: dict[str, object] | None = None) -> RunResult:
        prober = self.judge.prober
        self.runs += 1
        prober.context.progress(f"run {self.runs}: {what}")
        return run_in(
            environment, prober.repro, prober.overrides, replace(prober.context, progress=quiet), watch, True
        )
