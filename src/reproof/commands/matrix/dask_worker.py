"""What a Dask worker does for a matrix. Orders arrive as bytes, so the scheduler need not unpickle our classes."""

import functools
import os
import pickle
import threading
from dataclasses import dataclass, replace

from reproof.commands.matrix.bundles import Bundle
from reproof.commands.matrix.executor import CellJob, CellSettings, LocalExecutor
from reproof.commands.publishing import public_text
from reproof.environments.cache.store import Cache, Entry
from reproof.environments.context import Context
from reproof.errors import ReproofError
from reproof.repro.experiment import Experiment
from reproof.repro.redaction.secrets import Secrets
from reproof.search.probe import Probe
from reproof.search.stored import harness_digest

_OPENING = threading.Lock()


@dataclass(frozen=True)
class WorkerOrder:
    matrix: str  # the same for all orders of one command
    settings: CellSettings
    job: CellJob
    bundle: Bundle
    variables: tuple[str, ...]  # those of --pass-env that the client has. Their values do not travel


@dataclass(frozen=True)
class WorkerReply:
    outcome: Probe | ReproofError
    missed: tuple[str, ...] = ()  # files that the run looked for beside the bundle's, by relative path


def carry_out(clients_harness: str, pickled: bytes) -> WorkerReply:
    if clients_harness != harness_digest():
        return WorkerReply(ReproofError("a worker has another version of Reproof; install the same one everywhere"))
    order: WorkerOrder = pickle.loads(pickled)
    if unset := [name for name in order.variables if name not in os.environ]:
        return WorkerReply(
            ReproofError(f"--pass-env: a worker does not have {unset[0]}; set it where the workers start")
        )
    with _OPENING:
        executor = _executor(order.matrix, order.settings)
    entry = Cache.default().entry("bundles", order.bundle.identity)
    experiment = _unpacked(order, entry)
    try:
        with entry.in_use():
            probe, files = executor.judge_with_files(replace(order.job, experiment=experiment))
    except (ReproofError, OSError) as error:
        error_class = type(error) if isinstance(error, ReproofError) else ReproofError
        return WorkerReply(error_class(public_text(str(error), experiment.repro.root, Secrets.of(experiment))))
    base = order.bundle.base_for(experiment.repro)
    missed = [path.relative_to(base).as_posix() for path in files if base in path.parents and not path.exists()]
    return WorkerReply(replace(probe, log=None), tuple(missed))


def _unpacked(order: WorkerOrder, entry: Entry) -> Experiment:
    """The client's experiment, moved to this worker's copy of its files."""
    experiment = order.job.experiment
    repro = order.bundle.unpack(experiment.repro, entry)
    relative_folder = experiment.folder.relative_to(order.bundle.base_for(experiment.repro))
    folder = order.bundle.base_for(repro) / relative_folder
    folder.mkdir(parents=True, exist_ok=True)
    return replace(experiment, repro=repro, folder=folder)


@functools.lru_cache(maxsize=8)
def _executor(_matrix: str, settings: CellSettings) -> LocalExecutor:
    """Each command gets its own, which holds its download budget. Verdicts are stored by the client, not here."""
    return LocalExecutor(replace(settings, fresh=True), Context.default())
