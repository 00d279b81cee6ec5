"""Runs a matrix's jobs on Dask, which places them, and runs a lost worker's again."""

import dataclasses
import logging
import os
import pickle
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproof.commands.matrix.bundles import Bundle, bundle
from reproof.commands.matrix.dask_worker import Order, Reply, carry_out
from reproof.commands.matrix.executor import Job, Settings
from reproof.environments.context import Context
from reproof.errors import ReproofError, Untestable, UsageError
from reproof.repro.credentials import redact
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import url_of
from reproof.search.probe import Probe
from reproof.search.stored import StoredProbe, harness_digest

PATIENCE = 60  # seconds for which there may be no worker that can take a job
_RESENDS = 20  # of one job, each with more files


class DaskExecutor:
    def __init__(self, address: str, settings: Settings, overrides: Overrides, context: Context) -> None:
        self._address, self._settings, self._context = address, settings, context
        self._needs = {"GPU": 1} if overrides.device == "cuda" else {}
        self._name, self._lock = os.urandom(8).hex(), threading.Lock()
        self._bundles: dict[Path, tuple[int, Bundle]] = {}
        self._lost: str | None = None
        self._seen = self._asked = time.monotonic()
        self._client = _connect(address)
        try:
            context.progress("waiting for a worker")
            while not (workers := self._workers()) and time.monotonic() < self._seen + PATIENCE:
                time.sleep(0.2)
            if not workers:
                raise ReproofError(f"--scheduler: it has no worker; start one with `dask worker {redact(address)}`")
            self._check_workers()
        except BaseException:
            self.close()
            raise
        self.threads: int = sum(worker["nthreads"] for worker in workers)
        self._able = any(map(self._can_serve, workers))

    def judge(self, job: Job) -> Probe:
        if not self._able:
            raise Untestable("--device cuda: no worker has a GPU; start one with `dask worker --resources GPU=1`")
        experiment = job.experiment
        if any((url_of(each) or "").startswith("file:") for each in experiment.spec.requirements):
            raise ReproofError("a local wheel does not reach the workers; put it on an index, or leave out --scheduler")
        values = [os.environ.get(name) for name in experiment.overrides.pass_env]
        facts = dataclasses.asdict(replace(experiment, bug=replace(experiment.bug, evidence=None, learned=None)))
        stored = StoredProbe(self._context.cache, self._address, self._settings.index, facts, values)
        if not self._settings.fresh and not job.refresh and (probe := stored.read(experiment.bug.evidence)):
            return probe
        self._context.progress(f"running {experiment.repro.name} with {job.version} on a worker")
        for _ in range(_RESENDS):
            started, sent = self._bundle(job)
            reply, base = self._send(job, sent), sent.base_for(experiment.repro)
            if isinstance(reply.outcome, ReproofError):
                raise reply.outcome
            # A name that the repro computes shows only when it runs. A verdict without that file does not count.
            missed = [base / name for name in reply.missed if ".." not in name.split("/")]
            if not (found := [path for path in missed if os.path.isfile(path)]):  # noqa: PTH113
                stored.write(reply.outcome, map(str, [*missed, *(base / name for name in sent.files)]), started)
                return reply.outcome
            self._bundle(job, found)
        raise ReproofError(f"{experiment.repro.name} keeps asking for more files; name their folder in a string")

    def call_off(self) -> None:
        self._context.cancelled.set()

    def close(self) -> None:
        self._client.close(timeout=5)

    def _bundle(self, job: Job, more: list[Path] | None = None) -> tuple[int, Bundle]:
        """With the time at which its files were read."""
        repro = job.experiment.repro
        with self._lock:
            _, known = self._bundles.get(repro.path, (0, None))
            if known is None or more:
                files = [*(known.base_for(repro) / name for name in known.files), *(more or ())] if known else []
                self._bundles[repro.path] = time.time_ns(), bundle(repro, job.package, files, job.experiment.folder)
            return self._bundles[repro.path]

    def _send(self, job: Job, sent: Bundle) -> Reply:
        variables = tuple(name for name in job.experiment.overrides.pass_env if name in os.environ)
        order, over = pickle.dumps(Order(self._name, self._settings, job, sent, variables)), threading.Event()
        self._check_alive()
        future = self._client.submit(carry_out, harness_digest(), order, pure=False, resources=self._needs or None)
        future.add_done_callback(lambda _: over.set())
        while not over.wait(0.1):
            self._check_alive()
        try:
            reply: Reply = future.result(timeout=PATIENCE)
        except Exception as error:
            said = str(error).strip().partition("\n")[0]
            raise ReproofError(f"Dask could not run the cell: {type(error).__name__}: {said}") from None
        return reply

    def _check_alive(self) -> None:
        """Dask itself would wait for a worker for ever."""
        if self._context.cancelled.is_set():
            raise ReproofError("the cell was called off")
        with self._lock:
            if self._client.status != "running":
                self._lost = "the scheduler went away; start it again, and the same command resumes"
            if not self._lost and (now := time.monotonic()) > self._asked + 2:
                self._asked = now
                self._seen = now if any(map(self._can_serve, self._workers())) else self._seen
                if now > self._seen + PATIENCE:
                    self._lost = f"no worker could take the cell for {PATIENCE} s; start one, and run this again"
        if self._lost:
            raise ReproofError(self._lost)

    def _check_workers(self) -> None:
        try:
            theirs = self._client.run(harness_digest)
        except Exception:
            theirs = {"": None}
        if set(theirs.values()) - {harness_digest()}:
            raise ReproofError("--scheduler: install this same version of Reproof for the scheduler and every worker")

    def _workers(self) -> list[dict[str, Any]]:
        return list(self._client.scheduler_info(n_workers=-1)["workers"].values())

    def _can_serve(self, worker: dict[str, Any]) -> bool:
        return all(worker["resources"].get(name, 0) >= amount for name, amount in self._needs.items())


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler: needs Dask; in Reproof's folder, run `pip install '.[dask]'`") from None
    for name in ("distributed", "tornado"):  # what goes wrong is said once, by us
        logging.getLogger(name).setLevel(logging.CRITICAL)
    client: Any = distributed.Client
    try:
        if not address.strip():
            raise ValueError("it is empty")
        return client(address, timeout=10, set_as_default=False, name="reproof")
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(
            f"--scheduler: cannot connect to {redact(address)!r}: {error}; give the one that `dask scheduler` prints"
        ) from None
