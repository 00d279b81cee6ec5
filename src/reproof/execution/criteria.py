"""What a run is held against."""

import os

from reproof.errors import Untestable
from reproof.execution.launch import Launch
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.values import HOST
from reproof.verdict.judge import Criteria
from reproof.verdict.missing_inputs import hidden_variables


def criteria_for(environment: Environment, experiment: Experiment, launch: Launch) -> Criteria:
    unproven = _unproven(experiment)
    return Criteria(
        experiment.bug.signatures,
        experiment.bug.evidence,
        needs_cuda=experiment.overrides.device == "cuda",
        needs_checkout=environment.tree is not None,
        wrong_platform=_wrong_platform(experiment),
        source=experiment.repro.source,
        variables=frozenset({*launch.variables, "HOME", "TMPDIR", "PYTHONHASHSEED", "REPROOF_SEED"}),
        unproven=str(unproven) if unproven else None,
        unproven_cause=unproven.cause if unproven else Obstacle.NEVER_FAILED,
        is_draft=experiment.repro.draft,
        is_own_test=experiment.repro.test is not None,
        ignored_modules=frozenset(launch.job.target.suite.ignored_modules if launch.job.target.suite else ()),
        added_lines=experiment.repro.outline.added_lines,
        stores_must_run=not _asks_about_other_data(experiment),
    )


def _asks_about_other_data(experiment: Experiment) -> bool:
    """The user asks whether a NaN shows with arguments of their choice, which may leave an odd input out."""
    signatures = experiment.bug.signatures
    is_about_nan = bool(signatures) and all(signature.nan for signature in signatures)
    return is_about_nan and bool(experiment.overrides.arguments)


def notes_on(criteria: Criteria, through: str | None) -> list[str]:
    """`through` is what stood in for the platform's system."""
    notes = [f"Windows builds ran under {through}, not on Windows itself"] if through else []
    for name in hidden_variables(criteria.source, os.environ, criteria.variables):
        notes.append(f"the repro looks up {name}, which a run gets only with --pass-env {name}")
    return notes


def _wrong_platform(experiment: Experiment) -> str | None:
    wanted = experiment.overrides.platform or experiment.setup.platform
    if wanted in (None, experiment.platform):
        return None
    return f"it passes on {experiment.platform}, but the header's platform is {wanted}; --platform {HOST} accepts that"


def _unproven(experiment: Experiment) -> Untestable | None:
    """Why a pass says nothing unless the user names a failing side."""
    repro, here = experiment.repro, experiment.platform
    if repro.draft and not experiment.bug.signatures:
        reason = "it passed, but it is a draft with no signature; add one, or an assert and delete `draft = true`"
        return Untestable(reason, Obstacle.NO_SIGNATURE)
    if repro.reported_on not in (None, here) and not experiment.overrides.platform:
        advice = f"--platform {here} accepts that"
        if repro.reported_on == "windows":
            advice = f"try --platform windows, or {advice}"
        reason = f"it passes on {here}, but was reported on {repro.reported_on}; {advice}"
        return Untestable(reason, Obstacle.WRONG_PLATFORM)
    return None
