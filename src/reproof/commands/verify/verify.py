"""Does this fix work? Reproduced without the candidate, and absent with it."""

from dataclasses import replace

from reproof.commands.verify.campaign_check import CandidateCampaigns, with_campaign
from reproof.commands.verify.own_tests import for_a_reviewer
from reproof.commands.verify.sides import Comparison, comparison_for
from reproof.commands.verify.verification import Verification, compared, python_of
from reproof.environments.context import Context
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import judged_again, run_experiment
from reproof.progress import Progress, quiet
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.repro.environment import LockPins
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.projects.states import moves_the_project
from reproof.repro.requirements import name_of, public, python_range
from reproof.repro.targets import Target
from reproof.search.baseline import Baseline
from reproof.search.failing_side import without_a_failing_side
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import TOO_RARE, against_luck, confirming, establish

# With four runs of the baseline and three of the candidate, an unfixed bug of any rate fails all of the first and
# passes all of the second less than 1% of the time.
_BASELINE_RUNS = 4


def verify(
    target: Target, overrides: Overrides, base: str | None = None, *, progress: Progress = quiet, fresh: bool = False
) -> Verification:
    """`overrides` holds the candidate. `base` is a requirement, or a revision of the checkout.

    A baseline that has shown the bug runs again only after a change to what it used, or with `fresh`.
    """
    experiment = resolve(target, overrides)
    context = Context.default(progress)
    with comparison_for(experiment, base, context) as comparison:
        return _Verifier(comparison, Baseline(context, fresh), context).verify()


class _Verifier:
    def __init__(self, comparison: Comparison, stored: Baseline, context: Context) -> None:
        self._comparison = comparison
        self._stored = stored
        self._context = context
        self._usual_repeats = against_luck(comparison.candidate.bug).repeats
        self._campaigns = CandidateCampaigns()

    def verify(self) -> Verification:
        bug, before = establish(self._run_baseline, self._bug_for_the_baseline())
        after = self._run_candidate(before, bug)
        if before.python and after.python and python_of(before) != python_of(after):
            before, after = self._on_the_candidates_python(before, after, bug)
        verification = replace(self._compared(before, after, bug), learned=bug.learned)
        baseline = self._comparison.baseline
        test = baseline.own_code.test
        if test and self._comparison.revision and moves_the_project(baseline.own_code, test):
            verification = for_a_reviewer(verification, test, baseline)
        if verification.answer and after.repro.outline.has_campaign:
            fuzzing = self._campaigns.on(after.experiment, self._context)
            verification = with_campaign(verification, fuzzing, self._context)
        if _is_flaky(after) and not _is_flaky(before):
            self._stored.forget()  # that it always failed may be luck, which the next candidate must not profit from
        return self._with_the_baselines_origin(verification)

    def _bug_for_the_baseline(self) -> KnownBug:
        bug = self._comparison.baseline.bug
        if self._usual_repeats == bug.repeats:  # the user has chosen them
            return bug
        return replace(bug, repeats=max(self._usual_repeats, _BASELINE_RUNS))

    def _run_baseline(self, bug: KnownBug) -> RunResult:
        baseline = self._comparison.baseline
        if not bug.signatures and bug.repeats > 1:  # one failure is enough to learn from
            single_run = self._stored.run(replace(baseline, bug=replace(bug, repeats=1)))
            if not single_run.has_passed:
                return single_run
        return self._stored.run(replace(baseline, bug=bug))

    def _bug_for_a_pass(self, before: RunResult, bug: KnownBug) -> KnownBug | None:
        """None where the baseline fails too rarely for any pass to count."""
        return confirming(replace(bug, repeats=self._usual_repeats, until_match=True), [before])

    def _run_candidate(self, before: RunResult, bug: KnownBug) -> RunResult:
        bug = self._bug_for_a_pass(before, bug) or replace(bug, until_match=True)
        may_need_the_campaign = before.verdict == Verdict.REPRODUCED and before.repro.outline.has_campaign
        mode = Mode(next_step=self._campaigns.on if may_need_the_campaign else None)
        return _run_like(before, replace(self._comparison.candidate, bug=bug), self._context, mode)

    def _on_the_candidates_python(
        self, before: RunResult, after: RunResult, bug: KnownBug
    ) -> tuple[RunResult, RunResult]:
        """The candidate needs another Python, which must not get the credit. So the baseline moves there too."""
        baseline = self._comparison.baseline
        moved = replace(baseline.with_overrides(python=python_of(after)), own_code=baseline.own_code, bug=bug)
        moved_before = _run_like(after, moved, self._context)
        if moved_before.environment is None:
            return before, after
        needed = self._bug_for_a_pass(moved_before, bug)
        if after.verdict == Verdict.ABSENT and needed and needed.repeats > len(after.repeats):  # it is flaky there
            after = self._run_candidate(moved_before, bug)
        return moved_before, after

    def _compared(self, before: RunResult, after: RunResult, bug: KnownBug) -> Verification:
        if before.verdict != Verdict.REPRODUCED:
            return compared(without_a_failing_side(before), without_a_failing_side(after))
        needed = self._bug_for_a_pass(before, bug)
        if needed is None and after.verdict == Verdict.ABSENT:
            after = judged_again(
                after, replace(after.criteria, evidence=None, unproven=TOO_RARE, unproven_cause=Obstacle.FLAKY)
            )
        verification = compared(before, after)
        if verification.answer and needed and needed.repeats > self._usual_repeats:
            note = f"the bug is flaky, so the candidate ran {len(after.repeats)} times, for luck to be below 1%"
            return replace(verification, notes=(note,))
        return verification

    def _with_the_baselines_origin(self, verification: Verification) -> Verification:
        before = verification.before
        when = self._stored.time_of(before)
        if when:
            note = f"the baseline's run is that of {when}, as nothing that it used has changed; --fresh runs it again"
            verification = replace(verification, notes=(*verification.notes, note), cached=True)
        revision = self._comparison.revision
        if revision and before.environment and before.environment.replaced:
            environment = replace(before.environment, source=f"checkout at {revision}")
            verification = replace(verification, before=replace(before, environment=environment))
        return verification


def _is_flaky(result: RunResult) -> bool:
    return Verdict.REPRODUCED in result.repeats and Verdict.ABSENT in result.repeats


def _run_like(other: RunResult, side: Experiment, context: Context, mode: Mode = Mode()) -> RunResult:
    """Run with the other side's Python and versions, wherever this side's requirements allow them."""
    if other.environment is None:
        return run_experiment(side, context, mode)
    asked_for_here = {name_of(requirement) for requirement in side.added if requirement not in other.experiment.added}
    pins = tuple((name, public(version)) for name, version in other.packages.items() if name not in asked_for_here)
    if side.repro.test and other.experiment.own_code.checkout:  # the fix may be a change of the project's lock
        pins = tuple((dict(pins) | dict(side.spec.pins.versions)).items())
    spec = replace(side.spec, pins=LockPins(pins, give_way=True))
    if side.overrides.python:
        return run_experiment(replace(side, spec=spec), context, mode)

    same_python = python_range(python_of(other))
    on_the_same_python = run_experiment(replace(side, spec=replace(spec, python=same_python)), context, mode)
    if on_the_same_python.environment:
        return on_the_same_python
    on_any_python = run_experiment(replace(side, spec=replace(spec, python="")), context, mode)
    return on_any_python if on_any_python.environment else on_the_same_python
