# /// script
# requires-python = "==3.10.*"
# dependencies = ["scikit-learn==1.1.2", "numpy<2"]
#
# [tool.reproof]
# issue = "https://github.com/scikit-learn/scikit-learn/issues/24315"
# package = "scikit-learn"
#
# [[tool.reproof.signature]]
# nan = true
# ///
"""A classifier that is sure and right gets a log loss of NaN, if its probabilities are float32.

Symptom: no error, only NumPy's warnings about a logarithm. With float64 the same numbers give a small loss.
Cause: the probabilities are clipped to 1 - 1e-15, which float32 rounds to 1. The other class then gets 0, and its
label of 0 is multiplied by the logarithm of that.
Fix: 1.2.0 takes the margin from the type of the probabilities.
"""

import math

import numpy as np
import pytest
from sklearn.metrics import log_loss

LABELS = [0, 1, 1, 0]
PROBABILITIES = [0.1, 1.0, 0.8, 0.3]
RIGHT_LOSS = -math.log(0.9 * 1.0 * 0.8 * 0.7) / 4


def test_float64():
    assert log_loss(LABELS, np.array(PROBABILITIES, np.float64)) == pytest.approx(RIGHT_LOSS)


@pytest.mark.bug
def test_float32():
    loss = log_loss(LABELS, np.array(PROBABILITIES, np.float32))
    print("log loss:", loss)
    assert loss == pytest.approx(RIGHT_LOSS, rel=1e-4)
