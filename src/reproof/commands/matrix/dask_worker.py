"""What a Dask worker does for a matrix. Only bytes come in, so a scheduler has nothing of ours to make sense of."""

import functools
import os
import pickle
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import reproof
from reproof.environments.cache.store import Cache, digest
from reproof.environments.context import Context
from reproof.errors import ReproofError
from reproof.search.probe import Probe
from reproof.commands.matrix.bundles import Bundle
from reproof.commands.matrix.executor import Job, Machine, Settings
from reproof.commands.matrix.redaction import public_text

_OPENING = threading.Lock()


@dataclass(frozen=True)
class Order:
    matrix: str  # the same for all orders of one command
    terms: Settings
    job: Job
    bundle: Bundle
    variables: tuple[str, ...]  # those of --pass-env that the client has. Their values do not travel


@dataclass(frozen=True)
class Answer:
    outcome: Probe | ReproofError
    missed: tuple[str, ...] = ()  # files that the run looked for beside the bundle's, by relative path


@functools.cache
def harness() -> str:
    """Equal where two machines would judge alike."""
    package = Path(reproof.__file__).parent
    layers = ("guest", "model", "running", "environments", "workflows")
    return digest([path.read_text("utf-8") for layer in layers for path in sorted(package.glob(f"{layer}/*.py"))])


def carry_out(clients_harness: str, pickled: bytes) -> Answer:
    if clients_harness != harness():
        return Answer(ReproofError("a worker has another version of Reproof; install the same one everywhere"))
    order: Order = pickle.loads(pickled)
    if unset := [name for name in order.variables if name not in os.environ]:
        return Answer(ReproofError(f"--pass-env: a worker does not have {unset[0]}; set it where the workers start"))
    with _OPENING:
        machine = _machine(order.matrix, order.terms)
    entry = Cache.default().entry("bundles", order.bundle.identity)
    job = replace(order.job, repro=order.bundle.unpack(order.job.repro, entry))
    try:
        with entry.in_use():
            probe = machine.judge(job)
    except (ReproofError, OSError) as error:
        kind = type(error) if isinstance(error, ReproofError) else ReproofError
        return Answer(kind(public_text(str(error), job.repro.root, job.overrides.pass_env)))
    base = order.bundle.base_for(job.repro)
    missed = [Path(path).relative_to(base).as_posix() for path in machine.missed(job) if base in Path(path).parents]
    return Answer(replace(probe, log=None), tuple(missed))


@functools.lru_cache(maxsize=8)
def _machine(_matrix: str, terms: Settings) -> Machine:
    """One for each command: it has that command's allowance, and what today's dependencies were then."""
    return Machine(terms, Context.default())
