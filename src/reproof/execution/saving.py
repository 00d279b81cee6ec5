"""Runs the script of --before, once for a whole command, and keeps its files for each run of the repro."""

import contextlib
import threading
import time
import weakref
from dataclasses import dataclass
from pathlib import Path

from reproof.environments.cache.copies import scratch_folder
from reproof.environments.context import Context
from reproof.errors import Untestable
from reproof.execution.confinement.access import Access, Lessons, is_inside
from reproof.execution.confinement.saved_files import Location, Place, SavedFiles, deleted_in, give_to, take_from
from reproof.execution.confinement.view import View
from reproof.execution.launch import Mode, launch_for
from reproof.execution.log import Log
from reproof.execution.observing import observe
from reproof.execution.running import environment_for
from reproof.protocol.failure import Failure
from reproof.protocol.job import Extras
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.saver import savers_for
from reproof.verdict.observation import Observation

# Its code is left unmarked, since a pickle may hold its functions.
_UNMARKED = Mode(extras=Extras(only_time=True, track_files=True))
_MOST_NAMED = 4  # files, in a note
_ONE_AT_A_TIME = threading.Lock()


class _ScriptFailed(Untestable):
    """On another Python, with the dependencies that it had, the script may work."""


@dataclass(frozen=True)
class Saving:
    """A run of the script that went well."""

    saver: Experiment
    environment: Environment
    files: SavedFiles
    observation: Observation

    def give_to(self, view: View) -> None:
        try:
            give_to(view, self.files)
        except OSError as error:
            name = self.saver.repro.path.name
            raise Untestable(
                f"the files that {name} wrote could not be given to the repro: {error}", Obstacle.CONFINED
            ) from None

    def lessons_for(self, access: Access) -> Lessons:
        """A view must be prepared for the files that lie outside the repro's own folders."""
        return Lessons(frozenset(path for path in self.files.on_the_disk if not is_inside(path, access.roots)))

    @property
    def note(self) -> str:
        names = [_name_of(location, self.saver.folder) for location in self.files.copies]
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
        wrote = f", and wrote {', '.join(names)}" if names else ""
        return f"{self.saver.repro.path.name} ran first, {_setting(self.saver, self.environment)}{wrote}"


def saving_for(experiment: Experiment, context: Context) -> Saving:
    """Raises `Untestable` where the script cannot run, fails or saves nothing."""
    # The first experiment to ask decides the rest, so that a run in another way or release gets the very same files.
    key = experiment.before, experiment.folder, experiment.isolated
    with _ONE_AT_A_TIME:
        if key not in context.savings:
            try:
                context.savings[key] = _save(savers_for(experiment), context)
            except Untestable as reason:
                context.savings[key] = reason
    outcome: Saving | Untestable = context.savings[key]
    if isinstance(outcome, Untestable):
        raise Untestable(str(outcome), outcome.cause)
    return outcome


def _save(savers: list[Experiment], context: Context) -> Saving:
    failures: dict[str, Untestable] = {}  # by the Python that it ran on
    refusals = []
    for saver in savers:
        with contextlib.ExitStack() as stack:
            try:
                environment = stack.enter_context(environment_for(saver, context))
            except Untestable as reason:
                refusals.append(reason)
                continue
            try:
                if environment.python not in failures:
                    return _run(saver, environment, context)
            except _ScriptFailed as reason:
                failures[environment.python] = reason
    if failures:
        raise next(iter(failures.values()))
    raise Untestable(
        f"{savers[0].repro.path.name} was to run first, but has no environment: {refusals[-1]}", refusals[-1].cause
    )


def _run(saver: Experiment, environment: Environment, context: Context) -> Saving:
    name = saver.repro.path.name
    context.progress(f"running {name} first")
    launch = launch_for(environment, saver, context, _UNMARKED)
    log = Log(context.cache.folder("logs"), saver.repro.name)
    started = time.time_ns()
    taken: list[SavedFiles] = []
    deleted: list[Path] = []
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(scratch_folder(context.cache))

        def take_files(view: View) -> None:
            try:
                deleted.extend(deleted_in(view, started))
                taken.append(take_from(view, store))
            except OSError as error:
                raise Untestable(
                    f"the files that {name} wrote could not be copied: {error.strerror}", Obstacle.SAVING_FAILED
                ) from None

        seen = observe(launch, saver.repro.outline, 0, log, afterwards=take_files)
        problem = _why_it_failed(seen, log) or _why_files_will_not_do(taken[0], deleted, saver)
        if problem:
            error_class = _ScriptFailed if seen.failures and not seen.hindered else Untestable
            cause = Obstacle.CONFINED if seen.hindered else Obstacle.SAVING_FAILED
            raise error_class(f"{name} ran first, {_setting(saver, environment)}, but {problem}", cause)
        weakref.finalize(taken[0], stack.pop_all().close)
    return Saving(saver, environment, taken[0], seen)


def _why_it_failed(seen: Observation, log: Log) -> str | None:
    obstacle = seen.hindered or seen.wrong_code or seen.untestable
    if obstacle:
        return obstacle
    if seen.disk_full:
        return "the disk filled up; free some space"
    failures = [failure for failure in seen.failures if not failure.caught]
    if failures:
        return f"failed: {failures[0]}; {_advice(failures[0], log)}"
    if not any(outcome.ran and outcome.skipped is None for outcome in seen.outcomes):
        return f"did not run to its end; its output is in {log.path}"
    return None


def _advice(failure: Failure, log: Log) -> str:
    if any("builtins.ImportError" in raised.types for raised in failure.chain):
        return "add or change the package with --before-with"
    return f"its output is in {log.path}"


def _why_files_will_not_do(files: SavedFiles, deleted: list[Path], saver: Experiment) -> str | None:
    if deleted:
        name = _name_of(Location(Place.DISK, deleted[0]), saver.folder)
        return f"deleted your {name}, which the repro would still find; move it out of the way"
    if not files.copies and not saver.overrides.allow_write:
        return "wrote no file; it is to save what the repro loads"
    return None


def _setting(saver: Experiment, environment: Environment) -> str:
    names = saver.spec.exact_names or sorted(filter(None, [saver.package]))
    versions = [f"{name} {environment.packages[name]}" for name in names if name in environment.packages]
    python = f"on Python {environment.python}"
    return f"with {', '.join(versions[:_MOST_NAMED])} {python}" if versions else python


def _name_of(location: Location, folder: Path) -> str:
    place, path = location
    if path.is_relative_to(folder):
        path = path.relative_to(folder)
    return f"{place}{path.as_posix()}"
