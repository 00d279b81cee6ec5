"""Gives a signature kind the further runs that it asks for: of this side again, and under a reference release."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from reproof.environments.context import Context
from reproof.errors import Untestable
from reproof.execution.launch import Mode
from reproof.execution.references import ways_to_run
from reproof.protocol.failure import Frame
from reproof.protocol.job import Extras
from reproof.protocol.measures import Measures
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, name_of, public, version_of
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
        self._environment = environment
        self._experiment = experiment
        self._context = context
        self._observe = observe
        self._provide = provide
        self._extras = extras
        self._repeat = repeat
        self._opened: dict[str, tuple[Environment, Experiment]] = {}  # by the reference, once it has run
        self._again: Measures | None = None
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
        return self._under(release, self._extras._replace(skewed_clocks=skewed))

    def timed(self, release: str | None = None) -> float:
        extras = self._extras._replace(only_time=True)
        measures = self._under(release, extras) if release else self._run_again(extras)
        return measures.seconds

    def _let_go(self) -> None:
        """The files that hold this side's values are removed once nothing refers to them."""
        self.own = Measures()
        self._again = None

    def _run_again(self, extras: Extras) -> Measures:
        seen = self._observe(self._environment, self._experiment, extras)
        return _measures_of(seen, self._environment, "a second run")

    def _under(self, reference: str, extras: Extras) -> Measures:
        if reference in self._opened:
            ways = iter([self._opened[reference][1]])
        else:
            ways = ways_to_run(reference, self._experiment, self._environment, self._context, self)
        problems = []
        for way in ways:
            run = self._remembered_or_new(reference, way, extras)
            if run.measures is not None:
                self._note_other_python(reference, run.measures)
                return run.measures
            problems.append(run.problem)
        raise Untestable(f"under {reference}: {problems[0]}", Obstacle.INCONCLUSIVE)

    def _remembered_or_new(self, reference: str, way: Experiment, extras: Extras) -> _ReferenceRun:
        """One command runs a reference once, however many releases it compares with it."""
        kinds = frozenset(signature.kind.name for signature in self._experiment.bug.signatures)
        how = self._repeat, kinds, extras.step_by_step, extras.skewed_clocks, extras.only_time
        key = reference, way.spec, way.repro.source, way.arguments, how
        remembered: dict[object, _ReferenceRun] = self._experiment.reference_runs
        if key not in remembered or _is_stale(remembered[key], extras):
            remembered[key] = self._run_reference(reference, way, extras)
        return remembered[key]

    def _run_reference(self, reference: str, way: Experiment, extras: Extras) -> _ReferenceRun:
        minute = _minute()
        try:
            if reference in self._opened:
                environment = self._opened[reference][0]
            else:
                environment = self.enter_context(self._provide(way, self._context))
            measures = _measures_of(self._observe(environment, way, extras), environment, "the run")
        except Untestable as reason:
            return _ReferenceRun(None, str(reason), minute)
        self._opened[reference] = environment, way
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
    return observation.measured._replace(versions={"python": environment.python, **environment.packages})
