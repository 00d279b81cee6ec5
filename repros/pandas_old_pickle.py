# /// script
# requires-python = "==3.9.*"
# dependencies = ["pandas==1.3.0"]
#
# [tool.reproof]
# issue = "https://github.com/pandas-dev/pandas/issues/42345"
# package = "pandas"
# deps = "dated"
# before = "_pandas_old_pickle_save.py"
# before-with = ["pandas==1.2.5"]
#
# [[tool.reproof.signature]]
# raises = "TypeError"
# match = '__cinit__\(\) takes at least 2 positional arguments'
# ///
"""A table that pandas 1.2 pickled cannot be loaded by the next release.

Symptom: `pickle.load` raises `__cinit__() takes at least 2 positional arguments (0 given)`.
Cause: an old pickle makes an empty BlockManager, and then fills it. In pandas 1.3.0 that class is compiled, and cannot
be made without its blocks and axes.
Fix: pandas 1.3.1. Workaround: `pandas.read_pickle`.
"""

import pickle
from pathlib import Path

import pandas as pd
import pytest

SCORES = {"epoch": [1, 2], "loss": [0.75, 0.5]}


def test_a_pickle_of_the_same_release():
    scores = pickle.loads(pickle.dumps(pd.DataFrame(SCORES)))
    assert scores.to_dict("list") == SCORES


@pytest.mark.bug
def test_a_pickle_of_the_old_release():
    scores = pickle.loads(Path("scores.pkl").read_bytes())
    assert scores.to_dict("list") == SCORES
