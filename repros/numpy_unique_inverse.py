# /// script
# requires-python = "==3.11.*"
# dependencies = ["numpy==2.0.0"]
#
# [tool.reproof]
# issue = "https://github.com/numpy/numpy/issues/26738"
# package = "numpy"
#
# [[tool.reproof.signature]]
# prints = "labels: [[1], [0], [1]]"
# instead = "labels: [1, 0, 1]"
# ///
"""Labelling equal rows gives a column of labels in the place of a flat list.

Symptom: `np.unique(rows, axis=0, return_inverse=True)` has an inverse of shape (n, 1), so indexing by it adds an axis.
Cause: NumPy 2.0.0 gives the inverse as many dimensions as the input, also where an axis is named.
Fix: NumPy 2.0.1 does that only where none is. Workaround: `inverse.reshape(-1)`.
"""

import numpy as np
import pytest

COLOURS = np.array([[255, 0, 0], [0, 0, 255], [255, 0, 0]])


def test_workaround_flatten():
    palette, labels = np.unique(COLOURS, axis=0, return_inverse=True)
    assert np.array_equal(palette[labels.reshape(-1)], COLOURS)


@pytest.mark.bug
def test_the_labels():
    print("labels:", np.unique(COLOURS, axis=0, return_inverse=True)[1])
