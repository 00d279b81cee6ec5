"""What must stay the same about a failure, beyond its signature, for a smaller script to show the same bug."""

import re
from pathlib import Path

from reproof.verdict.judge import Judgement
from reproof.verdict.observation import Observation

# Addresses, scratch folders, and the environment, which changes as requirements are dropped.
_VARYING = re.compile(r"0x[0-9a-f]+|(?:^|[/\\]).*?site-packages|\S*reproof-\S*")


def is_self_checking(judgement: Judgement, script: Path) -> bool:
    """Whether the script's own check failed, as for a wrong result, and not the library."""
    raised = judgement.raised
    if raised is None:
        return False
    own = [frame for frame in raised.frames if frame.path == script.as_posix()]
    line = own[-1].source if own else ""
    return raised.name == "SystemExit" or (
        re.search(r"\braise\b", line) is not None
        or (raised.name == "AssertionError" and (own[-1:] == list(raised.frames[-1:]) or "assert" in line))
    )


def identity_of(judgement: Judgement, observation: Observation, script: Path, by_values: bool) -> tuple[object, ...]:
    """Equal for two failures of one kind in one place. Numbers may differ, unless `by_values`."""
    frames, raised = [frame for frame in judgement.frames if not frame.is_runner], judgement.raised
    own = [frame.source for frame in frames if frame.path == script.as_posix()]
    if raised is None:  # where a hang is caught varies, but the script's line that led there does not
        return (re.sub(r"\d+|^.*?\s=\s", "", own[-1]) if own else None,)
    inside = [(_VARYING.sub("", each.path), each.line) for each in frames[-1:] if each.path != script.as_posix()]
    message = _VARYING.sub("", raised.message.strip())
    if by_values:
        return raised.name, inside, message, observation.checked_values
    return raised.name, inside, re.sub(r"\d+", "", message.partition("\n")[0])
