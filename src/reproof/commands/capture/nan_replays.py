"""For `capture --nan`: a replay fails as the run did if `nan` finds a bug in it that the replayed code has made."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from reproof.commands.capture.command import RecordedFailure, chosen_failure
from reproof.commands.capture.likeness import Likeness
from reproof.commands.capture.material import Material
from reproof.commands.capture.plan import Origin, Part, Script
from reproof.commands.capture.replaying import Ending, Replay, Replayer
from reproof.environments.context import Context
from reproof.errors import Untestable
from reproof.execution.result import RunResult
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Failure, Raised
from reproof.protocol.obstacles import Obstacle
from reproof.protocol.sightings import NanSource
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment

SIGNATURE = Signature(nan=True)
_RECORDED = Signature(raises="reproof.NaN")  # the class in `guest/nan/capturing.py`


def chosen_nan(folder: Path, status: int) -> RecordedFailure:
    try:
        return chosen_failure(folder, status, _RECORDED)
    except Untestable:
        if not (folder / "started").exists():
            raise
        reason = "no NaN or infinity reached a loss, a weight or the output of the command"
        raise Untestable(reason, Obstacle.NO_EXCEPTION) from None


def is_a_nan(failure: RecordedFailure) -> bool:
    return _RECORDED.matches(failure.raised)


class _NanLikeness(Likeness):
    def is_same(self, raised: Raised, script: Script) -> bool:
        return False

    def signature(self, raised: Raised | None, script: Script) -> Signature:
        return SIGNATURE


class NanReplayer(Replayer):
    """The real run was not traced. So smaller scripts must keep the first origin that a replay shows."""

    def __init__(
        self, material: Material, environment: Environment, repro: Path, timeout: float, context: Context
    ) -> None:
        super().__init__(material, environment, repro, timeout, context)
        self.likeness = _NanLikeness(material.recording, self._folder, repro)
        self._origin: tuple[object, ...] | None = None
        self._finding = ""  # of the last replay that failed so

    @property
    def note(self) -> str:
        return f"in the repro, {self._finding}. The real run was not traced, so check that this is its cause"

    @contextlib.contextmanager
    def forking(self, modules: Iterable[str], uses_a_gpu: bool) -> Iterator[None]:
        with super().forking(modules, uses_a_gpu):
            yield
        self._origin = None  # a new process also traces inside the modules that the forks had imported

    def _experiment_of(self, text: str) -> Experiment:
        experiment = super()._experiment_of(text)
        return replace(experiment, bug=replace(experiment.bug, signatures=(SIGNATURE,)))

    def _replay_of(self, script: Script, result: RunResult) -> Replay:
        failure = result.judgement.failure
        if failure is None or failure.sighting is None:
            return super()._replay_of(script, result)
        origin = failure.sighting.origin
        if origin is None or (origin.source is not NanSource.MADE and not self._comes_from_data(failure, script)):
            return Replay(script, Ending.PASSED)
        identity = origin.source, origin.op, origin.is_backward
        self._origin = self._origin or identity
        if identity != self._origin:
            return Replay(script, Ending.OTHER)
        self._finding = str(failure)
        return Replay(script, Ending.SAME, origin=Origin(Part.FAILING_CALL))

    def _comes_from_data(self, failure: Failure, script: Script) -> bool:
        """A script that sets its own loss or a weight to NaN shows nothing. One that gives a model a gap does."""
        lines = [frame.line for frame in failure.stack if frame.path == self._repro.as_posix()]
        origin = script.origins[lines[0] - 1] if lines and lines[0] <= len(script.origins) else None
        if origin and origin.part is Part.EARLIER_CALL:
            return False
        variables = self._material.recording.variables
        made = [origin.subject for origin in script.origins if origin and origin.part is Part.VARIABLE]
        is_an_outer_call = any(
            frame.path in self._material.recording.user_modules
            for frame in self._material.recording.frames[script.plan.call.depth :]
        )
        return is_an_outer_call or any(variables[key].is_derived and way == 0 for key, way in made)
