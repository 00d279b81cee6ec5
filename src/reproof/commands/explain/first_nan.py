"""`explain --nan`: which operation made the first NaN?"""

from dataclasses import replace

from reproof.commands.explain.origin import Origin
from reproof.environments.context import Context
from reproof.execution.running import run_experiment
from reproof.guest.kinds.signature import Signature
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import Experiment
from reproof.search.contrast import Divergence
from reproof.verdict.calls import name_of_file
from reproof.verdict.judge import Verdict


def explain_nan(experiment: Experiment, signature: Signature, context: Context) -> Origin:
    result = run_experiment(experiment, context)
    answer = Origin(
        repro=experiment.repro,
        signature=signature,
        verdict=result.verdict,
        notes=result.notes,
        runs=len(result.repeats),
    )
    failure = result.judgement.failure
    if result.verdict == Verdict.ABSENT:
        problem = "no NaN or infinity reached a loss, a weight or the output"
        return replace(answer, problem=problem, cause=Obstacle.NEVER_FAILED)
    if result.verdict != Verdict.REPRODUCED or failure is None:
        problem = result.judgement.reason_with_failure
        return replace(answer, problem=problem, cause=result.cause or Obstacle.OTHER_FAILURE)
    sighting = failure.sighting
    if sighting is None or sighting.origin is None or not failure.stack:
        return replace(answer, problem=f"{failure}, but its origin was not found", cause=Obstacle.INCONCLUSIVE)
    origin = sighting.origin
    frame = failure.stack[-1]
    divergence = Divergence(
        name=sighting.name or sighting.sink.value,
        line=frame.line,
        layer=origin.layer,
        detail=str(failure),
        call=origin.call,
        op=origin.op,
    )
    file = name_of_file(frame.path)
    if file != experiment.repro.path.name:
        answer = replace(answer, notes=(f"that line is in {file}", *answer.notes))
    return replace(answer, divergence=divergence, runs=answer.runs + 1)
