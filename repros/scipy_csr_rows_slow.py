# /// script
# requires-python = "==3.7.*"
# dependencies = ["scipy==1.7.0"]
#
# [tool.reproof]
# issue = "https://github.com/scipy/scipy/issues/14321"
# package = "scipy"
# deps = "dated"
#
# [[tool.reproof.signature]]
# slower-than = "scipy==1.2.3"
# by = 4
# ///
"""Picking a few rows of a sparse matrix takes time for each of its other rows.

Symptom: `matrix[rows]` on a tall CSR matrix is many times slower than in SciPy 1.2.
Cause: from 1.3.0 on, it works out the length of every row, and then keeps those that were asked for.
Fix: SciPy 1.7.2 looks only at those. Workaround: slice the rows one at a time, and stack them.
"""

import numpy as np
import pytest
from scipy import sparse

ROWS = [3, 500, 70_000]


def tall():
    return sparse.csr_matrix((np.ones(3), (ROWS, [0, 1, 0])), shape=(4_000_000, 2))


def test_workaround_one_row_at_a_time():
    matrix = tall()
    assert sparse.vstack([matrix[row : row + 1] for row in ROWS]).sum() == 3


@pytest.mark.bug
def test_many_batches():
    matrix = tall()
    for _ in range(300):
        assert matrix[ROWS].nnz == 3
