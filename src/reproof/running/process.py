"""One guest process under limits."""

import contextlib
import json
import os
import signal
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.platforms import Platform
from reproof.environments.workshop import Workshop
from reproof.guest.crashes import signal_behind
from reproof.model.observation import Failure
from reproof.processes.tree import ProcessTree
from reproof.running.log import Log
from reproof.running.transcript import Transcript, read_stack

DEFAULT_TIMEOUT = 900.0  # seconds
_POLL = 0.1  # seconds


@dataclass(frozen=True)
class Limits:
    timeout: float
    memory: float | None = None  # gigabytes; None for half of the machine's
    hang: float | None = None


@dataclass(frozen=True)
class Launch:
    python: Path
    job: Mapping[str, object]
    folder: Path  # for the job's and the report's files
    scratch: Path
    variables: Mapping[str, str]
    limits: Limits
    deadline: float
    platform: Platform
    workshop: Workshop


def run_guest(launch: Launch, log: Log) -> tuple[Transcript, Failure | None]:
    """What the guest said, and how the process ended, unless it finished its work and exited with 0."""
    launch.folder.mkdir()
    job, report, stack = (launch.folder / name for name in ("job.json", "report.jsonl", "stack.txt"))
    platform, files = launch.platform, {"report": report, "stack": stack, "scratch": launch.scratch}
    job.write_text(json.dumps({**launch.job, **files}, default=platform.inside), encoding="utf-8")
    report.touch()
    stack.touch()
    transcript = Transcript(report, platform.outside)

    with (
        platform.starting(launch.python, launch.variables, launch.workshop) as (python, variables),
        log.capturing() as sink,
        ProcessTree([*python, "-m", "reproof.guest", platform.inside(job)], launch.scratch, variables, sink) as tree,
    ):
        stopped = _watch(tree, transcript, launch)
        if stopped and transcript.python:
            _ask_for_stack(tree, stack, platform)
    if not stopped:  # what a process says while we kill it does not count
        transcript.catch_up()

    dump = stack.read_text(encoding="utf-8", errors="replace")
    died_of = None if stopped else signal_behind(tree.returncode, dump + log.last_line, platform.name == "windows")
    ending = stopped or _ending(tree.returncode, died_of, transcript)
    if ending:
        ending = replace(ending, stack=read_stack(dump, platform.outside))
        log.note("\n".join([f"\n[reproof: {ending}]", *(f"  {frame} (line {frame.line})" for frame in ending.stack)]))
    return transcript, ending


def _watch(tree: ProcessTree, transcript: Transcript, launch: Launch) -> Failure | None:
    """Wait for the process, or for the first limit that it passes."""
    limits = launch.limits
    while not tree.wait(_POLL):
        now = time.monotonic()
        transcript.catch_up()
        if limits.hang is not None and transcript.clock is not None and now - transcript.clock > limits.hang:
            return Failure(hung=True, ending=f"was still running after {limits.hang:g} s")
        if now > launch.deadline:
            return Failure(ending=f"timed out after {limits.timeout:g} s (see --timeout)")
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


def _ask_for_stack(tree: ProcessTree, stack: Path, platform: Platform) -> None:
    """On Windows the guest cannot be asked, and writes a hang's stack by a timer."""
    before = stack.stat().st_size
    if platform.name != "windows":
        with contextlib.suppress(ProcessLookupError):
            os.kill(tree.pid, signal.SIGUSR2)
    for _ in range(80 if platform.name == "windows" else 20):
        written = stack.stat().st_size > before
        if tree.wait(0.01) or written:
            return


def _ending(returncode: int, died_of: str | None, transcript: Transcript) -> Failure | None:
    if died_of:
        return Failure(signal=died_of, ending=f"died of {died_of}")
    if not transcript.finished or transcript.current:
        return Failure(ending=f"exited with code {returncode} before it was over")
    return Failure(ending=f"exited with code {returncode} while shutting down") if returncode else None
