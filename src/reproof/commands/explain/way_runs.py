"""The runs that `explain` makes of one environment: each once, and two at a time where that is safe."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from reproof.environments.context import Context
from reproof.errors import Untestable
from reproof.execution.comparing import FurtherRuns
from reproof.execution.criteria import criteria_for
from reproof.execution.launch import Mode, launch_for
from reproof.execution.repeats import may_share_the_machine
from reproof.execution.running import further_runs_for
from reproof.guest.kinds.kind import Runs
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Frame
from reproof.protocol.job import Extras
from reproof.protocol.measures import Measures
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.verdict.caught import with_caught_failures
from reproof.verdict.concluding import concluded
from reproof.verdict.judge import Judgement, judge
from reproof.verdict.observation import Observation


@dataclass
class _OneRun:
    """The `Runs` of a run that is not repeated."""

    own: Measures
    chosen_reference: Measures | None
    further: FurtherRuns
    is_pinned: bool = False
    failed_at: tuple[Frame, ...] = ()
    shown_when_failing: str = ""

    def again(self) -> Measures:
        return self.own

    def reference(self, release: str, skewed: bool = False) -> Measures:
        if self.chosen_reference and not skewed:
            return self.chosen_reference
        return self.further.reference(release, skewed)

    def timed(self, release: str | None = None) -> float:
        return self.further.timed(release)


class WayRuns(contextlib.ExitStack):
    """A run is known by its `Extras`."""

    def __init__(
        self, environment: Environment, experiment: Experiment, context: Context, signature: Signature
    ) -> None:
        super().__init__()
        self._environment = environment
        self._experiment = experiment
        self._context = context
        self._signature = signature
        launch = launch_for(environment, experiment, context)
        launch.platform.prepare(context)
        self._criteria = criteria_for(environment, experiment, launch)
        self._may_share = may_share_the_machine(experiment, launch, Mode())
        self._seen: dict[Extras, Observation] = {}
        self._further = self._further_runs(context)
        self._all_further = [self._further]
        self.callback(self._seen.clear)

    @property
    def count(self) -> int:
        return sum(runs.count for runs in self._all_further)

    def prepare(self, one: Extras, other: Extras) -> None:
        """Makes two runs that will be needed. One that may have been disturbed by the other is made again later."""
        if not self._may_share:
            return
        self._announce(one)
        called_off = threading.Event()
        beside = self._further_runs(replace(self._context, cancelled=called_off))
        self._all_further.append(beside)
        with ThreadPoolExecutor(1) as thread:
            try:
                other_run = thread.submit(beside.observed, other)
                observations = {one: self._further.observed(one), other: other_run.result()}
            finally:
                called_off.set()
        self._seen |= {extras: seen for extras, seen in observations.items() if not seen.failures}
        if other in self._seen and not other.layer_calls and self.have_passed(other):
            self.let_stand_for(other, other)

    def measures(self, extras: Extras) -> Measures:
        """Raises `Untestable` where that run did not pass."""
        return self._further.measured(self._observation(extras), extras)

    def have_passed(self, extras: Extras) -> bool:
        try:
            self.measures(extras)
        except Untestable:
            return False
        return True

    def notes(self, extras: Extras) -> tuple[str, ...]:
        return self._observation(extras).notes

    def let_stand_for(self, wanted: Extras, made: Extras) -> None:
        """When the judge asks for a further run, it gets one that has been made already."""
        self._further.take(wanted, self.measures(made))

    def judgement(self) -> Judgement:
        """Of the plain run, as `reproof run` judges it where no failing side is known."""
        signatures = self._criteria.signatures
        seen = with_caught_failures(self._observation(Extras()), signatures, None)
        if not judge(seen, self._criteria).failure:
            seen = concluded(seen, signatures, self._further)
            in_a_way = (other.calls for extras, other in self._seen.items() if extras.way)
            seen = replace(seen, calls_in_a_way=sum(in_a_way, seen.calls_in_a_way))
        return judge(seen, self._criteria)

    def beside(self, extras: Extras, reference: Extras | None = None) -> Runs:
        """For a comparison of that one run with the reference, or with this run of the reference."""
        return _OneRun(self.measures(extras), reference and self.measures(reference), self._further)

    def differs(self, extras: Extras, reference: Extras) -> bool:
        signature = self._signature._replace(same_as=None)
        return bool(signature.kind.conclude(signature, self.beside(extras, reference)).bug)

    def _observation(self, extras: Extras) -> Observation:
        if extras not in self._seen:
            self._announce(extras)
            self._seen[extras] = self._further.observed(extras)
        return self._seen[extras]

    def _further_runs(self, context: Context) -> FurtherRuns:
        return self.enter_context(further_runs_for(self._environment, self._experiment, context, Mode()))

    def _announce(self, extras: Extras) -> None:
        how = f" with the backend {extras.backend}" if extras.backend else ""
        self._context.progress(f"running {self._experiment.repro.name}{how}")
