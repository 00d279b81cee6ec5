"""What a process cannot say itself: that it crashed, was stopped or left early, and where it was then."""

import linecache
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from reproof.execution.transcript import Transcript
from reproof.protocol.crashes import crash_in, signal_behind
from reproof.protocol.failure import Failure, Frame, without_runner

_STACK_LINE = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_NEW_DUMP = re.compile(r"^(?:Windows fatal exception|Timeout \()", re.MULTILINE)
_ESCAPE = re.compile(r"\\(?:x([89a-f][0-9a-f])|u([0-9a-f]{4}))")  # faulthandler writes only ASCII


def endings_of(
    transcript: Transcript, stopped: Failure | None, returncode: int, dump: str, windows: bool
) -> list[Failure]:
    """`stopped` is the limit at which we ended it. `dump` is what faulthandler and Wine wrote."""
    transcript.catch_up(files_only=bool(stopped))  # what a process says while we kill it does not count
    died_of = None if stopped else signal_behind(returncode, dump, windows)
    if died_of:
        return [Failure(signal=died_of, ending=f"died of {died_of}")]
    endings = []
    if crash := crash_in(dump):
        endings.append(Failure(signal=crash, ending=f"had a child process die of {crash}"))
    if stopped:
        endings.append(stopped)
    elif not transcript.finished or transcript.current:
        endings.append(Failure(ending=f"exited with code {returncode} before it was over"))
    elif returncode:
        endings.append(Failure(ending=f"exited with code {returncode} while shutting down"))
    return endings


def read_stack(dump: str, outside: Callable[[str], str], edits: Mapping[Path, str]) -> tuple[Frame, ...]:
    """The frames of a faulthandler dump: the thread that crashed, or else the main one, which comes last."""
    last_dump = _NEW_DUMP.split(dump)[-1]  # Windows also dumps exceptions that are then handled
    threads = [thread for thread in last_dump.split("\n\n") if _STACK_LINE.search(thread)]
    if not threads:
        return ()
    chosen = next((thread for thread in threads if "Current thread" in thread), threads[-1])
    frames = []
    for escaped, line, function in reversed(_STACK_LINE.findall(chosen)):
        path = outside(_ESCAPE.sub(lambda code: chr(int(code[1] or code[2], 16)), escaped))
        if "runpy" not in path:
            frames.append(Frame(path.replace("\\", "/"), int(line), function, _source(path, int(line), edits)))
    return without_runner(frames)


def _source(path: str, line: int, edits: Mapping[Path, str]) -> str:
    if Path(path) in edits:
        lines = edits[Path(path)].split("\n")
        return lines[line - 1].strip() if 0 < line <= len(lines) else ""
    linecache.checkcache(path)
    return linecache.getline(path, line).strip()
