"""Which releases have which bugs?"""

import contextlib
import itertools
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace

from reproof.environments.cache import eviction
from reproof.environments.recipes import Recipe
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable, ReproofError, UsageError
from reproof.commands.matrix.results import Interrupted, Matrix, Row, Workload
from reproof.repro.overrides import Overrides
from reproof.search.probe import Probe
from reproof.progress import Progress, quiet
from reproof.environments.index.release import Release
from reproof.repro.values import Repro
from reproof.commands.bisect import release_prober
from reproof.commands.matrix.executor import Job, Machine, Executor, Settings
from reproof.search.prober import Prober
from reproof.commands.matrix.redaction import public_text
from reproof.search.axes.releases import list_releases, pinned_version, read_version
from reproof.search.bisection import Scope
from reproof.commands.matrix.row import Survey, Task
from reproof.repro.targets import Target, list_repros, load, own_paths


def matrix(
    targets: Sequence[Target] | Target = (),
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    workload: Workload | None = None,
    progress: Progress = quiet,
) -> Matrix:
    """Run each repro against the releases of its package. Ctrl-C raises `Interrupted`, with the cells so far."""
    started, tally = time.monotonic(), _Tally(progress)
    scope, overrides, workload = scope or Scope(), overrides or Overrides(), workload or Workload()
    repros, context = _repros(targets), Context.default(tally.say)
    eviction.limit()  # a mistake in it is not each cell's own
    site, jobs = _open(scope, overrides, workload, context)
    with contextlib.closing(site):
        rows = _Planner(site, scope, overrides, workload, context).plan(repros, named=bool(targets))
        complete = _run([row for row in rows if isinstance(row, Survey)], site, jobs, tally)
    finished = tuple(row.row() if isinstance(row, Survey) else row for row in rows)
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
    terms = Settings(scope.index, scope.fresh, workload.max_download, crowded=True)
    if workload.scheduler is not None:
        from reproof.commands.matrix.dask_executor import Cluster

        cluster = Cluster(workload.scheduler, terms, overrides, context)
        return cluster, workload.jobs or 2 * cluster.threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = workload.jobs or min(cores, 8)
    return Machine(replace(terms, crowded=jobs > 1), context), jobs


def _run(surveys: list[Survey], site: Executor, jobs: int, tally: "_Tally") -> bool:
    """Tells whether it got to the end."""

    def order(each: tuple[int, Task]) -> tuple[int, ...]:
        # A few releases at a time for all repros: those that share an environment then use it before the cap on disk
        # use removes it, and seldom wait for each other to build it.
        return each[1].age // (2 * jobs), each[0], each[1].age

    with ThreadPoolExecutor(jobs, "reproof-cell") as pool:
        try:
            for rounds in itertools.zip_longest(*(survey.rounds() for survey in surveys)):
                tasks = sorted(((row, task) for row, each in enumerate(rounds) for task in each or ()), key=order)
                tally.total += len(tasks)
                for future in as_completed([pool.submit(task.run) for _, task in tasks]):
                    future.result()
                    tally.done += 1
        except BaseException as error:
            pool.shutdown(wait=False, cancel_futures=True)
            site.call_off()
            if isinstance(error, KeyboardInterrupt):
                return False
            raise
    return True


@dataclass
class _Tally:
    progress: Progress
    done: int = 0
    total: int = 0

    def say(self, step: str) -> None:
        self.progress(f"{self.done} of {self.total} cells: {step}" if self.total else step)


@dataclass(frozen=True)
class _Dispatcher(Prober):
    """Hands each probe to a site, so that a `ReleaseProber` decides all else just as it does for `bisect`."""

    site: Executor = field(kw_only=True)
    sizes: dict[str, int] = field(default_factory=dict)

    def probe(self, version: str, recipe: Recipe) -> Probe:
        return self.site.judge(
            Job(self.repro, self.overrides, version, recipe.spec, recipe.refresh, self.sizes[version])
        )


class _NoReleases(UsageError):
    pass


@dataclass
class _Planner:
    site: Executor
    scope: Scope
    overrides: Overrides
    workload: Workload
    context: Context

    def plan(self, repros: list[Repro], named: bool) -> list[Survey | Row]:
        """A repro that cannot be surveyed gets a row that says why, unless it is a mistake in the command."""
        rows: list[Survey | Row] = []
        errors: list[ReproofError] = []
        for repro in repros:
            try:
                rows.append(self._survey(repro))
            except (UsageError, IndexUnreachable) as error:
                if named and not isinstance(error, _NoReleases | IndexUnreachable):
                    raise
                errors.append(error)
                row, said = Row(repro=repro, package=repro.setup().package), public_text(str(error), repro.root)
                rows.append(
                    replace(row, error=said) if isinstance(error, IndexUnreachable) else replace(row, problem=said)
                )
        if len(errors) == len(rows):
            raise errors[0] if errors else UsageError("matrix: there are no repros; name one, or add one to repros/")
        return rows

    def _survey(self, repro: Repro) -> Survey:
        prober = _Dispatcher(repro, self.overrides, self.context, self.scope.fresh, site=self.site)
        judge = release_prober(prober, None, self.scope)
        everything = list_releases(judge.prober, judge.package, self.scope.index)
        prober.sizes.update({release.version: release.size for release in everything})
        typed = pinned_version(repro, self.overrides, judge.package)
        pinned = read_version(typed, "dependencies") if typed else None
        pin = next((release for release in everything if read_version(release.version, "") == pinned), None)
        listed = self._in_range(everything, pin, judge.package)
        newest = listed[-(self.workload.newest or len(listed)) :]
        wanted = [pin, *newest] if pin and pin in listed and pin not in newest else newest
        return Survey(judge, listed, wanted, pin, may_switch=self.scope.deps is None)

    def _in_range(self, everything: list[Release], pin: Release | None, package: str) -> list[Release]:
        first = read_version(self.scope.first, "--from") if self.scope.first else None
        last = read_version(self.scope.last, "--to") if self.scope.last else None
        listed = []
        for release in everything:
            version = read_version(release.version, "")
            asked = self.scope.pre or not version.is_prerelease or release is pin or version in (first, last)
            if asked and (first or version) <= version <= (last or version):
                listed.append(release)
        if not listed:
            span = f"{everything[0].version} to {everything[-1].version}"
            raise _NoReleases(f"--from, --to: {package} has no release between them; the index has {span}")
        return listed
