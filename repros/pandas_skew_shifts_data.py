# /// script
# requires-python = "==3.9.*"
# dependencies = ["pandas==1.2.0"]
#
# [tool.reproof]
# issue = "https://github.com/pandas-dev/pandas/issues/38908"
# package = "pandas"
# deps = "dated"
#
# [[tool.reproof.signature]]
# differs-from = "pandas==1.1.5"
# same-as = "pandas==1.2.0"
# ///
"""Taking a rolling skew changes the prices that it was taken from.

Symptom: after `prices.rolling(3).skew()`, every price is lower by about their mean.
Cause: for precision, pandas 1.2.0 centres the values first, and does that in the caller's own array.
Fix: pandas 1.2.1 centres a copy. Workaround: `prices.copy().rolling(3).skew()`.
"""

import pandas as pd
import pytest

PRICES = [101.0, 104.5, 99.0, 102.5, 108.0]


def test_workaround_a_copy():
    prices = pd.Series(PRICES)
    prices.copy().rolling(3).skew()
    assert prices.tolist() == PRICES


@pytest.mark.bug
def test_the_prices_afterwards():
    prices = pd.Series(PRICES)
    prices.rolling(3).skew()
    print(prices.tolist())
