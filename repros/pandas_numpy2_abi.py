# /// script
# requires-python = "==3.9.*"
# dependencies = ["pandas==2.1.1"]  # NumPy is left to pandas's own metadata, which is where the bug is
#
# [tool.reproof]
# issue = "https://github.com/numpy/numpy/issues/26710"
# package = "pandas"
#
# [[tool.reproof.signature]]
# raises = "ValueError"
# match = 'numpy\.dtype size changed.*Expected 96 from C header, got 88'
# where = 'pandas/_libs/'
# ///
"""A pinned pandas stopped importing on the day that NumPy 2.0 came out.

Symptom: `import pandas` raises `numpy.dtype size changed, may indicate binary incompatibility`.
Cause: pandas's extensions were compiled against NumPy 1, whose dtype struct is larger, and its metadata sets no upper
bound. So an installer picks NumPy 2. With the dependencies of pandas's own release date, there is no bug.
Fix: pandas 2.1.2 asks for `numpy<2`, and 2.2.2 works with both. Workaround: ask for `numpy<2` yourself.
"""

import numpy as np
import pytest


def test_numpy_alone():
    assert np.arange(4).mean() == 1.5


@pytest.mark.bug
def test_pandas_beside_it():
    import pandas as pd

    assert pd.Series(np.arange(4)).mean() == 1.5
