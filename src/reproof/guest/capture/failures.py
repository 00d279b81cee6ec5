"""Writes a recording for each place where an exception is raised, and notes what becomes of the exception."""

import os
import sys
from types import TracebackType
from typing import Dict, List, Optional, Tuple

from reproof.guest.capture import calls, program
from reproof.protocol.recording import Fate

_MOST_PLACES = 40  # and as many again for exceptions that turn out to matter
_CONTROL_FLOW = (StopIteration, StopAsyncIteration, ImportError)


class _Place:
    def __init__(self, name: str) -> None:
        self.name = name  # of its files
        self.fate = Fate.RAISED
        self.is_stale = True  # the recording is not of the latest exception


_places: Dict[Tuple[object, ...], _Place] = {}


def note(error: Optional[BaseException], fate: Fate) -> None:
    if not isinstance(error, Exception) or error.__traceback__ is None or calls.busy.is_set:
        return
    if isinstance(error, _CONTROL_FLOW) and fate < Fate.UNCAUGHT:
        return
    entries = _entries_of(error.__traceback__)
    innermost = entries[-1]
    users = [entry for entry in entries if program.is_users_frame(entry.tb_frame)]
    last_users_line = users[-1].tb_lineno if users else 0
    key = os.getpid(), type(error), innermost.tb_frame.f_code.co_filename, innermost.tb_lineno, last_users_line
    place = _places.get(key)
    if place is None:
        is_silent = fate is Fate.HANDLED and not program.order.wants_handled
        room = 2 * _MOST_PLACES if fate > Fate.HANDLED else _MOST_PLACES
        if is_silent or (len(_places) >= room and fate < Fate.UNCAUGHT):
            return
        place = _places[key] = _Place(f"{os.getpid()}-{program.tick()}")
    elif fate <= place.fate:
        place.is_stale = place.is_stale or len(users) == 1  # this is the first that we see of it
        return
    with calls.looking(), calls.no_warnings():
        _write(place, error, entries, fate)


def note_last_exception() -> None:
    """For a program that has none of the user's files on its stack, as under `python -m`."""
    error = getattr(sys, "last_value", None)
    if not any(place.fate is Fate.UNCAUGHT for place in _places.values()):
        note(error, Fate.UNCAUGHT)


def _entries_of(entry: Optional[TracebackType]) -> List[TracebackType]:
    entries = []
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    return entries


def _write(place: _Place, error: Exception, entries: List[TracebackType], fate: Fate) -> None:
    from reproof.guest.capture.recording import recording_text

    place.fate = fate
    path = os.path.join(program.order.folder, place.name)
    if place.is_stale:
        place.is_stale = False
        write_file(f"{path}.recording", recording_text(error, entries, f"{path}.values"))
    write_file(f"{path}.fate", str(int(fate)))


def write_file(path: str, text: str) -> None:
    """A launcher may kill this process at any moment, so the file is there in full or not at all."""
    with open(os.open(f"{path}.part", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
    os.replace(f"{path}.part", path)
