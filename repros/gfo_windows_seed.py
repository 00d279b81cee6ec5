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


def best_rate(**seed):
    space = {"rate": np.array([0.0, 0.5, 1.0])}
    seeds_at_birth = "random_state" in inspect.signature(RandomSearchOptimizer).parameters  # later releases do
    optimizer = RandomSearchOptimizer(space, **(seed if seeds_at_birth else {}))
    optimizer.search(lambda chosen: -chosen["rate"], n_iter=60, verbosity=False, **({} if seeds_at_birth else seed))
    return optimizer.best_para["rate"]


def test_workaround_a_seed():
    assert best_rate(random_state=1) == 0


@pytest.mark.bug
def test_no_seed():
    assert best_rate() == 0
