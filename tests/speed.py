"""Limits on processor time that scale with the machine's speed."""

import contextlib
import time
import timeit

SAMPLE = 200_000


@contextlib.contextmanager
def at_most_the_work_of(additions):
    """The block may compute for as long as this many additions take here. Fifteen million take about a second."""
    sample = timeit.timeit(lambda: sum(n for n in range(SAMPLE)), timer=time.thread_time, number=1)
    started = time.thread_time()
    yield
    assert time.thread_time() - started < sample * additions / SAMPLE
