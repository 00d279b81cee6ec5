"""Does this fix work? Reproduced without the candidate, and absent with it."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.checkout import git
from reproof.environments.cache.copies import scratch_folder
from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.commands.fuzz.results import Finding
from reproof.repro.overrides import Overrides
from reproof.search.probe import differences
from reproof.progress import Progress, quiet
from reproof.repro.values import Repro
from reproof.repro.requirements import name_of, public
from reproof.execution.result import RunResult
from reproof.verdict.judge import Verdict, matching
from reproof.execution.observing import IMPORT
from reproof.repro.experiment import plan, read_requirements
from reproof.execution.running import run_with
from reproof.repro.targets import Target, load
from reproof.commands.verify.campaign_check import try_campaign


@dataclass(frozen=True)
class Verification:
    answer: bool | None  # None for "cannot tell"
    reason: str
    before: RunResult
    after: RunResult
    changed: tuple[str, ...]
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # of the repro's campaign, on the candidate

    @property
    def verified(self) -> bool:
        return self.answer is True


def verify(target: Target, overrides: Overrides, base: str | None = None, progress: Progress = quiet) -> Verification:
    """`overrides` holds the candidate. `base` is a requirement, or a revision of the checkout."""
    repro, context = load(target), Context.default(progress)
    if not (overrides.requirements or overrides.checkout or overrides.patch):
        raise UsageError("verify: there is no candidate; give the fix with --with, --checkout or --patch")
    if not overrides.signatures_of(repro):
        raise UsageError(f"{repro.path}: signature: there is none to tell the bug by; `reproof run` offers one")
    if overrides.checkout and overrides.application_of(repro) and not (base or overrides.patch):
        base = _last_commit(Path(overrides.checkout).expanduser())
    with _sides(repro, overrides, base, context) as (baseline, candidate):
        before = run_with(repro, baseline, context)
        after = _run_beside(before, candidate, context)
        if before.python and after.python and _minor(before) != _minor(after):
            # The candidate needs another Python, which must not get the credit.
            moved = _run_beside(after, replace(baseline, python=_minor(after)), context)
            before = moved if moved.environment else before
        changed = _changed(before, after)
        answer, reason = _answer(before, after, changed)
        notes, findings = _doubts(before, after), tuple[Finding, ...]()
        if answer and repro.outline.has_campaign:
            trial = try_campaign(before, after, context)
            answer, reason, notes, findings = trial.answer, trial.reason or reason, notes + trial.notes, trial.findings
    if before.environment and before.environment.replaced and base and not _is_requirement(base):
        before = replace(before, environment=replace(before.environment, source=f"checkout at {base}"))
    return Verification(answer, reason, before, after, changed, notes, findings)


@contextlib.contextmanager
def _sides(
    repro: Repro, overrides: Overrides, base: str | None, context: Context
) -> Iterator[tuple[Overrides, Overrides]]:
    """The baseline's overrides and the candidate's. They differ in the fix alone."""
    own_code = bool(overrides.checkout or overrides.patch)
    without_code = replace(overrides, checkout=None, patch=None, build_command=None)
    if overrides.application_of(repro):  # without its tree a stand-in would run, and that is no baseline
        without_code = replace(overrides, patch=None)
    if base is None:
        if overrides.checkout and overrides.patch:
            yield replace(overrides, patch=None), overrides
        else:
            yield without_code if own_code else replace(overrides, requirements=()), overrides
    elif _is_requirement(base) or not overrides.checkout:
        package = overrides.package_of(repro)
        (pinned,) = read_requirements((f"{package}=={base}" if package and re.match(r"\d", base) else base,), "--base")
        if not _is_requirement(pinned):
            raise UsageError(f"--base: {base!r} names no version; write name==1.2.3, or add --checkout for a revision")
        # Where --with replaces the base's package, the other --with are what the repro needs on both sides.
        shared = own_code or name_of(pinned) in map(name_of, read_requirements(overrides.requirements))
        baseline = replace(without_code, requirements=(*(overrides.requirements if shared else ()), pinned))
        candidate = (*overrides.requirements, pinned) if own_code else (pinned, *overrides.requirements)
        yield baseline, replace(overrides, requirements=candidate)
    else:
        checkout = Path(overrides.checkout).expanduser().resolve()
        commit = git.commit_of(checkout, base, "--base")
        with scratch_folder(context.cache) as folder:
            tree = git.clone(checkout, folder / checkout.name)
            git.check_out(folder / checkout.name, commit.sha, checkout)
            yield replace(overrides, checkout=tree, patch=None), overrides


def _last_commit(checkout: Path) -> str:
    """The baseline for a fix that is not committed yet."""
    if (checkout / ".git").exists() and git.git(checkout, "status", "--porcelain", "--untracked-files=no"):
        return "HEAD"
    raise UsageError("--checkout: the repro's stand-in is no baseline for a real tree; add --base REV, or --patch")


def _is_requirement(base: str) -> bool:
    return re.search(r"[=<>]|\.whl$", base) is not None


def _run_beside(other: RunResult, overrides: Overrides, context: Context) -> RunResult:
    """Run with the other side's Python and versions, wherever this side's requirements allow them."""
    repro = other.repro
    spec = plan(repro, overrides)[0]
    if other.environment is None:
        return run_with(repro, overrides, context, spec)
    theirs = read_requirements(other.overrides.requirements)
    own = {name_of(each) for each in read_requirements(overrides.requirements) if each not in theirs}
    pins = {name: public(version) for name, version in other.packages.items() if name not in own}
    spec = replace(spec, pins=tuple(pins.items()), pins_give_way=True)
    same = overrides.python is None and replace(spec, python=f"=={_minor(other)}.*")
    result = run_with(repro, overrides, context, same or spec)
    if result.environment or not same:
        return result
    elsewhere = run_with(repro, overrides, context, replace(spec, python=""))
    return elsewhere if elsewhere.environment else result


def _minor(result: RunResult) -> str:
    return ".".join((result.python or "").split(".")[:2])


def _changed(before: RunResult, after: RunResult) -> tuple[str, ...]:
    if before.environment is None or after.environment is None:
        return ()
    names = {*differences(before.packages, after.packages), before.environment.replaced, after.environment.replaced}
    # A wheel of the user's may have the release's version, and other code.
    wheels = [
        {each for each in read_requirements(side.overrides.requirements) if "@" in each} for side in (before, after)
    ]
    names |= set(map(name_of, wheels[0] ^ wheels[1]))
    return tuple(sorted(filter(None, names)))


def _answer(before: RunResult, after: RunResult, changed: tuple[str, ...]) -> tuple[bool | None, str]:
    if before.verdict != Verdict.REPRODUCED:
        return None, f"the baseline does not reproduce the bug: it is {before.verdict}, as {before.reason}"
    if after.verdict == Verdict.REPRODUCED:
        return False, "the bug is still there with the candidate"
    if after.verdict == Verdict.DIFFERENT:
        return False, f"with the candidate, {after.reason}"
    if after.verdict == Verdict.UNTESTABLE:
        return None, f"the candidate could not be judged: {after.reason}"
    # What showed the bug, and the controls that vouched for it, must really run again.
    for outcome in (outcome for observation in before.observations for outcome in observation.outcomes):
        showed = any(matching(failure, before.signatures) for failure in outcome.failures)
        if (showed and outcome.test != IMPORT) or (not outcome.bug and outcome.status == "passed"):
            for observation in after.observations:
                again = next((each for each in observation.outcomes if each.test == outcome.test), None)
                if again is None or again.status != "passed" or again.shape_only > outcome.shape_only:
                    return None, f"{outcome.test} ran on the baseline, but did not really run with the candidate"
    if _minor(before) != _minor(after):
        return None, f"no Python runs both sides, so the change from {_minor(before)} to {_minor(after)} may be the fix"
    if not changed:
        return None, "both sides have the same packages, so the bug comes and goes by itself; use --repeat"
    return True, "reproduced without the candidate, and absent with it"


def _doubts(before: RunResult, after: RunResult) -> tuple[str, ...]:
    rate = before.repeats.count(Verdict.REPRODUCED) / (len(before.repeats) or 1)
    luck = (1 - rate) ** len(after.repeats)
    if after.verdict == Verdict.ABSENT and rate and luck > 0.01:
        return (f"the bug is flaky: an unfixed candidate would pass {luck:.0%} of the time; raise --repeat",)
    return ()
