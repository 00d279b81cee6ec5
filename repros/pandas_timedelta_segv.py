# /// script
# requires-python = "==3.12.*"
# dependencies = ["pandas==3.0.4", "numpy==2.3.5"]
#
# [tool.reproof]
# issue = "https://github.com/pandas-dev/pandas/issues/66083"
# package = "pandas"
#
# [[tool.reproof.signature]]
# signal = "SIGSEGV"
# ///
"""The first pandas Timedelta kills the interpreter.

Symptom: pandas imports, and `pd.Timedelta(...)` is a segmentation fault. The report is from Python 3.14.
Cause: the wheels of pandas 3.0.4 for Python 3.12 and up were compiled against NumPy 2.5.0, and such a build does not
work with the older NumPy releases that its metadata allows.
Fix: 3.0.4 was yanked, and 3.0.5 is built against another NumPy. Workaround: NumPy 2.5.
"""

import numpy as np
import pandas as pd
import pytest


def test_a_numpy_duration():
    assert np.timedelta64(2, "D") / np.timedelta64(1, "h") == 48


def test_pandas_without_durations():
    assert pd.Series([20, 28]).sum() == 48


@pytest.mark.bug
def test_a_pandas_duration():
    assert pd.Timedelta(days=2) / pd.Timedelta(hours=1) == 48
