"""How many pairs of runs it takes to tell a slowdown."""

import pytest

from reproof.guest.kinds.slowdown import Pair, decide


@pytest.mark.parametrize(
    ("ours", "answer"),
    [
        ([20], None),
        ([20, 20], True),
        ([2, 2], True),
        ([2, 2.5], None),
        ([2, 2.5, 2], True),
        ([1, 1, 1], False),
        ([3, 3, 1], None),
        ([3, 1, 1, 1, 1, 1], False),
        ([1.52] * 15, None),
    ],
)
def test_timing_goes_on_until_the_answer_is_clear(ours, answer):
    assert decide([Pair(seconds, 1) for seconds in ours], 1.5) is answer
