"""A pass is compared with a failure. For a plain run, the failing side is what the header pins."""

import re
import sys
import time
from dataclasses import dataclass, replace
from pathlib import PurePath

from reproof.environments.context import Context
from reproof.errors import ReproofError
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import judged_again, run_experiment
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import Evidence, KnownBug
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.requirements import name_of, normalise, public, version_of
from reproof.search import seen_in
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import TOO_RARE, confirming, establish

NONE_SEEN = "no failing side was seen, so this says only that each line which uses the package ran and did not fail"
_NONE_SEEN_OF_A_TEST = "no failing side was seen, so this says only that the test ran and passed"
_TOOLS = {"pytest", "hypothesis", "reproof"}
_LIMITED = re.compile(r"[^;@]*(<|==|~=)")


@dataclass(frozen=True)
class FailingSide:
    """With no `evidence` and no `lack`, nothing is said to have the bug, and a pass is judged by what ran."""

    evidence: Evidence | None = None
    lack: str | None = None  # why no pass can count
    run: RunResult | None = None
    note: str = NONE_SEEN


def run_and_compare(experiment: Experiment, context: Context, mode: Mode = Mode()) -> RunResult:
    """Run the experiment. If its bug tests pass, hold that against the failing side."""
    result = run_experiment(experiment, context, mode)
    if result.may_be_no_bug:
        evidence = _failing_side_for(result, context).evidence
        if evidence and evidence.expected_errors:
            return _run_again(experiment, replace(experiment.bug, evidence=evidence), context, mode)
    if not result.has_passed or result.criteria.unproven:
        return result
    started = time.monotonic()
    side = _failing_side_for(result, context)
    result = _held_against(side, result, context, mode)
    if result.log:
        with result.log.open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(f"[reproof: held against the failing side, {result.verdict}: {result.reason}]", file=log)
    notes = (*result.notes, side.note) if result.verdict == Verdict.ABSENT else result.notes
    return replace(result, notes=notes, seconds=result.seconds + time.monotonic() - started)


def failing_side(experiment: Experiment, context: Context) -> FailingSide:
    """Run what the header pins, unless that run is stored. The lock's record stands in where it cannot run."""
    if not _blamed(experiment):
        return _from_the_record(experiment)
    sides = [_pinned_side(experiment, env) for env in dict.fromkeys([experiment.overrides.env, None])]
    return _first_that_fails(experiment, sides, context)


def without_a_failing_side(result: RunResult) -> RunResult:
    """For a run in a comparison whose failing side does not fail."""
    if not result.has_passed:
        return result
    lack = f"it passes, and the bug was not seen on the side that is to have it; {_what_may_differ(result)}"
    return judged_again(result, replace(result.criteria, evidence=None, unproven=result.criteria.unproven or lack))


def _failing_side_for(result: RunResult, context: Context) -> FailingSide:
    side = _side_of_the_pins(result, context)
    if side.evidence or not result.repro.seen_in:
        return side
    changed = ", ".join(seen_in.changed_files(result.repro))
    if side.lack and not changed:
        return side
    if old_side := _side_of_the_old_code(result, context):
        return old_side
    evidence = seen_in.last_call_of(result) if changed else None
    if evidence is None:
        return side
    return FailingSide(evidence, note=f"the call that failed before {changed} changed gave its result here")


def _side_of_the_old_code(result: RunResult, context: Context) -> FailingSide | None:
    """For a bug in the project's own files. None where the code in which it was seen cannot be judged any more."""
    experiment = result.experiment
    if experiment.overrides.interpreter or not _is_said_to_fail(experiment):
        return None
    texts = seen_in.old_texts(experiment.repro)
    if texts is None or (texts and experiment.overrides.allow_write):  # the old bug must not reach real files
        return None
    old = replace(_pinned_side(experiment, experiment.overrides.env), edits=texts)
    try:
        run = result if _is_the_same_run(old, experiment) else _run_pinned(old, context)
    except ReproofError:
        return None
    if run.evidence:
        return FailingSide(run.evidence, run=run, note="the call that fails with the old code gave its result here")
    if not run.has_passed:  # old texts may no longer fit the rest of the project
        return None if texts else FailingSide(lack=_does_not_fail(run, "the code of `seen-in`"))
    advice = f"if the fix is in another file, use `reproof verify`; if not, {_what_may_differ(run)}"
    return FailingSide(lack=f"it passes with the files of `seen-in` as they were; {advice}")


def _side_of_the_pins(result: RunResult, context: Context) -> FailingSide:
    experiment = result.experiment
    is_open = _is_said_to_fail(experiment)
    # A saved file brings in the package without any import.
    blamed = _blamed(experiment, None if experiment.before else _imports_of(result))
    if experiment.overrides.interpreter:
        if is_open and blamed and _has_the_blamed_releases(result, blamed):
            return FailingSide(lack=_passes_where_blamed(result, blamed))
        return _from_the_record(experiment)
    if not blamed or (experiment.bug.recorded and not is_open):
        return _from_the_record(experiment)
    sides = [_pinned_side(experiment, env) for env in dict.fromkeys([experiment.overrides.env, None])]
    others = [side for side in sides if not _is_the_same_run(side, experiment)]
    if others:
        return _first_that_fails(experiment, others, context)
    return FailingSide(lack=_passes_where_blamed(result, blamed)) if is_open else FailingSide()


def _first_that_fails(experiment: Experiment, sides: list[Experiment], context: Context) -> FailingSide:
    lack, could_run = None, False
    for side in sides:
        blamed = ", ".join(_blamed(side))
        try:
            run = _run_pinned(side, context)
        except ReproofError as error:
            lack = lack or f"it passes, but {blamed}, which the header blames, could not be run to compare: {error}"
            continue
        if run.evidence:
            return FailingSide(run.evidence, run=run, note=f"the call that fails with {blamed} gave its result here")
        could_run = could_run or run.has_passed or run.verdict == Verdict.DIFFERENT
        lack = lack or _does_not_fail(run, blamed)
    if not _is_said_to_fail(experiment) or (experiment.bug.recorded and not could_run):
        return _from_the_record(experiment)
    return FailingSide(lack=lack)


def _run_pinned(side: Experiment, context: Context) -> RunResult:
    from reproof.search.baseline import Baseline  # a run that reproduces does without it

    baseline = Baseline(context, fresh=False)
    return establish(lambda bug: baseline.run(replace(side, bug=bug)), side.bug)[1]


def _held_against(side: FailingSide, result: RunResult, context: Context, mode: Mode) -> RunResult:
    if side.evidence is None:
        return judged_again(result, replace(result.criteria, unproven=side.lack))
    experiment = result.experiment
    bug = confirming(replace(experiment.bug, evidence=side.evidence), filter(None, [side.run]))
    if bug is None:
        return judged_again(result, replace(result.criteria, unproven=TOO_RARE, unproven_cause=Obstacle.FLAKY))
    # A flaky bug needs more passes, and a wrong text is looked for in the line that printed it.
    must_run_again = bug.repeats > experiment.bug.repeats or bool(side.evidence.failed_at)
    if must_run_again:
        return _run_again(experiment, bug, context, mode)
    return judged_again(result, replace(result.criteria, evidence=side.evidence))


def _run_again(experiment: Experiment, bug: KnownBug, context: Context, mode: Mode) -> RunResult:
    """The user has had the first run's output, files and debugger."""
    return run_experiment(replace(experiment, bug=bug), context, Mode(pytest=mode.pytest))


def _from_the_record(experiment: Experiment) -> FailingSide:
    if experiment.bug.recorded is None:
        return FailingSide(note=_NONE_SEEN_OF_A_TEST if experiment.repro.test else NONE_SEEN)
    return FailingSide(experiment.bug.recorded, note="the failing call that the lock records gave its result here")


def _is_said_to_fail(experiment: Experiment) -> bool:
    """A script may pin its packages without any word of a bug, and a fixed bug's pins may be meant to pass."""
    repro = experiment.repro
    speaks_of_a_bug = experiment.bug.signatures or experiment.setup.package or repro.issue or repro.draft
    return bool(speaks_of_a_bug) and repro.expect == "reproduced"


def _blamed(experiment: Experiment, imported: set[str] | None = None) -> list[str]:
    """The header's requirements that hold back a package which may have the bug."""
    if experiment.repro.test:  # a project's limits blame no release
        return []
    setup = experiment.setup
    locked = dict(_pinned_side(experiment, experiment.overrides.env).spec.pins.versions) if setup.dependencies else {}
    limited = []
    for requirement in setup.dependencies:
        name = name_of(requirement)
        if _LIMITED.match(requirement) or setup.exclude_newer:
            limited.append(requirement)
        elif name in locked:
            limited.append(f"{name}=={locked[name]}")
    of_the_package = [requirement for requirement in limited if name_of(requirement) == setup.package]
    uses_no_package = imported is not None and imported <= _TOOLS  # the bug is then in the user's own code
    return of_the_package or ([] if uses_no_package else limited)


def _imports_of(result: RunResult) -> set[str]:
    """What the user's files import, besides each other and the standard library."""
    files = result.observation.calls.files
    own = {PurePath(file.path).stem for file in files} | {"repro"}  # as a finding names its repro
    modules = {module for file in files for module in file.imports} - own - sys.stdlib_module_names
    return set(map(normalise, modules))


def _pinned_side(experiment: Experiment, env: str | None) -> Experiment:
    """The same repro, with the same arguments and limits, in the environment that its header describes."""
    overrides = experiment.overrides
    of_the_header = set(map(name_of, experiment.repro.setup(env).dependencies))
    # An unpinned requirement that the header lacks is what the repro needs on both sides.
    needed = [added for added in experiment.added if name_of(added) not in of_the_header and not version_of(added)]
    pinned = replace(
        overrides,
        env=env,
        requirements=tuple(needed),
        requirement_files=(),
        python=None,
        deps=None,
        refresh=False,
        interpreter=None,
        checkout=None,
        patch=None,
        build_command=None,
        platform=None if experiment.repro.setup(env).platform else overrides.platform,
    )
    return replace(resolve(experiment.repro, pinned), folder=experiment.folder)


def _is_the_same_run(side: Experiment, experiment: Experiment) -> bool:
    has_the_same_code = side.own_code == experiment.own_code and side.edits == experiment.edits
    return has_the_same_code and side.spec == experiment.spec and side.setup == experiment.setup


def _has_the_blamed_releases(result: RunResult, blamed: list[str]) -> bool:
    versions = {name: public(version) for name, version in result.packages.items()}
    return all(version_of(pin) and versions.get(name_of(pin)) == public(version_of(pin) or "") for pin in blamed)


def _passes_where_blamed(result: RunResult, blamed: list[str]) -> str:
    return f"it passes with {', '.join(blamed)}, which the header blames; {_what_may_differ(result)}"


def _does_not_fail(run: RunResult, blamed: str) -> str:
    if run.has_passed:
        return f"it passes, but so does {blamed}, which the header blames; {_what_may_differ(run)}"
    cause = run.judgement.failure or run.reason
    return f"it passes, but {blamed}, which the header blames, is {run.verdict} here: {cause}"


def _what_may_differ(result: RunResult) -> str:
    variables = dict(result.experiment.setup.variables)
    setting = [
        f"the other versions (Python {result.python})",
        f"the platform ({result.platform})",
        f"the device ({result.device})",
        f"the time zone ({variables.get('TZ', 'UTC')})",
        f"the threads ({variables.get('OMP_NUM_THREADS', '1')})",
    ]
    return f"the reporter's setting may differ in {', '.join(setting)} or the data"
