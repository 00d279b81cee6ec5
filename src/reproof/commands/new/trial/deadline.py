"""Ends a trial's installs and runs when its time is up."""

import threading
import time
from dataclasses import replace

from reproof.environments.context import Context


class _Deadline(threading.Event):
    """Installs and runs poll their context's event. This one counts as set from a moment on."""

    def __init__(self, moment: float, callers: threading.Event) -> None:
        super().__init__()
        self._moment = moment
        self._callers = callers

    def is_set(self) -> bool:
        return time.monotonic() >= self._moment or self._callers.is_set()


def until(deadline: float | None, context: Context) -> Context:
    """The same cache and count of downloads. The caller's own context is not cancelled, so it can go on."""
    if deadline is None:
        return context
    return replace(context, cancelled=_Deadline(deadline, context.cancelled))
