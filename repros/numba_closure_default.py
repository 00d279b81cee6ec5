# /// script
# requires-python = "==3.10.*"
# dependencies = ["numba==0.58.0"]
#
# [tool.reproof]
# issue = "https://github.com/numba/numba/issues/9222"
# package = "numba"
#
# [[tool.reproof.signature]]
# differs-from = "eager"
# ///
"""A compiled inner function takes its default of 2.5 for 25.

Symptom: the scores below are ten times too small, but only when the function is compiled.
Cause: numba rebuilds an inner function from text, and replaces each dot in its parameters, so that 2.5 becomes 2_5.
Fix: numba 0.58.1 keeps the dots. Workaround: write the number into the body.
"""

import numba
import numpy as np
import pytest

LOGITS = np.array([-5.0, 0.0, 10.0])


@numba.njit
def apply_to_each(function, numbers):
    return np.array([function(number) for number in numbers])


@numba.njit
def softened(numbers):
    def soften(number, temperature=2.5):
        return number / temperature

    return apply_to_each(soften, numbers)


@numba.njit
def softened_without_a_default(numbers):
    def soften(number):
        return number / 2.5

    return apply_to_each(soften, numbers)


def test_workaround_no_default():
    assert np.allclose(softened_without_a_default(LOGITS), [-2.0, 0.0, 4.0])


@pytest.mark.bug
def test_the_default_temperature():
    print("scores:", softened(LOGITS))
