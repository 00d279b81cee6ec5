"""One guest process under limits."""

import contextlib
import json
import math
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reproof.environments.python.platforms import Platform
from reproof.errors import ReproofError
from reproof.execution.files import View, watched_folders
from reproof.execution.launch import Launch, Limits
from reproof.execution.log import Log
from reproof.execution.transcript import Transcript, read_stack
from reproof.guest.report import PATH_ENTRY
from reproof.processes.tree import ProcessTree
from reproof.protocol.failure import Failure

if TYPE_CHECKING:
    from reproof.execution.forks import Forks

_POLL = 0.1  # seconds


def run_guest(launch: Launch, view: View, folder: Path, deadline: float, log: Log) -> tuple[Transcript, list[Failure]]:
    """What the guest said, and the crashes and endings that it could not say. `folder` is this process's own."""
    report, stack = folder / "report.jsonl", folder / "stack.txt"
    job = write_job(launch, view, folder, {"report": report, "stack": stack})
    report.touch()
    stack.touch()

    def outside(path: str) -> str:
        return view.outside(launch.platform.outside(path))

    transcript = Transcript(report, outside)
    watched = watched_folders(view) if launch.job.get("track") else []
    plan = view.plan(folder) | {"watched": watched, "report": str(report)}
    words = [Path(PATH_ENTRY), job]
    with launch.forks.fork(job, plan) if launch.forks else start(launch, words, view, plan, folder, log) as tree:
        stopped = _watch(tree, transcript, launch.limits, deadline, launch.context.cancelled)
        if stopped and transcript.python:
            _ask_for_stack(tree, stack, launch.platform)
    if launch.job["script"] and not launch.debug and any("prints" in each for each in launch.job["signatures"]):
        # All of a script's output is its own, whichever process or language writes it.
        transcript.measured |= {"output": log.last_output.decode(errors="replace"), "cut": log.is_cut}
    dump = stack.read_text(encoding="utf-8", errors="replace")
    windows = launch.platform.name == "windows"
    endings = transcript.endings(stopped, 0 if stopped else tree.returncode, dump + log.last_line * windows, windows)
    frames = read_stack(dump, outside, launch.access.edits) if endings else ()
    for ending in endings:
        log.note("\n".join([f"\n[reproof: {ending}]", *(f"  {frame} (line {frame.line})" for frame in frames)]))
    return transcript, [ending._replace(stack=frames) for ending in endings]


def write_job(launch: Launch, view: View, folder: Path, more: Mapping[str, Any]) -> Path:
    folder.mkdir()
    job = {**launch.job, "guard": view.guard(), "hang": launch.limits.hang, **more}
    text = json.dumps(job, default=lambda path: launch.platform.inside(view.inside(path)))
    (folder / "job.json").write_text(text, encoding="utf-8")
    return folder / "job.json"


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
        if overdue := transcript.overdue(limits.hang, limits.timeout, deadline):
            return overdue
        if transcript.memory_bases:
            from reproof.execution.growth import note_growth

            if (grown := note_growth(tree.pid, transcript)) >= (limits.growth or math.inf):
                return Failure(ending=f"grew by {grown:.0f} MB, and was stopped", noticed_by="grows")
        gigabytes = limits.memory or default_memory()
        if tree.holds_more_than(int(gigabytes * 2**30)):
            return Failure(ending=f"used more than {gigabytes:.3g} GB of memory (see --memory)")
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
