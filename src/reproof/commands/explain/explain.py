"""What makes the difference between a bad release and a good one: a dependency, or which files and hunks?"""

import time
from dataclasses import dataclass, replace

from reproof.commands.explain.causes import Cause, CauseSearch
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.running import check_machine
from reproof.guest.kinds.signature import Signature
from reproof.progress import Progress, quiet
from reproof.protocol.obstacles import Obstacle, check_cause
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import minor_of
from reproof.repro.targets import Target
from reproof.repro.values import Repro
from reproof.search.axes.releases import Releases
from reproof.search.axis import Conditions, with_references
from reproof.search.bisecting import learn_between
from reproof.search.contrast import Divergence, first_divergence
from reproof.search.engine import Search
from reproof.search.probe import Probe
from reproof.search.prober import Prober
from reproof.search.problems import NextStep, NoAnswer, advice_in, not_good
from reproof.search.scope import Scope
from reproof.verdict.learning import TOO_RARE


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
    cause: Obstacle | None = None  # of the problem
    advice: NextStep | None = None  # what may get one
    learned: Signature | None = None
    notes: tuple[str, ...] = ()
    runs: int = 0  # of the two releases and their mixtures. Repeats under other seeds are not counted
    seconds: float = 0.0
    divergence: Divergence | None = None  # for a bug that raises nothing

    def __post_init__(self) -> None:
        check_cause(bool(self.problem), self.cause)


def explain(
    target: Target,
    package: str,
    bad: str,
    good: str,
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    *,
    progress: Progress = quiet,
    context: Context | None = None,
) -> Explanation:
    """Of `scope`, only `deps`, `index`, `companions` and `fresh` apply."""
    started = time.monotonic()
    experiment = resolve(target, overrides)
    all_releases = replace(scope or Scope(), first=None, last=None, bad=None, good=None, pre=True)
    axis = Releases(experiment, package, all_releases, context or Context.default(progress))
    bad_point = axis.find(bad, "BAD")
    good_point = axis.find(good, "GOOD")
    if bad_point == good_point:
        raise UsageError(f"GOOD: {good} is the bad release too; give two different releases")
    explainer = _Explainer(axis, Prober(experiment, axis.context, all_releases.fresh), bad_point, good_point)
    return replace(explainer.explain(), seconds=time.monotonic() - started)


class _Explainer:
    def __init__(self, axis: Releases, prober: Prober, bad: str, good: str) -> None:
        self._axis = axis
        self._prober = prober
        self._bad = bad
        self._good = good
        self._search = Search(axis, prober.along(axis), prober.experiment.bug)
        self._divergence: Divergence | None = None
        self._causes: CauseSearch | None = None

    def explain(self) -> Explanation:
        try:
            check_machine(self._prober.experiment, self._prober.context)
            conditions = self._confirm_both_releases()
            if any(signature.kind.has_wrong_value for signature in conditions.bug.signatures):
                self._divergence = first_divergence(self._search, self._prober, self._good, self._bad)
            return self._result(self._find_cause(conditions))
        except Untestable as problem:
            return replace(self._result(Cause()), problem=str(problem), cause=problem.cause, advice=advice_in(problem))

    def _confirm_both_releases(self) -> Conditions:
        """Run both on one Python. Gives the conditions under which a mixture of them is to be judged."""
        search = self._search
        shared_pythons = [python for python in search.pythons(self._bad) if python in search.pythons(self._good)]
        if not shared_pythons:
            raise NoAnswer(
                f"no Python has wheels for both {self._bad} and {self._good}; choose closer releases",
                Obstacle.NO_COMMON_PYTHON,
            )
        learn_between(search, self._prober, self._good, self._bad, shared_pythons)
        failing = search.establish(self._bad, shared_pythons)
        if search.problem:
            raise search.problem

        python = next(python for python in shared_pythons if minor_of(python) == failing.minor)
        search.record(search.judge(self._good, [python]))
        has_stood = search.rule_out_luck(self._bad, [self._good])
        bug = search.repeats.bug_for_a_pass()
        if bug is None:
            raise NoAnswer(TOO_RARE, Obstacle.FLAKY)
        if not has_stood:
            raise not_good(self._axis.name(self._good), search.probes[self._good])
        return with_references(self._axis, replace(search.conditions, python=python, bug=bug))

    def _find_cause(self, conditions: Conditions) -> Cause:
        prober = replace(self._prober, experiment=replace(self._prober.experiment, bug=conditions.bug))
        bad_spec = self._axis.spec(self._bad, conditions)
        good_spec = self._axis.spec(self._good, conditions)
        self._causes = CauseSearch(prober, self._axis.package, bad_spec, good_spec)
        return self._causes.find()

    def _result(self, cause: Cause) -> Explanation:
        probes = self._search.probes
        notes = self._search.notes
        runs = len(probes)
        if self._causes:
            notes += self._causes.notes
            runs += self._causes.runs
        return Explanation(
            repro=self._prober.experiment.repro,
            package=self._axis.package,
            bad=probes.get(self._bad),
            good=probes.get(self._good),
            dependencies=cause.dependencies,
            files=cause.files,
            diff=cause.diff,
            learned=self._search.bug.learned,
            notes=tuple(dict.fromkeys(notes)),
            runs=runs,
            divergence=self._divergence,
        )
