"""Runs a matrix's jobs on Dask, which places them, and runs a lost worker's again."""

import dataclasses
import logging
import os
import pickle
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from reproof.commands.matrix.bundles import Bundle, bundle
from reproof.commands.matrix.dask_worker import WorkerOrder, WorkerReply, carry_out
from reproof.commands.matrix.executor import CellJob, CellSettings
from reproof.environments.context import Context
from reproof.errors import ReproofError, Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro.credentials import redact
from reproof.repro.experiment import Experiment
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import url_of
from reproof.search.probe import Probe
from reproof.search.stored import StoredProbe, harness_digest
from reproof.search.used_files import UsedFiles

PATIENCE = 60  # seconds for which there may be no worker that can take a job
_RESENDS = 20  # of one job, each with more files


class _ReadBundle(NamedTuple):
    bundle: Bundle
    read_at: int  # nanoseconds


class DaskExecutor:
    def __init__(self, address: str, settings: CellSettings, overrides: Overrides, context: Context) -> None:
        self._address = address
        self._settings = settings
        self._context = context
        self._resources = {"GPU": 1} if overrides.device == "cuda" else {}
        self._matrix_name = os.urandom(8).hex()
        self._lock = threading.Lock()
        self._bundles: dict[Path, _ReadBundle] = {}
        self._why_lost: str | None = None
        self._worker_seen_at = self._asked_at = time.monotonic()
        self._client = _connect(address)
        try:
            workers = self._wait_for_workers()
            self._check_versions()
        except BaseException:
            self.close()
            raise
        self.threads: int = sum(worker["nthreads"] for worker in workers)
        self._has_resources = any(map(self._can_serve, workers))

    def judge(self, job: CellJob) -> Probe:
        experiment = job.experiment
        if not self._has_resources:
            raise Untestable(
                "--device cuda: no worker has a GPU; start one with `dask worker --resources GPU=1`", Obstacle.NO_DEVICE
            )
        urls = filter(None, map(url_of, experiment.spec.requirements))
        if any(url.startswith("file:") for url in urls):
            raise ReproofError("a local wheel does not reach the workers; put it on an index, or leave out --scheduler")
        record = self._record_for(experiment)
        may_reuse = not self._settings.fresh and not job.refresh
        stored = record.read(experiment.bug.evidence) if may_reuse else None
        if stored:
            return stored
        self._context.progress(f"running {experiment.repro.name} with {job.version} on a worker")
        return self._run_with_all_its_files(job, record)

    def call_off(self) -> None:
        self._context.cancelled.set()

    def close(self) -> None:
        self._client.close(timeout=5)

    def _record_for(self, experiment: Experiment) -> StoredProbe:
        passed_values = [os.environ.get(name) for name in experiment.overrides.pass_env]
        bug = replace(experiment.bug, evidence=None, learned=None)
        conditions = dataclasses.asdict(replace(experiment, bug=bug))
        return StoredProbe(self._context.cache, self._address, self._settings.index, conditions, passed_values)

    def _run_with_all_its_files(self, job: CellJob, record: StoredProbe) -> Probe:
        """A name that the repro computes shows only when it runs. A verdict without that file does not count."""
        repro = job.experiment.repro
        forgotten: list[Path] = []
        for _ in range(_RESENDS):
            sent, read_at = self._bundle(job, forgotten)
            reply = self._send(job, sent)
            if isinstance(reply.outcome, ReproofError):
                raise reply.outcome
            base = sent.base_for(repro)
            missed = [base / name for name in reply.missed if ".." not in name.split("/")]
            forgotten = list(filter(os.path.isfile, missed))
            if not forgotten:
                files = [*missed, *(base / name for name in sent.files)]
                record.write(reply.outcome, UsedFiles(read=set(map(str, files))), read_at)
                return reply.outcome
        raise ReproofError(f"{repro.name} keeps asking for more files; name their folder in a string")

    def _bundle(self, job: CellJob, more: list[Path]) -> _ReadBundle:
        """The cells of one repro share a bundle, which grows by the files that any of them missed."""
        repro = job.experiment.repro
        with self._lock:
            known = self._bundles.get(repro.path)
            if known and not more:
                return known
            files = list(more)
            if job.experiment.before:
                files.append(job.experiment.before.script)
            if known:
                files += [known.bundle.base_for(repro) / name for name in known.bundle.files]
            read_at = time.time_ns()
            self._bundles[repro.path] = _ReadBundle(bundle(repro, job.package, files, job.experiment.folder), read_at)
            return self._bundles[repro.path]

    def _send(self, job: CellJob, files: Bundle) -> WorkerReply:
        variables = tuple(name for name in job.experiment.overrides.pass_env if name in os.environ)
        order = pickle.dumps(WorkerOrder(self._matrix_name, self._settings, job, files, variables))
        self._check_alive()
        future = self._client.submit(carry_out, harness_digest(), order, pure=False, resources=self._resources or None)
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        while not finished.wait(0.1):
            self._check_alive()
        try:
            reply: WorkerReply = future.result(timeout=PATIENCE)
        except Exception as error:
            first_line = str(error).strip().partition("\n")[0]
            raise ReproofError(f"Dask could not run the cell: {type(error).__name__}: {first_line}") from None
        return reply

    def _check_alive(self) -> None:
        """Dask itself would wait for a worker for ever."""
        if self._context.cancelled.is_set():
            raise ReproofError("the cell was called off")
        with self._lock:
            if self._client.status != "running":
                self._why_lost = "the scheduler went away; start it again, and the same command resumes"
            now = time.monotonic()
            if not self._why_lost and now > self._asked_at + 2:
                self._asked_at = now
                if any(map(self._can_serve, self._workers())):
                    self._worker_seen_at = now
                elif now > self._worker_seen_at + PATIENCE:
                    self._why_lost = f"no worker could take the cell for {PATIENCE} s; start one, and run this again"
        if self._why_lost:
            raise ReproofError(self._why_lost)

    def _wait_for_workers(self) -> list[dict[str, Any]]:
        self._context.progress("waiting for a worker")
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            if workers := self._workers():
                return workers
            time.sleep(0.2)
        raise ReproofError(f"--scheduler: it has no worker; start one with `dask worker {redact(self._address)}`")

    def _check_versions(self) -> None:
        try:
            digests = set(self._client.run(harness_digest).values())
        except Exception:  # a worker has no Reproof, or one without that function
            digests = {None}
        if digests - {harness_digest()}:
            raise ReproofError("--scheduler: install this same version of Reproof for the scheduler and every worker")

    def _workers(self) -> list[dict[str, Any]]:
        return list(self._client.scheduler_info(n_workers=-1)["workers"].values())

    def _can_serve(self, worker: dict[str, Any]) -> bool:
        return all(worker["resources"].get(name, 0) >= amount for name, amount in self._resources.items())


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler: needs Dask; in Reproof's folder, run `pip install '.[dask]'`") from None
    for name in ("distributed", "tornado"):  # we report each error ourselves, once
        logging.getLogger(name).setLevel(logging.CRITICAL)
    client_class: Any = distributed.Client
    try:
        if not address.strip():
            raise ValueError("it is empty")
        return client_class(address, timeout=10, set_as_default=False, name="reproof")
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(
            f"--scheduler: cannot connect to {redact(address)!r}: {error}; give the one that `dask scheduler` prints"
        ) from None
