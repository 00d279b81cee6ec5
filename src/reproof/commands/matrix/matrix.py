"""Which releases have which bugs?"""

import contextlib
import itertools
import os
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

from reproof.commands.matrix.executor import CellExecutor, CellSettings, LocalExecutor
from reproof.commands.matrix.results import Interrupted, Matrix, Row, Workload
from reproof.commands.matrix.row import AgedTask, RowSearch
from reproof.commands.publishing import public_text
from reproof.environments.cache import eviction
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable, ReproofError, Untestable, UsageError
from reproof.progress import Progress, quiet
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.targets import Target, list_repros, load, own_paths
from reproof.repro.values import DEFAULT_ENV, Repro
from reproof.search.axes.releases import Releases
from reproof.search.scope import Scope
from reproof.search.survey import Task

_WAKE = 0.25  # seconds. On Windows, Ctrl-C does not end a wait
_MOST_JOBS = 8  # unless --jobs asks for more


def matrix(
    targets: Sequence[Target] | Target = (),
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    workload: Workload | None = None,
    *,
    progress: Progress = quiet,
) -> Matrix:
    """Run each repro against the releases of its package. Ctrl-C raises `Interrupted`, with the cells so far."""
    result = attempt_matrix(targets, scope or Scope(), overrides or Overrides(), workload or Workload(), progress)
    if result.failure:
        raise result.failure
    if not result.complete:
        raise Interrupted(result)
    return result


def attempt_matrix(
    targets: Sequence[Target] | Target, scope: Scope, overrides: Overrides, workload: Workload, progress: Progress
) -> Matrix:
    """Like `matrix`, but it also gives its rows after Ctrl-C, and where none of them could be searched.

    A repro that cannot be searched, such as one whose package the index lacks, spoils only its own row.
    """
    started = time.monotonic()
    counter = _CellCounter(progress)
    repros = _load_repros(targets)
    if workload.scheduler is not None and any(repro.test for repro in repros):
        raise UsageError("--scheduler: a project's own test runs only on this machine, where its tree is; leave it out")
    context = Context.default(counter.report)
    eviction.limit()  # a mistake in this setting is refused once, and not in each cell
    executor, jobs = _open_executor(scope, overrides, workload, context)
    searches: dict[str, RowSearch] = {}
    errors: dict[str, ReproofError] = {}
    with contextlib.closing(executor):
        for repro in repros:
            try:
                experiment = resolve(repro, overrides)
                releases = Releases(experiment, None, scope, context)
                searches[repro.name] = RowSearch(experiment, releases, workload, executor)
            except (UsageError, IndexUnreachable) as error:
                errors[repro.name] = error
        complete = _run_searches(list(searches.values()), executor, jobs, counter)

    rows = {name: search.row() for name, search in searches.items()}
    rows |= {repro.name: _failed_row(repro, errors[repro.name], overrides) for repro in repros if repro.name in errors}
    return Matrix(
        rows=tuple(rows[repro.name] for repro in repros),
        overrides=overrides,
        complete=complete,
        seconds=time.monotonic() - started,
        failure=None if searches else _most_telling(list(errors.values())),
    )


def _load_repros(targets: Sequence[Target] | Target) -> list[Repro]:
    if isinstance(targets, Target):
        targets = [targets]
    repros: dict[str, Repro] = {}
    for repro in map(load, targets or own_paths() or list_repros()):
        namesake = repros.setdefault(repro.name, repro)
        if (namesake.path, namesake.test) != (repro.path, repro.test):
            raise UsageError(f"{repro.path}: has the same name as {namesake.path}; rename one of them")
    if not repros:
        raise UsageError("matrix: there are no repros; name one, or add one to repros/")
    return list(repros.values())


def _failed_row(repro: Repro, error: ReproofError, overrides: Overrides) -> Row:
    setup = repro.setups.get(overrides.env or DEFAULT_ENV)
    row = Row(repro=repro, package=overrides.package_in(setup) if setup else None)
    reason = public_text(str(error), repro.root, Secrets(overrides, repro))
    if isinstance(error, IndexUnreachable):
        return replace(row, error=reason)
    return replace(row, problem=reason, cause=error.cause if isinstance(error, Untestable) else Obstacle.STOPPED)


def _most_telling(errors: list[ReproofError]) -> ReproofError:
    return next((error for error in errors if isinstance(error, IndexUnreachable)), errors[0])


def _open_executor(
    scope: Scope, overrides: Overrides, workload: Workload, context: Context
) -> tuple[CellExecutor, int]:
    """Where the cells run, and how many at a time."""
    settings = CellSettings(scope.index, scope.fresh, workload.max_download, crowded=True)
    if workload.scheduler is not None:
        from reproof.commands.matrix.dask_executor import DaskExecutor

        cluster = DaskExecutor(workload.scheduler, settings, overrides, context)
        return cluster, workload.jobs or 2 * cluster.threads
    jobs = workload.jobs or min(_cores(), _MOST_JOBS)
    return LocalExecutor(replace(settings, crowded=jobs > 1), context), jobs


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass
class _CellCounter:
    progress: Progress
    done: int = 0
    total: int = 0

    def report(self, step: str) -> None:
        self.progress(f"{self.done} of {self.total} cells: {step}" if self.total else step)


def _run_searches(searches: list[RowSearch], executor: CellExecutor, jobs: int, counter: _CellCounter) -> bool:
    """False if Ctrl-C ended them."""
    with ThreadPoolExecutor(jobs, "reproof-cell") as pool:
        try:
            for rounds in itertools.zip_longest(*(search.rounds() for search in searches), fillvalue=()):
                _run_tasks(_interleaved(rounds, batch=2 * jobs), pool, counter)
        except BaseException as error:
            pool.shutdown(wait=False, cancel_futures=True)
            executor.call_off()
            if isinstance(error, KeyboardInterrupt):
                return False
            raise
    return True


def _interleaved(rounds: Sequence[Sequence[AgedTask]], batch: int) -> list[Task]:
    """The newest few releases for every repro, then the next few, and so on.

    Repros that share an environment then use it before the cap on disk use removes it, and seldom wait for each other
    to build it.
    """
    ordered = {}
    for row_number, tasks in enumerate(rounds):
        for position, (age, task) in enumerate(tasks):
            ordered[age // batch, row_number, age, position] = task
    return [ordered[key] for key in sorted(ordered)]


def _run_tasks(tasks: list[Task], pool: ThreadPoolExecutor, counter: _CellCounter) -> None:
    counter.total += len(tasks)
    running = {pool.submit(task.run) for task in tasks}
    while running:
        done, running = wait(running, _WAKE, FIRST_COMPLETED)
        for future in done:
            future.result()
        counter.done += len(done)
