# /// script
# requires-python = "==3.11.*"
# dependencies = ["einops==0.8.2", "numpy"]
#
# [tool.reproof]
# issue = "https://github.com/arogozhnikov/einops/issues/309"
# package = "einops"
#
# [[tool.reproof.signature]]
# raises = "TypeError"
# match = "'float' object cannot be interpreted as an integer"
# where = 'repeat\(einops, 4, 3\)'  # the call with the float raises the same error, and is right to
# ///
"""One refused call with a float size spoils every later call with the equal integer.

Symptom: `repeat(row, "w -> w n", n=3)` raises a TypeError about a float, although it was given none.
Cause: einops keeps its recipes in an lru_cache, for which 3.0 and 3 are one key. The recipe with the float is stored
before numpy refuses it.
Fix: none upstream. Checking the sizes' types before the cache would do.
"""

import contextlib

import einops
import numpy as np
import pytest

from reproof.guest.fuzzing import Campaign, Operation


def library():
    """The campaign's object is the module, because the cache is the module's."""
    return einops


def repeat(library, width, copies):
    return library.repeat(np.arange(width), "w -> w copies", copies=copies)


def split(library, rows):
    return library.rearrange(np.arange(6), "(rows w) -> rows w", rows=rows)


def test_an_integer_size_alone():
    assert repeat(einops, 5, 2).shape == (5, 2)


@pytest.mark.bug
def test_an_integer_size_after_a_float():
    with contextlib.suppress(Exception):
        repeat(einops, 4, 3.0)
    repeated = repeat(einops, 4, 3)
    assert repeated.shape == (4, 3)


def campaign():
    from hypothesis import strategies as st

    sizes = st.integers(1, 3) | st.integers(1, 3).map(float)  # as a division gives them
    operations = [
        Operation(repeat, {"width": st.integers(1, 2), "copies": sizes}),
        Operation(split, {"rows": sizes}),
    ]
    return Campaign(library, operations, about="history", steps=6)
