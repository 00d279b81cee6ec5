"""NumPy says which of its operations went wrong. That tells where to look inside a library's call."""

import collections
import re
import sys
import warnings
from typing import Any, Callable, Deque, Tuple

from reproof.guest.watching import user_files
from reproof.guest.watching.hooks import after_import

_MOST_KEPT = 1000


class NumpyWarnings:
    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self._warnings: Deque[Tuple[int, str]] = collections.deque(maxlen=_MOST_KEPT)
        after_import("numpy", self._listen)

    def first_since(self, moment: int) -> str:
        """Empty where there was none."""
        return next((words for serial, words in list(self._warnings) if serial > moment), "")

    def write(self, message: str) -> None:
        """NumPy calls this in the place of a warning, which is then issued as usual."""
        what = message.partition(": ")[2].strip()
        frame = sys._getframe(1)
        path = frame.f_code.co_filename
        if not user_files.is_marked(path):
            inside = re.split(r"-packages[/\\]", path)[-1].replace("\\", "/")
            self._warnings.append((self._now(), f"{what}, at {inside}:{frame.f_lineno}"))
        warnings.warn(what, RuntimeWarning, stacklevel=2)

    def _listen(self, numpy: Any) -> None:
        numpy.seterrcall(self)
        numpy.seterr(**{error: "log" for error, mode in numpy.geterr().items() if mode == "warn"})
