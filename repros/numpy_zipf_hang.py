# /// script
# requires-python = "==3.10.*"
# dependencies = ["numpy==2.0.2"]
#
# [tool.reproof]
# issue = "https://github.com/numpy/numpy/issues/9829"
# package = "numpy"
#
# [[tool.reproof.signature]]
# hang = 5
# ///
"""A draw from a very steep Zipf distribution never returns.

Symptom: `Generator.zipf(10000)` spins, although 1 is all but the only value that it can give. The case is from a
comment on the issue, which used `np.random.zipf`.
Cause: the sampler rejects candidates until one passes a test with `2 ** (a - 1)` in it. From a = 1025 on, that
overflows, and no candidate passes.
Fix: NumPy 2.1.0 returns 1 for such exponents. The legacy `np.random.zipf` keeps the old sampler, and still hangs.
"""

import pytest
from numpy.random import default_rng


def draws(exponent):
    return set(default_rng(0).zipf(exponent, size=100).tolist())


def test_a_gentle_exponent():
    assert {1, 2, 3} <= draws(2)


def test_workaround_cap_the_exponent():
    assert draws(1024) == {1}


@pytest.mark.bug
def test_a_steep_exponent():
    assert draws(10000) == {1}
