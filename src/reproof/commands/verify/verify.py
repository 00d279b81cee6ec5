"""Does this fix work? Reproduced without the candidate, and absent with it."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.commands.fuzz.results import Finding
from reproof.commands.verify.campaign_check import check_campaign
from reproof.environments.cache.copies import scratch_folder
from reproof.environments.checkout import git
from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.execution.result import RunResult
from reproof.execution.running import run_experiment
from reproof.execution.tally import IMPORT
from reproof.guest.kinds.signature import Signature, first_match
from reproof.progress import Progress, quiet
from reproof.repro.experiment import Experiment, read_requirements, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import minor_of, name_of, public, python_range, url_of
from reproof.repro.targets import Target
from reproof.search.baseline import Baseline
from reproof.search.failing_side import without_a_failing_side
from reproof.search.probe import differences
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import TOO_RARE, against_luck, confirming, establish


@dataclass(frozen=True)
class Verification:
    answer: bool | None  # None for "cannot tell"
    reason: str
    before: RunResult
    after: RunResult
    changed: tuple[str, ...]
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # of the repro's campaign, on the candidate
    learned: Signature | None = None  # from the baseline
    cached: bool = False  # `before` is an earlier run's result

    @property
    def verified(self) -> bool:
        return self.answer is True


def verify(
    target: Target, overrides: Overrides, base: str | None = None, progress: Progress = quiet, *, fresh: bool = False
) -> Verification:
    """`overrides` holds the candidate. `base` is a requirement, or a revision of the checkout.

    A baseline that has shown the bug runs again only after a change to what it used, or with `fresh`.
    """
    experiment, context = resolve(target, overrides), Context.default(progress)
    if not (overrides.requirements or overrides.checkout or overrides.patch):
        raise UsageError("verify: there is no candidate; give the fix with --with, --checkout or --patch")
    if experiment.own_code.application and experiment.own_code.checkout and not (base or overrides.patch):
        base = _last_commit(experiment.own_code.checkout)
    stored = Baseline(context, fresh)
    with _sides(experiment, base, context) as (baseline, candidate):
        verification = _compare(baseline, candidate, stored, context)
        if verification.answer and experiment.repro.outline.has_campaign:
            verification = _with_campaign(verification, context)
    before = verification.before
    if when := stored.time_of(before):
        note = f"the baseline's run is that of {when}, as nothing that it used has changed; --fresh runs it again"
        verification = replace(verification, notes=(*verification.notes, note), cached=True)
    if before.environment and before.environment.replaced and base and not _is_requirement(base):
        environment = replace(before.environment, source=f"checkout at {base}")
        verification = replace(verification, before=replace(before, environment=environment))
    return verification


def _compare(baseline: Experiment, candidate: Experiment, stored: Baseline, context: Context) -> Verification:
    bug, before = establish(lambda bug: stored.run(replace(baseline, bug=bug)), against_luck(baseline.bug))
    confirmed = confirming(bug, [before])
    after = _run_beside(before, replace(candidate, bug=replace(confirmed or bug, until_match=True)), context)
    if before.python and after.python and _minor(before) != _minor(after):
        # The candidate needs another Python, which must not get the credit.
        moved = replace(baseline.with_overrides(python=_minor(after)), own_code=baseline.own_code, bug=bug)
        again = _run_beside(after, moved, context)
        before = again if again.environment else before
    if before.verdict != Verdict.REPRODUCED:
        before, after = without_a_failing_side(before), without_a_failing_side(after)
    changed = _changed(before, after)
    answer, reason = _answer(before, after, changed)
    notes: tuple[str, ...] = ()
    if answer and confirmed is None:
        answer, reason = None, TOO_RARE
    elif answer and confirmed != bug:
        notes = (f"the bug is flaky, so the candidate ran {len(after.repeats)} times, for luck to be below 1%",)
    return Verification(answer, reason, before, after, changed, notes, learned=bug.learned)


def _with_campaign(verification: Verification, context: Context) -> Verification:
    check = check_campaign(verification.before, verification.after, context)
    return replace(
        verification,
        answer=check.answer,
        reason=check.reason or verification.reason,
        notes=verification.notes + check.notes,
        findings=check.findings,
    )


@contextlib.contextmanager
def _sides(given: Experiment, base: str | None, context: Context) -> Iterator[tuple[Experiment, Experiment]]:
    """The baseline and the candidate. They differ in the fix alone."""
    own, typed = given.own_code, given.overrides.requirements
    has_code = bool(own.checkout or own.patch)
    # Without an application's tree a stand-in would run, and that is no baseline.
    no_code = {"patch": None} if own.application else {"checkout": None, "patch": None, "build_command": None}
    if base is None:
        baseline = {"patch": None} if own.checkout and own.patch else no_code if has_code else {"requirements": ()}
        yield given.with_overrides(**baseline), given
    elif _is_requirement(base) or not own.checkout:
        (pinned,) = read_requirements(
            (f"{own.package}=={base}" if own.package and re.match(r"\d", base) else base,), "--base"
        )
        if not _is_requirement(pinned):
            raise UsageError(f"--base: {base!r} names no version; write name==1.2.3, or add --checkout for a revision")
        # Where --with replaces the base's package, the other --with are what the repro needs on both sides.
        shared = typed if has_code or name_of(pinned) in map(name_of, given.added) else ()
        candidate = (*typed, pinned) if has_code else (pinned, *typed)
        yield (
            given.with_overrides(**no_code, requirements=(*shared, pinned)),
            given.with_overrides(requirements=candidate),
        )
    else:
        checkout = own.checkout.resolve()
        commit = git.commit_of(checkout, base, "--base")
        with scratch_folder(context.cache) as folder:
            old = given.with_overrides(checkout=git.clone(checkout, folder / checkout.name), patch=None)
            git.check_out(folder / checkout.name, commit.sha, checkout)
            yield replace(old, own_code=replace(old.own_code, work_tree=checkout)), given


def _last_commit(checkout: Path) -> str:
    """The baseline for a fix that is not committed yet."""
    if (checkout / ".git").exists() and git.git(checkout, "status", "--porcelain", "--untracked-files=no"):
        return "HEAD"
    raise UsageError("--checkout: the repro's stand-in is no baseline for a real tree; add --base REV, or --patch")


def _is_requirement(base: str) -> bool:
    return re.search(r"[=<>]|\.whl$", base) is not None


def _run_beside(other: RunResult, side: Experiment, context: Context) -> RunResult:
    """Run with the other side's Python and versions, wherever this side's requirements allow them."""
    if other.environment is None:
        return run_experiment(side, context)
    own = {name_of(each) for each in side.added if each not in other.experiment.added}
    pins = {name: public(version) for name, version in other.packages.items() if name not in own}
    spec = replace(side.spec, pins=tuple(pins.items()), pins_give_way=True)
    pythons = [spec.python] if side.overrides.python else [python_range(_minor(other)), ""]
    results = []
    for python in pythons:
        results.append(run_experiment(replace(side, spec=replace(spec, python=python)), context))
        if results[-1].environment:
            return results[-1]
    return results[0]


def _minor(result: RunResult) -> str:
    return minor_of(result.python or "")


def _changed(before: RunResult, after: RunResult) -> tuple[str, ...]:
    if before.environment is None or after.environment is None:
        return ()
    names = {*differences(before.packages, after.packages), before.environment.replaced, after.environment.replaced}
    # A wheel of the user's may have the release's version, and other code.
    wheels = set(filter(url_of, before.experiment.added)) ^ set(filter(url_of, after.experiment.added))
    return tuple(sorted(filter(None, names | set(map(name_of, wheels)))))


def _answer(before: RunResult, after: RunResult, changed: tuple[str, ...]) -> tuple[bool | None, str]:
    if before.verdict != Verdict.REPRODUCED:
        return None, f"the baseline does not reproduce the bug: it is {before.verdict}, as {before.reason}"
    if after.verdict == Verdict.REPRODUCED:
        return False, "the bug is still there with the candidate"
    if after.verdict == Verdict.DIFFERENT:
        return None if after.judgement.lacked else False, f"with the candidate, {after.reason}"
    if after.verdict == Verdict.UNTESTABLE:
        return None, f"the candidate could not be judged: {after.reason}"
    if test := _test_that_did_not_run_again(before, after):
        return None, f"{test} ran on the baseline, but did not really run with the candidate"
    if _minor(before) != _minor(after):
        return None, f"no Python runs both sides, so the change from {_minor(before)} to {_minor(after)} may be the fix"
    if not changed:
        return None, "both sides have the same packages, so the bug comes and goes by itself; use --repeat"
    if after.observation.is_unconfirmed:
        old, new = before.observation.shown, after.observation.shown
        change = f"the output changed from {old!r} to {new!r}, but nothing says that the new one is right"
        return None, f"{change}; if it is, add --instead {shlex.quote(new)}"
    return True, "reproduced without the candidate, and absent with it"


def _test_that_did_not_run_again(before: RunResult, after: RunResult) -> str | None:
    """What showed the bug, and the controls that vouched for it, must really run again."""
    for outcome in (outcome for seen in before.observations for outcome in seen.outcomes):
        showed_the_bug = any(first_match(before.signatures, failure) for failure in outcome.failures)
        vouched = not outcome.bug and outcome.status == "passed"
        if outcome.test == IMPORT or not (showed_the_bug or vouched):
            continue
        for seen in after.observations:
            again = next((other for other in seen.outcomes if other.test == outcome.test), None)
            if again is None or again.status != "passed" or again.shape_only > outcome.shape_only:
                return outcome.test
    return None
