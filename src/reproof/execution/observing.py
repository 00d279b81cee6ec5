"""One repeat of a repro: as many guest processes as its tests need, turned into one `Observation`."""

import contextlib
import itertools
import re
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reproof.errors import Untestable
from reproof.execution.confinement import hindrances
from reproof.execution.confinement.folders import new_workspace
from reproof.execution.confinement.overlay_view import OverlayView
from reproof.execution.confinement.view import View
from reproof.execution.files import keep_files
from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.measuring import measures_of_repeat
from reproof.execution.models.settings import notes_on_credentials
from reproof.execution.process import run_guest, start
from reproof.execution.stage import Stage
from reproof.execution.tally import Tally
from reproof.guest.report import PATH_ENTRY
from reproof.processes.tree import KernelRefused
from reproof.protocol import codec
from reproof.protocol.confinement import GUARD_VARIABLE, Attempt, Incident
from reproof.protocol.obstacles import Obstacle
from reproof.repro.values import Outline
from reproof.verdict.observation import Observation

_NEARLY_FULL = 2**20  # free bytes
_MOST_TRIES = 6  # each with a view that is prepared for what the one before was refused
_OUR_VARIABLES = re.compile(r"PYTHON(PATH|HASHSEED)|REPROOF_(?!BEFORE$)\w+|\w+_NUM_THREADS|TZ")


class _Try(NamedTuple):
    stage: Stage
    seen: Observation
    incidents: list[Incident]  # those that changed the run's course


def observe(
    launch: Launch,
    outline: Outline,
    repeat: int,
    log: Log,
    keep: Path | None = None,
    afterwards: Callable[[View], None] = lambda _: None,
) -> Observation:
    """`keep` gets a copy of the files that the run writes. Several threads may observe at once."""
    with _last_try(launch, repeat, log, lambda stage: _run_the_tests(stage, outline, log)) as (stage, seen, incidents):
        view = stage.view
        seen = replace(seen, measured=measures_of_repeat(seen, launch, view))
        if keep:
            keep_files(view, keep)
        afterwards(view)
        notes = [*seen.notes, *notes_on_credentials(seen.failures, launch.variables)]
        if view.host.weakness and not launch.access.isolation:
            notes.append(view.host.weakness)
        seen = replace(seen, notes=tuple(notes), disk_full=shutil.disk_usage(stage.scratch).free < _NEARLY_FULL)
        installs = hindrances.own_installs(view, launch.job.code.installed or ())
        return hindrances.marked(seen, [*installs, *incidents], view)


def run_unwatched(launch: Launch, script: Path, log: Log) -> int | None:
    """The exit code of `python SCRIPT` with nothing of ours in it. None where it reaches the time limit.

    Raises `Untestable` where confinement has changed the script's course.
    """
    exit_codes = []

    def run_script(stage: Stage) -> Observation:
        view = stage.view
        stage.variables = {name: value for name, value in stage.variables.items() if not _OUR_VARIABLES.fullmatch(name)}
        if not view.host.can_supervise:  # only the guard can refuse a write
            guard = view.guard().with_paths(launch.platform.inside)
            stage.variables |= {"PYTHONPATH": PATH_ENTRY, GUARD_VARIABLE: codec.write(guard)}
        with start(stage, [view.inside(script)], view.confinement(), stage.scratch, log) as tree:
            exit_codes.append(tree.returncode if tree.wait(launch.limits.timeout) else None)
        return Observation()

    with _last_try(launch, 0, log, run_script) as (stage, _, incidents):
        if incidents:
            raise Untestable(hindrances.in_words(incidents[0], stage.view), Obstacle.CONFINED)
    return exit_codes[-1]


def _run_the_tests(stage: Stage, outline: Outline, log: Log) -> Observation:
    launch = stage.launch
    selection = launch.job.selection
    tally = Tally(outline, selection.one_bug_test, selection.only)
    deadline = time.monotonic() + launch.limits.timeout
    private_folders = (stage.home, stage.view.temporary, stage.models)
    for number in itertools.count():
        folder = stage.scratch / str(number)
        job = launch.job._replace(
            selection=selection._replace(done=tuple(tally.outcomes)),
            untracked=(*launch.job.untracked, *map(str, (*private_folders, folder))),
        )
        transcript, endings = run_guest(stage, job, folder, deadline, log)
        tally.add(transcript, endings, log.last_line)
        if not tally.goes_on() or time.monotonic() > deadline:
            break
    return tally.observation()


@contextlib.contextmanager
def _last_try(launch: Launch, repeat: int, log: Log, run: Callable[[Stage], Observation]) -> Iterator[_Try]:
    """Runs again for as long as another view could give the run what it was refused."""
    for tries_left in reversed(range(_MOST_TRIES)):
        workspace_to_be = launch.forks.workspace() if launch.forks else new_workspace()
        with workspace_to_be as workspace, Stage(launch, workspace, repeat) as stage:
            try:
                with stage.compiling():
                    seen = run(stage)
            except KernelRefused:
                if not stage.view.layers.folders or not tries_left:
                    raise
                launch.lessons.layers_fail = True
                continue
            stage.keep_downloads()
            incidents = hindrances.that_matter(stage.incidents(), stage.view, seen, log.last_output)
            if not tries_left or not _learns_from(incidents, stage):
                yield _Try(stage, seen, incidents)
                return
        log.note("[reproof: again, with a private copy of what the run wanted]")
        launch = replace(launch, forks=None)  # the forks keep the view that they began with


def _learns_from(incidents: list[Incident], stage: Stage) -> bool:
    view = stage.view
    lessons = stage.launch.lessons
    if Incident(Attempt.INTERRUPTED) in incidents:  # that was chance, so the same view will do
        return True
    curable = [incident for incident in incidents if view.can_provide_for(incident)]
    for incident in curable:
        if isinstance(view, OverlayView) and view.needs_a_mirror_for(incident):
            lessons.needs_mirror = True
        else:
            lessons.wanted |= {Path(view.outside(incident.subject))}
    return bool(curable)
