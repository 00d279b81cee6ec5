"""One guest process under limits."""

import contextlib
import functools
import math
import os
import signal
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from reproof.errors import ReproofError
from reproof.execution.confinement.access import is_inside
from reproof.execution.endings import endings_of, read_stack
from reproof.execution.files import watched_folders
from reproof.execution.forking import Forks
from reproof.execution.growth import note_growth
from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.measuring import measures_of_process
from reproof.execution.stage import Stage
from reproof.execution.transcript import Transcript
from reproof.guest.report import PATH_ENTRY
from reproof.processes.tree import ProcessTree
from reproof.protocol import codec
from reproof.protocol.confinement import Confinement
from reproof.protocol.events import FilesOpened
from reproof.protocol.failure import Failure, Limit
from reproof.protocol.job import JOB_FILE, REPORT_FILE, STACK_FILE, Job

_POLL = 0.1  # seconds
_DEBUGGERS_STREAMS = (0, 2, 2)  # our standard output stays free for the result

Running = ProcessTree | Forks


def run_guest(stage: Stage, job: Job, folder: Path, deadline: float, log: Log) -> tuple[Transcript, list[Failure]]:
    """What the guest said, and the crashes and endings that it could not say. `folder` is this process's own."""
    launch = stage.launch
    is_windows = launch.platform.name == "windows"
    job_file = write_job(stage, job, folder)
    report = folder / REPORT_FILE
    report.touch()
    transcript = Transcript(report, stage.outside)
    with (folder / STACK_FILE).open("a+b") as stack:
        with _running(stage, job_file, report, log) as running:
            stopped = _watch(running, transcript, launch, deadline)
            if stopped and transcript.python:
                _ask_for_stack(running, stack, is_windows)
        stack.seek(0)
        dump = stack.read().decode(errors="replace").replace("\r\n", "\n")
    last_words = dump + log.last_line if is_windows else dump
    endings = endings_of(transcript, stopped, 0 if stopped else running.returncode, last_words, is_windows)
    transcript.output = log.last_output.decode(errors="replace")
    transcript.measured = measures_of_process(transcript, launch, log)
    if not endings:
        return transcript, []
    frames = read_stack(dump, functools.partial(_readable_by_the_run, stage), launch.access.edits)
    for ending in endings:
        log.note("\n".join([f"\n[reproof: {ending}]", *(f"  {frame} (line {frame.line})" for frame in frames)]))
    return transcript, [ending._replace(stack=frames) for ending in endings]


def write_job(stage: Stage, job: Job, folder: Path) -> Path:
    def inside(path: str) -> str:
        return stage.launch.platform.inside(stage.view.inside(Path(path)))

    job = job._replace(folder=str(folder), guard=None).with_paths(inside)
    guard = stage.view.guard().with_paths(stage.launch.platform.inside)  # its paths are real ones, even in a mirror
    folder.mkdir()
    (folder / JOB_FILE).write_text(codec.write(job._replace(guard=guard)), encoding="utf-8")
    return folder / JOB_FILE


@contextlib.contextmanager
def start(
    stage: Stage, arguments: Sequence[Path], confinement: Confinement | None, folder: Path, log: Log
) -> Iterator[ProcessTree]:
    """The launch's Python, with these arguments. `folder` is this process's own."""
    launch = stage.launch
    python, variables = launch.platform.command(stage.python, stage.variables, folder, launch.context)
    command = [*python, *map(launch.platform.inside, arguments)]
    working_directory = stage.view.inside(launch.access.folder)
    streams = _DEBUGGERS_STREAMS if launch.debug else ()
    with (
        log.capturing() as sink,
        ProcessTree(command, working_directory, variables, sink, confinement, streams) as tree,
    ):
        yield tree


def default_memory() -> float:
    """In gigabytes: half of what the machine, or the container, has."""
    import psutil

    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total / 2 / 2**30


def _running(stage: Stage, job_file: Path, report: Path, log: Log) -> contextlib.AbstractContextManager[Running]:
    view = stage.view
    if stage.launch.forks:
        confinement = view.confinement() if view.layers.folders else None
        return stage.launch.forks.fork(job_file, confinement.mounts if confinement else None)
    confinement = view.confinement()
    if confinement and stage.launch.job.extras.track_files:
        watched = watched_folders(view)
        if watched is None:
            report.write_text(codec.write(FilesOpened(None)) + "\n")
        else:
            confinement = confinement._replace(watched=watched, report=str(report))
    return start(stage, [Path(PATH_ENTRY), job_file], confinement, job_file.parent, log)


def _watch(running: Running, transcript: Transcript, launch: Launch, deadline: float) -> Failure | None:
    """Waits for the process, or for the first limit that it passes."""
    while not running.wait(_POLL / 4 if transcript.memory_bases else _POLL):
        if launch.context.cancelled.is_set():
            raise ReproofError("the run was called off")
        passed = _time_limit_passed(transcript, launch, deadline) or _memory_limit_passed(running, transcript, launch)
        if passed:
            return passed
    return None


def _time_limit_passed(transcript: Transcript, launch: Launch, deadline: float) -> Failure | None:
    now = time.monotonic()
    transcript.catch_up()
    hang = launch.limits.hang
    if hang is not None and transcript.clock is not None and now - transcript.clock > hang:
        return Failure(limit=Limit.HANG, ending=f"was still running after {hang:g} s")
    if now > deadline:
        return Failure(limit=Limit.TIME, ending=f"timed out after {launch.limits.timeout:g} s (see --timeout)")
    return None


def _memory_limit_passed(running: Running, transcript: Transcript, launch: Launch) -> Failure | None:
    if transcript.memory_bases:
        grown = note_growth(running.pid, transcript)
        if grown >= (launch.limits.growth or math.inf):
            return Failure(ending=f"grew by {grown:.0f} MB, and was stopped", noticed_by="grows")
    gigabytes = launch.limits.memory or default_memory()
    if gigabytes < math.inf and running.holds_more_than(int(gigabytes * 2**30)):
        return Failure(limit=Limit.MEMORY, ending=f"used more than {gigabytes:.3g} GB of memory (see --memory)")
    return None


def _ask_for_stack(running: Running, stack: IO[bytes], is_windows: bool) -> None:
    """On Windows the guest cannot be asked, and writes a hang's stack by a timer."""
    size_before = os.fstat(stack.fileno()).st_size
    if not is_windows:
        with contextlib.suppress(ProcessLookupError):
            os.kill(running.pid, signal.SIGUSR2)
    for _ in range(80 if is_windows else 20):
        has_begun = os.fstat(stack.fileno()).st_size > size_before
        if running.wait(0.01) or has_begun:  # the wait gives it time to finish
            return


def _readable_by_the_run(stage: Stage, guests_path: str) -> str:
    """We quote a line from each file of a stack, and a stranger's code can name any file there."""
    path = stage.outside(guests_path)
    isolation = stage.launch.access.isolation
    if isolation is None or Path(path) == isolation.script:
        return path
    readable = map(Path, stage.view.places().readable or ())
    return path if is_inside(Path(path).resolve(), readable) else f"<{Path(path).name}>"
