# /// script
# requires-python = "==3.9.*"
# dependencies = ["pandas==1.4.0"]
#
# [tool.reproof]
# issue = "https://github.com/pandas-dev/pandas/issues/45858"
# package = "pandas"
# deps = "dated"
#
# [[tool.reproof.signature]]
# warns = "FutureWarning"
# match = "the Index constructor will not infer numeric dtypes"
# ///
"""Formatting dates that are all missing warns about numbers.

Symptom: `dt.strftime` on a column of `NaT` issues a `FutureWarning` about the Index constructor, which nobody called.
Cause: the result is all NaN, and pandas 1.4.0 lets `Index` guess its type, which that release deprecates.
Fix: pandas 1.4.4 names the type. Workaround: drop the missing dates first.
"""

import pandas as pd
import pytest


def years(*dates):
    return pd.Series(pd.to_datetime(list(dates))).dt.strftime("%Y")


def test_one_date_is_known():
    assert years("2022-02-07", None)[0] == "2022"


@pytest.mark.bug
def test_no_date_is_known():
    assert years(None, None).isna().all()
