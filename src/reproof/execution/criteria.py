"""What a run is held against."""

import os

from reproof.execution.launch import Launch
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.values import HOST
from reproof.verdict.judge import Criteria
from reproof.verdict.missing_inputs import hidden_variables


def criteria_for(environment: Environment, experiment: Experiment, launch: Launch) -> Criteria:
    wanted, here = experiment.overrides.platform or experiment.setup.platform, experiment.platform
    mismatch = f"it passes on {here}, but the header's platform is {wanted}; --platform {HOST} accepts that"
    return Criteria(
        experiment.bug.signatures,
        experiment.bug.evidence,
        needs_cuda=experiment.overrides.device == "cuda",
        needs_checkout=environment.tree is not None,
        wrong_platform=None if wanted in (None, here) else mismatch,
        source=experiment.repro.source,
        variables=frozenset({*launch.variables, "HOME", "TMPDIR", "PYTHONHASHSEED", "REPROOF_SEED"}),
    )


def notes_on(criteria: Criteria, through: str | None) -> list[str]:
    hidden = hidden_variables(criteria.source, os.environ, criteria.variables)
    notes = [f"the repro looks up {name}, which a run gets only with --pass-env {name}" for name in hidden]
    return [f"Windows builds ran under {through}, not on Windows itself"] * bool(through) + notes
