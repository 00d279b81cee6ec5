"""Tells, at no cost to other runs, whether a run needs the further runs of `nan_runs.py`."""

import re

from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.repro.experiment import Experiment
from reproof.verdict.observation import Observation

_NAN = re.compile(rb"\b(?:nan|NaN)\b")
_LOSS = re.compile(r"(?i)loss|损失")


def with_nan_settled(seen: Observation, experiment: Experiment, launch: Launch, seed: int, log: Log) -> Observation:
    has_sightings = any(failure.sighting for failure in seen.failures)
    if not has_sightings and not _may_have_printed_a_nan_loss(seen, experiment, log.last_output):
        return seen
    from reproof.execution.nan_runs import NanRuns

    runs = NanRuns(launch, experiment.repro.outline, seed, log)
    return runs.settled(seen) if has_sightings else runs.with_a_nan_loss(seen)


def _may_have_printed_a_nan_loss(seen: Observation, experiment: Experiment, output: bytes) -> bool:
    """A script that may really write files is not run a second time unasked."""
    repro = experiment.repro
    if experiment.bug.signatures or seen.failures or not repro.outline.is_script or experiment.overrides.allow_write:
        return False
    return bool(_NAN.search(output) and _LOSS.search(repro.source + output.decode(errors="replace")))
