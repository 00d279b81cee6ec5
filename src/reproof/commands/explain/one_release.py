"""`explain` with no releases: where does a run first go wrong?"""

import time
from collections.abc import Callable
from dataclasses import replace

from reproof.commands.explain.first_nan import explain_nan
from reproof.commands.explain.origin import Origin
from reproof.commands.explain.two_ways import explain_way
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.guest.kinds.signature import Signature
from reproof.progress import Progress, quiet
from reproof.protocol.ways import way_in
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target

# It gets an experiment that has this one signature. It may raise `Untestable`.
Explainer = Callable[[Experiment, Signature, Context], Origin]


def find_origin(target: Target, overrides: Overrides | None = None, *, progress: Progress = quiet) -> Origin:
    started = time.monotonic()
    experiment = resolve(target, overrides)
    for signature in experiment.bug.signatures:
        explainer = _explainer_for(signature)
        if explainer is None:
            continue
        alone = replace(experiment, bug=replace(experiment.bug, signatures=(signature,)))
        try:
            origin = explainer(alone, signature, Context.default(progress))
        except Untestable as problem:
            origin = Origin(repro=experiment.repro, signature=signature, problem=str(problem), cause=problem.cause)
        return replace(origin, seconds=time.monotonic() - started)
    raise UsageError("PACKAGE BAD GOOD: are missing; give them, or a signature such as --differs-from eager")


def _explainer_for(signature: Signature) -> Explainer | None:
    """None for a bug that only two releases can explain."""
    if signature.nan:
        return explain_nan
    if way_in(signature.differs_from):
        return explain_way
    return None
