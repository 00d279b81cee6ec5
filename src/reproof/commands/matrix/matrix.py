"""Which releases have which bugs?"""

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

from reproof.commands.matrix.executor import Executor, LocalExecutor, Settings
from reproof.commands.matrix.redaction import public_text
from reproof.commands.matrix.results import Interrupted, Matrix, NoRowListed, Row, Workload
from reproof.commands.matrix.row import RowSearch
from reproof.environments.cache import eviction
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable, ReproofError, UsageError
from reproof.progress import Progress, quiet
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target, list_repros, load, own_paths
from reproof.repro.values import Repro
from reproof.search.axes.releases import NoReleases, Releases
from reproof.search.engine import Task
from reproof.search.scope import Scope

_WAKE = 0.25  # seconds. On Windows, Ctrl-C does not end a wait


def matrix(
    targets: Sequence[Target] | Target = (),
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    workload: Workload | None = None,
    progress: Progress = quiet,
) -> Matrix:
    """Run each repro against the releases of its package. Ctrl-C raises `Interrupted`, with the cells so far."""
    started, counter = time.monotonic(), _Counter(progress)
    scope, overrides, workload = scope or Scope(), overrides or Overrides(), workload or Workload()
    repros, context = _repros(targets), Context.default(counter.say)
    eviction.limit()  # a mistake in it is not each cell's own
    executor, jobs = _open(scope, overrides, workload, context)

    def row_for(repro: Repro) -> RowSearch:
        experiment = resolve(repro, overrides)
        return RowSearch(experiment, Releases(experiment, None, scope, context), workload.newest, executor)

    with contextlib.closing(executor):
        rows = _plan(repros, row_for, overrides, named=bool(targets))
        complete = _run([row for row in rows if isinstance(row, RowSearch)], executor, jobs, counter)
    finished = tuple(row.row() if isinstance(row, RowSearch) else row for row in rows)
    result = Matrix(finished, overrides, complete, time.monotonic() - started)
    if not complete:
        raise Interrupted(result)
    return result


def _repros(targets: Sequence[Target] | Target) -> list[Repro]:
    given = [targets] if isinstance(targets, Target) else targets or own_paths() or list_repros()
    named: dict[str, Repro] = {}
    for repro in map(load, given):
        if named.setdefault(repro.name, repro).path != repro.path:
            raise UsageError(f"{repro.path}: has the same name as {named[repro.name].path}; rename one of them")
    return list(named.values())


def _open(scope: Scope, overrides: Overrides, workload: Workload, context: Context) -> tuple[Executor, int]:
    """Where the cells run, and how many at a time."""
    settings = Settings(scope.index, scope.fresh, workload.max_download, crowded=True)
    if workload.scheduler is not None:
        from reproof.commands.matrix.dask_executor import DaskExecutor

        cluster = DaskExecutor(workload.scheduler, settings, overrides, context)
        return cluster, workload.jobs or 2 * cluster.threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = workload.jobs or min(cores, 8)
    return LocalExecutor(replace(settings, crowded=jobs > 1), context), jobs


def _run(rows: list[RowSearch], executor: Executor, jobs: int, counter: "_Counter") -> bool:
    """Tells whether it got to the end."""

    def order(each: tuple[int, int, Task]) -> tuple[int, ...]:
        # A few releases at a time for all repros: those that share an environment then use it before the cap on disk
        # use removes it, and seldom wait for each other to build it.
        return each[1] // (2 * jobs), each[0], each[1]

    with ThreadPoolExecutor(jobs, "reproof-cell") as pool:
        try:
            for rounds in itertools.zip_longest(*(search.rounds() for search in rows)):
                tasks = [(row, age, task) for row, each in enumerate(rounds) for age, task in each or ()]
                tasks.sort(key=order)
                counter.total += len(tasks)
                running = {pool.submit(task.run) for _, _, task in tasks}
                while running:
                    done, running = wait(running, _WAKE, FIRST_COMPLETED)
                    for future in done:
                        future.result()
                    counter.done += len(done)
        except BaseException as error:
            pool.shutdown(wait=False, cancel_futures=True)
            executor.call_off()
            if isinstance(error, KeyboardInterrupt):
                return False
            raise
    return True


@dataclass
class _Counter:
    progress: Progress
    done: int = 0
    total: int = 0

    def say(self, step: str) -> None:
        self.progress(f"{self.done} of {self.total} cells: {step}" if self.total else step)


def _plan(
    repros: list[Repro], row_for: Callable[[Repro], RowSearch], overrides: Overrides, named: bool
) -> list[RowSearch | Row]:
    """A repro that cannot be searched gets a row that says why, unless it is a mistake in the command."""
    rows: list[RowSearch | Row] = []
    errors: list[ReproofError] = []
    for repro in repros:
        try:
            rows.append(row_for(repro))
        except (UsageError, IndexUnreachable) as error:
            if named and not isinstance(error, NoReleases | IndexUnreachable):
                raise
            errors.append(error)
            row, said = Row(repro=repro, package=repro.setup().package), public_text(str(error), repro.root)
            rows.append(replace(row, error=said) if isinstance(error, IndexUnreachable) else replace(row, problem=said))
    if len(errors) == len(rows):
        if unreachable := [error for error in errors if isinstance(error, IndexUnreachable)]:
            failure = NoRowListed(*unreachable[0].args)
            failure.so_far = Matrix(tuple(row for row in rows if isinstance(row, Row)), overrides)
            raise failure
        raise errors[0] if errors else UsageError("matrix: there are no repros; name one, or add one to repros/")
    return rows
