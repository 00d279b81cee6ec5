# /// script
# requires-python = "==3.9.*"
# dependencies = ["pillow==8.3.0", "numpy"]
#
# [tool.reproof]
# issue = "https://github.com/python-pillow/Pillow/issues/5571"
# package = "pillow"
#
# [[tool.reproof.signature]]
# raises = "TypeError"
# match = '__array__\(\) takes 1 positional argument but 2 were given'
# ///
"""An image becomes an array, unless the array's type is named.

Symptom: `np.array(image, dtype=np.float32)` raises `__array__() takes 1 positional argument but 2 were given`.
Cause: Pillow 8.3.0 gives images an `__array__` method with no parameter, and NumPy passes it the type.
Fix: Pillow 8.3.1 accepts the type. Workaround: convert first, and call `astype` on the array.
"""

import numpy as np
import pytest
from PIL import Image

PIXELS = [[0, 50, 100], [150, 200, 250]]


def gradient():
    return Image.frombytes("L", (3, 2), bytes(range(0, 300, 50)))


def test_no_type():
    assert np.array(gradient()).tolist() == PIXELS


def test_workaround_cast_afterwards():
    assert np.array(gradient()).astype(np.float32).tolist() == PIXELS


@pytest.mark.bug
def test_a_named_type():
    array = np.array(gradient(), dtype=np.float32)
    assert array.dtype == np.float32
    assert array.tolist() == PIXELS
