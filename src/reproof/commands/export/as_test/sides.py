"""The environments in which a test is tried: the one with the bug, and those that are known to be without it."""

import contextlib
from dataclasses import replace

from reproof.commands.export.as_test.right_values import Side
from reproof.commands.shrink.fixed_release import later_releases
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable, Untestable
from reproof.execution.launch import Mode
from reproof.execution.references import experiments_for
from reproof.execution.result import RunResult
from reproof.execution.running import environment_for, run_in
from reproof.execution.ways import in_the_way
from reproof.protocol.job import Extras
from reproof.protocol.obstacles import Obstacle
from reproof.protocol.ways import way_in
from reproof.repro.bug import KnownBug
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import name_of
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import establish

_TRACKING = Mode(extras=Extras(track_files=True))


def with_pytest(experiment: Experiment) -> Experiment:
    spec = experiment.spec
    if "pytest" in map(name_of, spec.tools):
        return experiment
    return replace(experiment, spec=replace(spec, tools=(*spec.tools, "pytest>=7")))


class Sides:
    """Making it runs the repro. `stack` keeps the environments."""

    def __init__(
        self, experiment: Experiment, good: tuple[str, ...], context: Context, stack: contextlib.ExitStack
    ) -> None:
        self._context = context
        self._stack = stack
        side = self._open(experiment)
        self._bug, self.original = establish(lambda bug: self._run(side, bug, _TRACKING), experiment.bug)
        self.bad = replace(side, experiment=replace(experiment, bug=replace(self._bug, evidence=None)))
        self.fixed: dict[str, Side] = {}  # by their names
        if self.original.verdict != Verdict.REPRODUCED:
            return
        if good:
            self._add_the_users(good)
        else:
            self._add_a_later_release()

    def reference(self) -> Side:
        """The side that has the right values. A release is a fixed side too."""
        signature = self.original.judgement.signature
        assert signature is not None
        name = str(signature.differs_from)
        bad = self.bad
        if way := way_in(name):
            return Side(in_the_way(bad.experiment, way), bad.environment)
        problems = []
        for experiment in experiments_for(name, bad.experiment, bad.environment, self._context, self._stack):
            try:
                side = self._open(experiment)
            except Untestable as reason:
                problems.append(reason)
                continue
            if self._run(side, KnownBug()).has_passed:
                self.fixed[name] = side
                return side
        raise problems[0] if problems else Untestable(f"the repro fails under {name}", Obstacle.NO_GOOD_SIDE)

    def _add_the_users(self, good: tuple[str, ...]) -> None:
        experiment = self.bad.experiment
        requirements = experiment.overrides.requirements + good
        fixed = experiment.with_overrides(requirements=requirements, checkout=None, patch=None, interpreter=None)
        side = self._open(with_pytest(fixed))
        verdict = self._run(side, self._bug).verdict
        if verdict != Verdict.ABSENT:
            raise Untestable(f"--good: the repro was to pass with it, but is {verdict}", Obstacle.NO_GOOD_SIDE)
        self.fixed[", ".join(good)] = side

    def _add_a_later_release(self) -> None:
        for name, experiment in later_releases(self.original, self._context):
            with contextlib.suppress(Untestable, IndexUnreachable):
                side = self._open(experiment)
                if self._run(side, self._bug).verdict == Verdict.ABSENT:
                    self.fixed[name.replace(" ", "==")] = side
                    return

    def _open(self, experiment: Experiment) -> Side:
        return Side(experiment, self._stack.enter_context(environment_for(experiment, self._context)))

    def _run(self, side: Side, bug: KnownBug, mode: Mode = Mode()) -> RunResult:
        return run_in(side.environment, replace(side.experiment, bug=bug), self._context, mode)
