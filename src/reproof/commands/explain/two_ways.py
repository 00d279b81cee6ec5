"""`explain` for `differs-from` with a way: the first layer that differs, and the compiler's stage that brings it."""

from dataclasses import replace

from reproof.commands.explain.layer_errors import Course, Growth, course_of
from reproof.commands.explain.origin import Origin
from reproof.commands.explain.way_runs import WayRuns
from reproof.environments.context import Context
from reproof.errors import Untestable
from reproof.execution.running import environment_for
from reproof.guest.kinds.drift import first_changed_value
from reproof.guest.kinds.signature import Signature
from reproof.guest.values.comparing.ledger import Rules
from reproof.guest.ways.compiling import TORCH_COMPILE
from reproof.guest.ways.concluding import rules_for, subjects, why_chance, why_no_comparison
from reproof.protocol.job import Extras
from reproof.protocol.measures import Measures
from reproof.protocol.obstacles import Obstacle
from reproof.protocol.ways import Sighting, Way, way_in
from reproof.repro.experiment import Experiment
from reproof.search.contrast import Divergence
from reproof.verdict.judge import Judgement, Verdict

_STAGES = ("eager", "aot_eager")  # torch's backends for debugging, each of which does a little more than the one before
_HIDDEN = "watching the layers changes what is compiled, and the difference is then gone, so no layer can be named"


def explain_way(experiment: Experiment, signature: Signature, context: Context) -> Origin:
    way = way_in(signature.differs_from)
    assert way is not None
    with (
        environment_for(experiment, context) as environment,
        WayRuns(environment, experiment, context, signature) as runs,
    ):
        origin = _Explainer(runs, signature, way).explain(Origin(repro=experiment.repro, signature=signature))
        return replace(origin, notes=tuple(dict.fromkeys(origin.notes)), runs=runs.count)


class _Explainer:
    def __init__(self, runs: WayRuns, signature: Signature, way: Way) -> None:
        self._runs = runs
        self._signature = signature
        self._way = way
        self._plain = Extras()
        self._watched = Extras(layer_calls=True)
        self._watched_reference = Extras(way=way.text, layer_calls=True)

    def explain(self, origin: Origin) -> Origin:
        runs = self._runs
        runs.prepare(self._plain, self._watched_reference)
        if not runs.have_passed(self._plain) or why_no_comparison(self._way, runs.measures(self._plain)):
            return _unexplained(origin, runs.judgement())
        if not runs.have_passed(self._watched_reference):
            return _unexplained(origin, runs.judgement())

        runs.prepare(self._watched, Extras(way=self._way.text, skewed_clocks=True))
        is_still_there = self._share_runs_with_the_judge()
        judgement = runs.judgement()
        origin = replace(origin, verdict=judgement.verdict)
        if judgement.verdict != Verdict.REPRODUCED:
            return self._without_a_verdict(origin, judgement)
        origin = self._with_stage(origin)
        course = self._course() if is_still_there else None
        divergence = self._divergence(course)
        if not is_still_there:
            return replace(origin, divergence=divergence, problem=self._why_gone(), cause=Obstacle.INCONCLUSIVE)
        return replace(origin, divergence=divergence, course=course, notes=(*origin.notes, *runs.notes(self._watched)))

    def _share_runs_with_the_judge(self) -> bool:
        """A watched run stands for a plain one where watching changed nothing. Tells whether the difference stays."""
        runs = self._runs
        reference = runs.measures(self._watched_reference)
        if not _was_compiled_by_torch(reference):
            runs.let_stand_for(Extras(way=self._way.text), self._watched_reference)
        is_still_there = runs.have_passed(self._watched) and runs.differs(self._watched, self._watched_reference)
        if is_still_there:
            runs.let_stand_for(self._plain, self._watched)
        return is_still_there

    def _why_gone(self) -> str:
        try:
            watched = self._runs.measures(self._watched)
        except Untestable as reason:
            return f"the layers cannot be watched: {reason}"
        if subjects(watched, Sighting.COMPILED):
            return _HIDDEN
        return "the difference was gone in the run whose layers were watched, so no layer can be named"

    def _without_a_verdict(self, origin: Origin, judgement: Judgement) -> Origin:
        """The final values may leave open whether it is rounding, where the layers show a jump."""
        origin = _unexplained(origin, judgement)
        runs = self._runs
        if not runs.have_passed(self._watched) or why_chance(self._way, runs.beside(self._plain), None):
            return origin
        course = self._course()
        if course and course.growth is not Growth.ROUNDING and judgement.verdict == Verdict.ABSENT:
            return origin  # the script keeps nothing of that error, or the user's tolerance allows it
        if course is None or course.first is None or course.is_in_the_input:
            return replace(origin, course=course)
        layer = course.layers[course.first]
        detail = "the error goes beyond rounding here"
        return replace(origin, course=course, divergence=Divergence("", layer.line, layer.layer, detail, layer.call))

    def _course(self) -> Course | None:
        own = self._runs.measures(self._watched)
        reference = self._runs.measures(self._watched_reference)
        coarsest = rules_for(self._way, Rules(), own, reference).coarsest
        return course_of(own.layer_calls, reference.layer_calls, coarsest)

    def _divergence(self, course: Course | None) -> Divergence | None:
        value = first_changed_value(self._signature, self._runs.beside(self._plain), self._way.text)
        if value is None:
            return None
        if course is None or course.first is None or course.is_in_the_input:
            return Divergence(*value)
        layer = course.layers[course.first]
        return Divergence(value.name, layer.line, layer.layer, f"in the end, {value.detail}", call=layer.call)

    def _with_stage(self, origin: Origin) -> Origin:
        own = self._runs.measures(self._plain)
        if not _was_compiled_by_torch(own) or _was_compiled_by_torch(self._runs.measures(self._watched_reference)):
            return origin
        try:
            return replace(origin, stage=self._stage(subjects(own, Sighting.BACKEND)))
        except Untestable as reason:
            return replace(origin, notes=(*origin.notes, f"the compiler's stage was not found: {reason}"))

    def _stage(self, backends: set[str]) -> str:
        """Goes back from the script's own backend, as long as the difference stays."""
        stage = " or ".join(sorted(backends))
        earlier_stages = _STAGES[: _STAGES.index(stage)] if stage in _STAGES else _STAGES
        for earlier in reversed(earlier_stages):
            extras = Extras(backend=earlier)
            if subjects(self._runs.measures(extras), Sighting.BACKEND) != {earlier}:
                raise Untestable("the script does not compile through torch.compile", Obstacle.UNSUPPORTED)
            if not self._runs.differs(extras, self._watched_reference):
                break
            stage = earlier
        return stage


def _was_compiled_by_torch(run: Measures) -> bool:
    return TORCH_COMPILE in subjects(run, Sighting.COMPILED)


def _unexplained(origin: Origin, judgement: Judgement) -> Origin:
    origin = replace(origin, verdict=judgement.verdict)
    if judgement.verdict == Verdict.ABSENT:
        problem = "the two ways agree, so there is nothing to explain"
        return replace(origin, problem=problem, cause=Obstacle.NO_DIFFERENCE)
    return replace(origin, problem=judgement.reason_with_failure, cause=judgement.cause or Obstacle.OTHER_FAILURE)
