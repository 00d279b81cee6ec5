# /// script
# requires-python = "==3.8.*"
# dependencies = ["pandas==1.1.1", "numpy<1.20"]
#
# [tool.reproof]
# issue = "https://github.com/pandas-dev/pandas/issues/35521"
# package = "pandas"
#
# [[tool.reproof.signature]]
# raises = "AssertionError"
# match = 'the write was lost'
# ///
"""After a row filter, a cell written with `.at` is missing from the frame's values.

Symptom: no error; `frame.values` still has the old number.
Cause: the frame caches each column that is read. Filtering merges the frame's blocks into a new array and leaves that
cache alone, so the write goes to a column that no longer belongs to the frame.
Fix: pandas 1.1.2 consolidates in `take`, which clears the cache.
"""

import pandas as pd
import pytest

from reproof.guest.fuzzing import Campaign, Operation


def two_blocks():
    frame = pd.DataFrame({"a": [1.0, 2.0]})
    frame["b"] = [3.0, 4.0]
    return frame


def read(frame, column):
    return frame[column].tolist()


def select(frame, column, above):
    return frame[frame[column] > above].values.tolist()


def write(frame, row, column, value):
    frame.at[row, column] = value
    return frame.values.tolist()


def test_a_write_with_no_filter():
    frame = two_blocks()
    read(frame, "a")
    assert write(frame, 0, "a", 9.0) == [[9, 3], [2, 4]]


@pytest.mark.bug
def test_a_write_after_a_filter():
    frame = two_blocks()
    read(frame, "a")
    select(frame, "b", above=3)
    assert write(frame, 0, "a", 9.0) == [[9, 3], [2, 4]], "the write was lost"


def campaign():
    from hypothesis import strategies as st

    column = st.sampled_from("ab")
    number = st.integers(0, 5).map(float)
    operations = [
        Operation(read, {"column": column}),
        Operation(select, {"column": column, "above": number}),
        Operation(write, {"row": st.integers(0, 1), "column": column, "value": number}, changes=True),
    ]
    # pandas does not promise that a frame survives an interrupt.
    return Campaign(two_blocks, operations, about="history", steps=5, interrupts=False)
