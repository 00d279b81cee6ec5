"""What a Dask worker does for a matrix. Only bytes come in, so a scheduler has nothing of ours to make sense of."""

import functools
import os
import pickle
import threading
from dataclasses import dataclass, replace

from reproof.commands.matrix.bundles import Bundle
from reproof.commands.matrix.executor import Job, LocalExecutor, Settings
from reproof.commands.matrix.redaction import public_text
from reproof.environments.cache.store import Cache
from reproof.environments.context import Context
from reproof.errors import ReproofError
from reproof.search.probe import Probe
from reproof.search.stored import harness_digest

_OPENING = threading.Lock()


@dataclass(frozen=True)
class Order:
    matrix: str  # the same for all orders of one command
    settings: Settings
    job: Job
    bundle: Bundle
    variables: tuple[str, ...]  # those of --pass-env that the client has. Their values do not travel


@dataclass(frozen=True)
class Reply:
    outcome: Probe | ReproofError
    missed: tuple[str, ...] = ()  # files that the run looked for beside the bundle's, by relative path


def carry_out(clients_harness: str, pickled: bytes) -> Reply:
    if clients_harness != harness_digest():
        return Reply(ReproofError("a worker has another version of Reproof; install the same one everywhere"))
    order: Order = pickle.loads(pickled)
    if unset := [name for name in order.variables if name not in os.environ]:
        return Reply(ReproofError(f"--pass-env: a worker does not have {unset[0]}; set it where the workers start"))
    with _OPENING:
        executor = _executor(order.matrix, order.settings)
    entry = Cache.default().entry("bundles", order.bundle.identity)
    sent = order.job.experiment
    repro = order.bundle.unpack(sent.repro, entry)
    base = order.bundle.base_for(repro)
    (folder := base / sent.folder.relative_to(order.bundle.base_for(sent.repro))).mkdir(parents=True, exist_ok=True)
    try:
        with entry.in_use():
            probe, files = executor.judge_with_files(
                replace(order.job, experiment=replace(sent, repro=repro, folder=folder))
            )
    except (ReproofError, OSError) as error:
        kind = type(error) if isinstance(error, ReproofError) else ReproofError
        return Reply(kind(public_text(str(error), repro.root, sent.overrides.pass_env)))
    missed = [path.relative_to(base).as_posix() for path in files if base in path.parents and not path.exists()]
    return Reply(replace(probe, log=None), tuple(missed))


@functools.lru_cache(maxsize=8)
def _executor(_matrix: str, settings: Settings) -> LocalExecutor:
    """One for each command: it has that command's download budget. The client stores the verdicts."""
    return LocalExecutor(replace(settings, fresh=True), Context.default())
