"""What the recorder knows of the program as a whole: its order, its own files, and the order of events."""

import itertools
import os
import sys
from types import FrameType
from typing import Dict, Optional, Tuple

from reproof.guest.watching.hooks import is_installed
from reproof.protocol.recording import CaptureOrder

order = CaptureOrder("")
sources: Dict[str, bytes] = {}  # of the user's files as they were loaded, by the path in their code
tick = itertools.count(1).__next__  # gives times and keys


def is_users(path: str, module: str = "") -> bool:
    if module and module.partition(".")[0].lower() == order.package:
        return False
    path = os.path.abspath(path)
    return not is_installed(path) and "site-packages" not in path and "dist-packages" not in path


def is_users_frame(frame: FrameType) -> bool:
    return frame.f_code.co_filename in sources


def is_standard(module: str) -> bool:
    """Whether a module belongs to the standard library."""
    top = sys.modules.get(module.partition(".")[0])
    path = getattr(top, "__file__", None)
    if path is None:
        return top is not None and top.__name__ in sys.builtin_module_names
    return is_installed(path) and "-packages" not in path


def may_be_caught_above(frame: FrameType) -> bool:
    """Whether the user's code called this frame. A forked worker still has its parent's frames, which do not count."""
    caller = frame.f_back
    while caller is not None and caller.f_globals.get("__name__") != "multiprocessing.process":
        if is_users_frame(caller):
            return True
        caller = caller.f_back
    return False


def lines_leading_to(frame: Optional[FrameType]) -> Tuple[Tuple[str, int], ...]:
    """The user's lines on the stack, from this frame outwards."""
    places = []
    while frame is not None:
        if is_users_frame(frame):
            places.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return tuple(places)
