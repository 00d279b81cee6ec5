"""Ending a part of a command's work, as a deadline and a search's look-ahead do."""

import threading
import time

from reproof.environments.context import Cancellation


def test_a_part_ends_with_its_callers_deadline():
    with_a_deadline = Cancellation(threading.Event(), deadline=time.monotonic())
    assert Cancellation(with_a_deadline).is_set()


def test_the_caller_goes_on_after_a_part_is_called_off():
    callers = threading.Event()
    part = Cancellation(callers)
    assert not part.is_set()
    part.set()
    assert part.is_set()
    assert not callers.is_set()
