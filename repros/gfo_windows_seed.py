# /// script
# requires-python = "==3.8.*"
# dependencies = ["gradient-free-optimizers==0.2.8"]
#
# [tool.reproof]
# issue = "https://github.com/gfo-project/Gradient-Free-Optimizers/issues/11"
# package = "gradient-free-optimizers"
# platform = "windows"
#
# [[tool.reproof.signature]]
# raises = "ValueError"
# match = 'high is out of bounds for int32'
# where = ':set_random_seed'
# ///
"""On Windows, a hyperparameter search starts only when it is given a seed.

Symptom: `search()` raises `high is out of bounds for int32`. Linux and macOS are fine.
Cause: with no seed, it draws one below 2**32 with `np.random.randint`, whose default type is C's `long`. On Windows
that has 32 bits, one of them the sign.
Fix: 0.3.0. Workaround: give `random_state`.
"""

import inspect

import numpy as np
import pytest
from gradient_free_optimizers import RandomSearchOptimizer

SPACE = {"rate": np.array([0.0, 0.5, 1.0])}


def score(parameters):
    return -parameters["rate"]


def best_rate(random_state=None):
    # Later releases take the seed in the constructor, and earlier ones in `search`.
    if "random_state" in inspect.signature(RandomSearchOptimizer).parameters:
        constructor_options = {"random_state": random_state}
        search_options = {}
    else:
        constructor_options = {}
        search_options = {"random_state": random_state}
    optimizer = RandomSearchOptimizer(SPACE, **constructor_options)
    optimizer.search(score, n_iter=60, verbosity=False, **search_options)
    return optimizer.best_para["rate"]


def test_workaround_a_seed():
    assert best_rate(random_state=1) == 0


@pytest.mark.bug
def test_no_seed():
    assert best_rate() == 0
