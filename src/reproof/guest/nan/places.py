"""Where the user's code is at this moment."""

import linecache
import sys
from typing import Any, List, NamedTuple, Tuple

from reproof.guest.watching import user_files
from reproof.protocol.failure import Frame

_MOST_FRAMES = 30


class UserCall(NamedTuple):
    path: str
    line: int
    function: str


Stack = Tuple[UserCall, ...]  # the outermost comes first


def user_frames() -> List[Any]:
    """The innermost comes first."""
    frames: List[Any] = []
    frame: Any = sys._getframe()
    while frame is not None and len(frames) < _MOST_FRAMES:
        if frame.f_code.co_filename in user_files.loaded:
            frames.append(frame)
        frame = frame.f_back
    return frames


def user_stack() -> Stack:
    frames = reversed(user_frames())
    return tuple(UserCall(frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name) for frame in frames)


def frames_in(stack: Stack) -> Tuple[Frame, ...]:
    frames = []
    for path, line, function in stack:
        frames.append(Frame(path.replace("\\", "/"), line, function, linecache.getline(path, line).strip()))
    return tuple(frames)
