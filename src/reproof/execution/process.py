"""One guest process under limits."""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reproof.environments.python.platforms import Platform
from reproof.errors import ReproofError
from reproof.execution.endings import endings_of, read_stack
from reproof.execution.files import View, watched_folders
from reproof.execution.growth import note_growth
from reproof.execution.launch import Launch, Limits
from reproof.execution.log import Log
from reproof.execution.measuring import measures_of_process
from reproof.execution.transcript import Transcript
from reproof.guest.report import PATH_ENTRY
from reproof.processes.tree import ProcessTree
from reproof.protocol import codec
from reproof.protocol.failure import Failure, Limit
from reproof.protocol.job import JOB_FILE, REPORT_FILE, STACK_FILE

if TYPE_CHECKING:
    from reproof.execution.forks import Forks

_POLL = 0.1  # seconds


def run_guest(launch: Launch, view: View, folder: Path, deadline: float, log: Log) -> tuple[Transcript, list[Failure]]:
    """What the guest said, and the crashes and endings that it could not say. `folder` is this process's own."""
    job_file = write_job(launch, view, folder)
    report, stack = folder / REPORT_FILE, folder / STACK_FILE
    report.touch()
    stack.touch()

    def outside(path: str) -> str:
        return view.outside(launch.platform.outside(path))

    transcript = Transcript(report, outside)
    watched = watched_folders(view) if launch.job.extras.track_files else []
    plan = view.plan(folder) | {"watched": watched, "report": str(report)}
    words = [Path(PATH_ENTRY), job_file]
    with launch.forks.fork(job_file, plan) if launch.forks else start(launch, words, view, plan, folder, log) as tree:
        stopped = _watch(tree, transcript, launch.limits, deadline, launch.context.cancelled)
        if stopped and transcript.python:
            _ask_for_stack(tree, stack, launch.platform)
    dump = stack.read_text(encoding="utf-8", errors="replace")
    windows = launch.platform.name == "windows"
    last_words = dump + log.last_line if windows else dump
    endings = endings_of(transcript, stopped, 0 if stopped else tree.returncode, last_words, windows)
    transcript.output = log.last_output.decode(errors="replace")
    transcript.measured = measures_of_process(transcript, launch, log)
    frames = read_stack(dump, outside, launch.access.edits) if endings else ()
    for ending in endings:
        log.note("\n".join([f"\n[reproof: {ending}]", *(f"  {frame} (line {frame.line})" for frame in frames)]))
    return transcript, [ending._replace(stack=frames) for ending in endings]


def write_job(launch: Launch, view: View, folder: Path) -> Path:
    def inside(path: str) -> str:
        return launch.platform.inside(view.inside(Path(path)))

    folder.mkdir()
    job = launch.job._replace(folder=str(folder), guard=view.guard())
    (folder / JOB_FILE).write_text(codec.write(job.with_paths(inside)), encoding="utf-8")
    return folder / JOB_FILE


@contextlib.contextmanager
def start(
    launch: Launch, words: Sequence[Path], view: View, plan: dict[str, Any] | None, folder: Path, log: Log
) -> Iterator[ProcessTree]:
    """The launch's Python, with these arguments."""
    platform, variables = launch.platform, dict(launch.variables)
    if launch.checkout:
        variables["REPROOF_CHECKOUT"] = platform.inside(view.inside(launch.checkout))
    if launch.debug:
        variables["TERM"] = os.environ.get("TERM", "dumb")
    python, own = platform.command(launch.python, variables, folder, launch.context)
    command = [*python, *map(platform.inside, words)]
    here = view.inside(launch.access.folder)
    with log.capturing() as sink, ProcessTree(command, here, own, sink, plan, attached=launch.debug) as tree:
        yield tree


def _watch(
    tree: "ProcessTree | Forks", transcript: Transcript, limits: Limits, deadline: float, cancelled: threading.Event
) -> Failure | None:
    """Wait for the process, or for the first limit that it passes."""
    while not tree.wait(_POLL / 4 if transcript.memory_bases else _POLL):
        if cancelled.is_set():
            raise ReproofError("the run was called off")
        now = time.monotonic()
        transcript.catch_up()
        if limits.hang is not None and transcript.clock is not None and now - transcript.clock > limits.hang:
            return Failure(limit=Limit.HANG, ending=f"was still running after {limits.hang:g} s")
        if now > deadline:
            return Failure(limit=Limit.TIME, ending=f"timed out after {limits.timeout:g} s (see --timeout)")
        if transcript.memory_bases:
            grown = note_growth(tree.pid, transcript)
            if grown >= (limits.growth or math.inf):
                return Failure(ending=f"grew by {grown:.0f} MB, and was stopped", noticed_by="grows")
        gigabytes = limits.memory or default_memory()
        if gigabytes < math.inf and tree.holds_more_than(int(gigabytes * 2**30)):
            return Failure(limit=Limit.MEMORY, ending=f"used more than {gigabytes:.3g} GB of memory (see --memory)")
    return None


def default_memory() -> float:
    """Half of what the machine, or the container, has."""
    import psutil

    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total / 2 / 2**30


def _ask_for_stack(tree: "ProcessTree | Forks", stack: Path, platform: Platform) -> None:
    """On Windows the guest cannot be asked, and writes a hang's stack by a timer."""
    before = stack.stat().st_size
    if platform.name != "windows":
        with contextlib.suppress(ProcessLookupError):
            os.kill(tree.pid, signal.SIGUSR2)
    for _ in range(80 if platform.name == "windows" else 20):
        written = stack.stat().st_size > before
        if tree.wait(0.01) or written:
            return
