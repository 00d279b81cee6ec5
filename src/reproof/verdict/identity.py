"""What must stay the same about a failure, beyond its signature, for a smaller script to show the same bug."""

import re
from collections.abc import Sequence
from pathlib import Path

from reproof.protocol.failure import Frame
from reproof.verdict.judge import Judgement
from reproof.verdict.observation import Observation

# Addresses, scratch folders, and the environment, which changes as requirements are dropped.
_VARYING = re.compile(r"0x[0-9a-f]+|(?:^|[/\\]).*?site-packages|\S*reproof-\S*")
_NUMBERS_AND_TARGET = re.compile(r"\d+|^.*?\s=\s")  # of a line, which shrinking may lower or drop


def is_self_checking(judgement: Judgement, script: Path) -> bool:
    """Whether the script's own check failed, as for a wrong result, and not the library."""
    raised = judgement.raised
    if raised is None:
        return False
    if raised.name == "SystemExit":
        return True
    last = _last_frame_in(script, raised.frames)
    if last is None:
        return False
    if re.search(r"\braise\b", last.source):
        return True
    return raised.name == "AssertionError" and (last == raised.frames[-1] or "assert" in last.source)


def identity_of(judgement: Judgement, observation: Observation, script: Path, by_values: bool) -> tuple[object, ...]:
    """Equal for two failures of one kind in one place. Numbers may differ, unless `by_values`."""
    frames = [frame for frame in judgement.frames if not frame.is_runner]
    last_in_the_script = _last_frame_in(script, frames)
    raised = judgement.raised
    if judgement.failure and judgement.failure.sighting:  # a cut that makes a NaN in another way is another bug
        origin = judgement.failure.sighting.origin
        source = frames and _NUMBERS_AND_TARGET.sub("", frames[-1].source)
        return source, origin and (origin.source, origin.op, origin.is_nan, origin.is_backward)
    if raised is None:  # where a hang is caught varies, but the script's line that led there does not
        return (last_in_the_script and _NUMBERS_AND_TARGET.sub("", last_in_the_script.source),)
    place = None
    if frames and frames[-1] != last_in_the_script:
        place = _VARYING.sub("", frames[-1].path), frames[-1].line
    message = _VARYING.sub("", raised.message.strip())
    if by_values:
        return raised.name, place, message, observation.checked_values
    return raised.name, place, re.sub(r"\d+", "", message.partition("\n")[0])


def _last_frame_in(script: Path, frames: Sequence[Frame]) -> Frame | None:
    return next((frame for frame in reversed(frames) if frame.path == script.as_posix()), None)
