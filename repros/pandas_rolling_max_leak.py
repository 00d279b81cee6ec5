# /// script
# requires-python = "==3.8.*"
# dependencies = ["pandas==1.0.3"]
#
# [tool.reproof]
# issue = "https://github.com/pandas-dev/pandas/issues/32266"
# package = "pandas"
# deps = "dated"
#
# [[tool.reproof.signature]]
# grows = 100
# ///
"""Each rolling maximum keeps memory for good.

Symptom: a process that calls `rolling(n).max()` or `.min()` again and again grows until it is killed.
Cause: the compiled routine for windows of a fixed size never lets go of the two arrays of window bounds.
Fix: pandas 1.0.4 no longer hands it those arrays.
"""

import numpy as np
import pandas as pd
import pytest

RISING = pd.Series(np.arange(20_000.0))


def test_one_call():
    assert RISING.rolling(10_000).max().iloc[-1] == 19_999


@pytest.mark.bug
def test_a_long_running_service():
    for _ in range(1500):
        assert RISING.rolling(10_000).max().iloc[-1] == 19_999
