"""One repeat of a repro: as many guest processes as its tests need, turned into one `Observation`."""

import itertools
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from reproof.execution.files import Overlay, View, give_up_overlays, keep_files, run_folder, view_of
from reproof.execution.hubs import notes_on_refusals
from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.measuring import measures_of_repeat
from reproof.execution.process import run_guest, start
from reproof.execution.tally import Tally
from reproof.execution.variables import for_one_repeat
from reproof.processes.tree import KernelRefused
from reproof.repro.values import Outline
from reproof.verdict.observation import Observation

_NEARLY_FULL = 2**20  # free bytes
# An ordinary user's overlay cannot rename a folder that was there, nor change a file of another group.
_OF_THE_OVERLAY = re.compile(r"Invalid cross-device link|Value too large for defined data type")
Result = TypeVar("Result")


def observe(launch: Launch, outline: Outline, repeat: int, log: Log, keep: Path | None = None) -> Observation:
    """`keep` gets a copy of the files that the run writes."""

    def work(launch: Launch, view: View, scratch: Path) -> Observation:
        selection = launch.job.selection
        tally = Tally(outline, selection.one_bug_test, selection.only)
        deadline = time.monotonic() + launch.limits.timeout
        untracked = (*launch.job.untracked, str(scratch / "home"), str(scratch / "tmp"))
        for number in itertools.count():
            own = scratch / str(number)
            job = launch.job._replace(
                selection=selection._replace(done=tuple(tally.outcomes)), untracked=(*untracked, str(own))
            )
            tally.add(*run_guest(replace(launch, job=job), view, own, deadline, log), log.last_line)
            if not tally.goes_on() or time.monotonic() > deadline:
                break
        seen = tally.observation()
        failures = seen.failures
        if (
            isinstance(view, Overlay)
            and not launch.forks
            and any(_OF_THE_OVERLAY.search(str(each)) for each in failures)
        ):
            raise KernelRefused
        seen = replace(seen, measured=measures_of_repeat(seen, launch, view))
        if keep:
            keep_files(view, keep)
        notes = (*seen.notes, *view.notes, *notes_on_refusals(failures, launch.variables))
        return replace(seen, notes=notes, disk_full=shutil.disk_usage(scratch).free < _NEARLY_FULL)

    return in_new_view(launch, repeat, work)


def run_unwatched(launch: Launch, script: Path, log: Log) -> int | None:
    """The exit code of `python SCRIPT` with nothing of ours in it. None where it reaches the time limit."""

    def work(launch: Launch, view: View, scratch: Path) -> int | None:
        ours = re.compile(r"PYTHON(PATH|HASHSEED)|REPROOF_\w+|\w+_NUM_THREADS|TZ")
        plain = replace(launch, variables={k: v for k, v in launch.variables.items() if not ours.fullmatch(k)})
        with start(plain, [view.inside(script)], view, view.plan(scratch), scratch, log) as tree:
            return tree.returncode if tree.wait(launch.limits.timeout) else None

    return in_new_view(launch, 0, work)


def in_new_view(launch: Launch, repeat: int, work: Callable[[Launch, View, Path], Result]) -> Result:
    """Do the work with overlays, or again without them if the kernel refuses."""
    fixed = launch.forks.scratch if launch.forks else None
    with run_folder(fixed) as scratch:
        view = view_of(launch.access, scratch, fixed and fixed.parent)
        try:
            return work(replace(launch, variables=for_one_repeat(launch.variables, scratch, repeat)), view, scratch)
        except KernelRefused:
            if not isinstance(view, Overlay):
                raise
    give_up_overlays(launch.access)
    return in_new_view(launch, repeat, work)
