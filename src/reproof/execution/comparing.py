"""Gives a signature kind the further runs that it asks for: of this side again, and of a release or a way."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from reproof.environments.context import Context
from reproof.errors import Untestable
from reproof.execution.launch import Mode
from reproof.execution.references import experiments_for
from reproof.execution.ways import in_the_way
from reproof.protocol.events import FileUsed
from reproof.protocol.failure import Frame
from reproof.protocol.job import Extras
from reproof.protocol.measures import Measures
from reproof.protocol.obstacles import Obstacle
from reproof.protocol.ways import Sighting, WayFact, way_in
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, name_of, public, version_of
from reproof.verdict.calls import Calls
from reproof.verdict.observation import Observation

# The caller passes these two in, so that this module need not import the one that runs experiments.
Observe = Callable[[Environment, Experiment, Extras], Observation]
Provide = Callable[[Experiment, Context], contextlib.AbstractContextManager[Environment]]


@dataclass(frozen=True)
class _ReferenceRun:
    """What a command remembers of a run under a reference."""

    measures: Measures | None
    problem: str  # why there are no measures
    minute: float  # in which it began


class FurtherRuns(contextlib.ExitStack):
    """The `Runs` of `guest.kinds`. A run that does not pass raises `Untestable`."""

    def __init__(
        self,
        environment: Environment,
        experiment: Experiment,
        context: Context,
        observe: Observe,
        provide: Provide,
        extras: Extras,
        repeat: int,
    ) -> None:
        super().__init__()
        self.own = Measures()
        self.notes: list[str] = []
        self.count = 0  # of the runs in this side's environment
        self._environment = environment
        self._experiment = experiment
        self._context = context
        self._observe = observe
        self._provide = provide
        self._extras = extras
        self._repeat = repeat
        self._opened: dict[str, tuple[Environment, Experiment]] = {}  # by the reference, once it has run
        self._again: Measures | None = None
        # Runs of a way are not shared with other probes: one spec may stand for several commits or mixtures.
        self._in_a_way: dict[Extras, Measures] = {}
        self._files_used: list[frozenset[FileUsed] | None] = []
        self._calls_by_way: dict[str, Calls] = {}
        self.callback(self._let_go)

    def start(self, observation: Observation) -> None:
        self.own = _measures_of(observation, self._environment, "it")

    @property
    def is_pinned(self) -> bool:
        if self._environment.replaced or self._experiment.repro.expect != "reproduced":
            return False
        installed = self._environment.packages
        pins = [pin for pin in self._experiment.setup.dependencies if version_of(pin)]
        return bool(pins) and all(public(installed.get(name_of(pin), "")) == version_of(pin) for pin in pins)

    @property
    def failed_at(self) -> tuple[Frame, ...]:
        evidence = self._experiment.bug.evidence
        return evidence.failed_at if evidence else ()

    @property
    def shown_when_failing(self) -> str:
        evidence = self._experiment.bug.evidence
        return evidence.shown if evidence else ""

    def again(self) -> Measures:
        if self._again is None:
            self._again = self._run_again(self._extras)
        return self._again

    def reference(self, release: str, skewed: bool = False) -> Measures:
        extras = self._extras._replace(skewed_clocks=skewed)
        if way_in(release) is None:
            return self._under(release, extras)
        extras = extras._replace(way=release)
        if extras not in self._in_a_way:
            self._in_a_way[extras] = self.measured(self.observed(extras), extras)
        return self._in_a_way[extras]

    def observed(self, extras: Extras) -> Observation:
        """A new run in this side's environment, in the way that `extras` name."""
        way = way_in(extras.way)
        seen = self._observe(self._environment, in_the_way(self._experiment, way) if way else self._experiment, extras)
        self._files_used.append(seen.used)
        if way:
            self._calls_by_way[way.text] = seen.calls
        self.count += 1
        return seen

    def take(self, extras: Extras, measures: Measures) -> None:
        """A run that was made for another purpose will do where one with these extras is asked for."""
        if extras.way:
            self._in_a_way[extras] = measures
        else:
            self._again = measures

    def measured(self, observation: Observation, extras: Extras) -> Measures:
        which_run = f"with {extras.way}, the run" if extras.way else "a second run"
        return _measures_of(observation, self._environment, which_run)

    def with_work_of_ways(self, observation: Observation) -> Observation:
        """A stored verdict also rests on a file that only `args:--config other.yaml` reads."""
        used = observation.used
        for more in self._files_used:
            used = None if used is None or more is None else used | more
        return replace(observation, used=used, calls_in_a_way=sum(self._calls_by_way.values(), Calls()))

    def timed(self, release: str | None = None) -> float:
        extras = self._extras._replace(only_time=True)
        measures = self._under(release, extras) if release else self._run_again(extras)
        return measures.seconds

    def _let_go(self) -> None:
        """The files that hold this side's values are removed once nothing refers to them."""
        self.own = Measures()
        self._again = None
        self._in_a_way.clear()

    def _run_again(self, extras: Extras) -> Measures:
        return self.measured(self.observed(extras), extras)

    def _under(self, reference: str, extras: Extras) -> Measures:
        if reference in self._opened:
            sides = iter([self._opened[reference][1]])
        else:
            sides = experiments_for(reference, self._experiment, self._environment, self._context, self)
        problems = []
        for side in sides:
            run = self._remembered_or_new(reference, side, extras)
            if run.measures is not None:
                self._note_other_python(reference, run.measures)
                return run.measures
            problems.append(run.problem)
        raise Untestable(f"under {reference}: {problems[0]}", Obstacle.INCONCLUSIVE)

    def _remembered_or_new(self, reference: str, side: Experiment, extras: Extras) -> _ReferenceRun:
        """One command runs a reference once, however many releases it compares with it."""
        kinds = frozenset(signature.kind.name for signature in self._experiment.bug.signatures)
        how = self._repeat, kinds, extras.step_by_step, extras.skewed_clocks, extras.only_time
        key = reference, side.spec, side.repro.source, side.edits, side.arguments, how
        remembered: dict[object, _ReferenceRun] = self._experiment.reference_runs
        if key not in remembered or _is_stale(remembered[key], extras):
            remembered[key] = self._run_reference(reference, side, extras)
        return remembered[key]

    def _run_reference(self, reference: str, side: Experiment, extras: Extras) -> _ReferenceRun:
        minute = _minute()
        try:
            if reference in self._opened:
                environment = self._opened[reference][0]
            else:
                environment = self.enter_context(self._provide(side, self._context))
            measures = _measures_of(self._observe(environment, side, extras), environment, "the run")
        except Untestable as reason:
            return _ReferenceRun(None, str(reason), minute)
        self._opened[reference] = environment, side
        return _ReferenceRun(measures, "", minute)

    def _note_other_python(self, reference: str, measures: Measures) -> None:
        python = minor_of(measures.versions["python"])
        if python != minor_of(self._environment.python) and not reference.startswith("python="):
            self.notes.append(f"{reference} ran on another Python, {python}")


def measuring(mode: Mode) -> Mode:
    """Every kind watches, as for a comparison with no signature."""
    return replace(mode, extras=mode.extras._replace(measure_all=True))


def _is_stale(run: _ReferenceRun, extras: Extras) -> bool:
    if run.measures is None:
        return False
    # A printed minute, hour or day is seen to vary only in a run that is made after it has changed.
    return extras.only_time or (extras.skewed_clocks and run.minute != _minute())


def _minute() -> float:
    return time.time() // 60


def _measures_of(observation: Observation, environment: Environment, which_run: str) -> Measures:
    problem = observation.hindered or observation.wrong_code or observation.untestable
    if problem or observation.failures:
        raise Untestable(f"{which_run} did not pass: {problem or observation.failures[0]}", Obstacle.INCONCLUSIVE)
    if not any(outcome.bug and outcome.status == "passed" for outcome in observation.outcomes):
        raise Untestable(f"{which_run} was skipped", Obstacle.INCONCLUSIVE)
    measures = observation.measured
    if observation.card:
        measures = measures._replace(way_facts=(*measures.way_facts, WayFact(Sighting.CARD_USED, observation.card)))
    return measures._replace(versions={"python": environment.python, **environment.packages})
