"""Runs the user's command with the recorder in each of its Pythons, and picks the failure that it is about."""

import os
import shutil
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from reproof.commands.capture.relaying import run_to_its_end
from reproof.errors import Untestable, UsageError
from reproof.execution.variables import put_first
from reproof.guest.kinds.signature import Signature
from reproof.guest.report import PATH_ENTRY
from reproof.protocol import codec
from reproof.protocol.failure import Raised
from reproof.protocol.obstacles import Obstacle
from reproof.protocol.recording import ORDER_VARIABLE, CaptureOrder, Fate, Recording

_CRASHES = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL")


@dataclass(frozen=True)
class RecordedFailure:
    recording: Recording
    fate: Fate
    values: Path  # the folder of its real values, with --keep-values

    @property
    def raised(self) -> Raised:
        return self.recording.chain[0]


def check_program(command: Sequence[str]) -> None:
    if not command:
        raise UsageError("capture: give the command after `--`, as in `reproof capture my_bug -- python train.py`")
    if shutil.which(command[0]):
        return
    if command[0].endswith(".py"):
        raise UsageError(f"{command[0]}: is not a program that can be started; write `python {command[0]}`")
    raise UsageError(f"{command[0]}: there is no such program; activate your environment, or give the whole path")


def run_recorded(command: Sequence[str], order: CaptureOrder, output: IO[str] | None) -> int:
    """The command keeps our terminal and our variables. Returns its exit status."""
    variables = {**os.environ, ORDER_VARIABLE: codec.write(order)}
    put_first(variables, "PYTHONPATH", [PATH_ENTRY])
    return run_to_its_end(command, variables, output)


def chosen_failure(folder: Path, status: int, signature: Signature | None) -> RecordedFailure:
    """Raises `Untestable` where there is none to capture."""
    if not (folder / "started").exists():
        raise Untestable(
            f"the command {_ending(status)}, but none of its processes was a Python that could be recorded; "
            "it must be 3.6 or later, on this machine, keep PYTHONPATH, and run without -I, -E or -S",
            Obstacle.NO_EXCEPTION,
        )
    failures = sorted(_failures_in(folder), key=lambda failure: failure.recording.time)
    if signature:
        wanted = [failure for failure in failures if signature.matches(_with_whole_stack(failure))]
    elif _signal_of(status):  # whatever it logged before, this is what ended it
        wanted = [failure for failure in failures if failure.fate is Fate.UNCAUGHT]
    else:
        wanted = [failure for failure in failures if failure.fate >= Fate.ESCAPED]
    if not wanted:
        raise Untestable(_why_none(failures, status, signature), Obstacle.NO_EXCEPTION)
    worst = max(failure.fate for failure in wanted)
    alike = [failure for failure in wanted if failure.fate is worst]
    # One process's failure brings down the others. A program that logs errors and then exits, exits for the last.
    chosen = alike[-1] if worst is Fate.REPORTED and status else alike[0]
    return _origin_of(chosen, failures)


def others_in(folder: Path, chosen: RecordedFailure) -> list[str]:
    """The classes of the other failures that the program reported."""
    names = set()
    for failure in _failures_in(folder):
        is_the_same = any(raised.name == chosen.raised.name for raised in failure.recording.chain)
        if failure.fate >= Fate.REPORTED and failure.recording.user_modules and not is_the_same:
            names.add(failure.raised.name)
    return sorted(names)


def _failures_in(folder: Path) -> list[RecordedFailure]:
    failures = []
    for file in folder.glob("*.fate"):
        if file.with_suffix(".recording").exists():
            recording = codec.read(file.with_suffix(".recording").read_text(), Recording)
            failures.append(RecordedFailure(recording, Fate(int(file.read_text())), file.with_suffix(".values")))
    return failures


def _with_whole_stack(failure: RecordedFailure) -> Raised:
    return failure.raised._replace(frames=failure.recording.frames)


def _origin_of(failure: RecordedFailure, failures: list[RecordedFailure]) -> RecordedFailure:
    """A worker's own exception, or the one that a handler only wrapped."""
    chain = failure.recording.chain
    links = [raised for raised in chain[1:] if raised.quoted][::-1]
    innermost = failure.recording.frames[-1]
    if innermost.path in failure.recording.user_modules and innermost.source.startswith("raise"):
        links += chain[1:2]
    for link in links:
        for other in failures:
            is_there = link.frames and link.frames[-1][1:3] == other.recording.frames[-1][1:3]
            if is_there and other.raised.name == link.name and other is not failure:
                return other
    return failure


def _signal_of(status: int) -> str | None:
    """A shell or a launcher reports a signal as 128 and its number."""
    number = -status if status < 0 else status - 128
    return signal.Signals(number).name if 0 < number < 16 else None


def _ending(status: int) -> str:
    name = _signal_of(status)
    return f"was ended by {name}" if name else f"exited with {status}"


def _why_none(failures: list[RecordedFailure], status: int, signature: Signature | None) -> str:
    seen = ", ".join(sorted({failure.raised.name for failure in failures}))
    name = _signal_of(status)
    if name in _CRASHES:
        return (
            f"the command crashed in native code ({name}), which leaves no inputs to read; "
            f"`reproof shrink SCRIPT --signal {name} -o FILE` cuts such a script down"
        )
    if name:
        hint = "; the system does that when memory runs out" if name == "SIGKILL" else ""
        return f"the command was killed by {name}, with no exception to capture{hint}"
    if signature:
        return f"the command {_ending(status)}, and no exception matches the signature; it raised {seen or 'none'}"
    if status:
        return (
            f"the command {_ending(status)}, but raised no exception that it reported; a worker may have been killed "
            "or have crashed. If the program hides its error, name it with --raises"
        )
    return "the command did not fail; if it hides an exception, name that with --raises"
