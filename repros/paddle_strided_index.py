# /// script
# requires-python = "==3.11.*"
# dependencies = ["paddlepaddle==3.2.0", "setuptools"]
#
# [tool.reproof]
# issue = "https://github.com/PaddlePaddle/Paddle/issues/75574"
# package = "paddlepaddle"
#
# [[tool.reproof.signature]]
# raises = "AssertionError"
# match = 'a list index read the wrong elements of the slice'
# ///
"""Indexing a stepped slice with a list gives other elements than those asked for.

Symptom: no error. `ids[::4]` prints as it should, and `ids[::4][[1, 2]]` is `ids[[16, 32]]`. The report's
index is -1, whose wrong value varies between runs.
Cause: the slice is a view, and indexing by a list applies the view's step twice.
Fix: Paddle 3.3.0. Workaround: clone the slice first.
"""

import paddle
import pytest


def every_fourth():
    return paddle.arange(100, 140, dtype="int64")[::4]


def test_an_integer_index():
    assert int(every_fourth()[2]) == 108


def test_workaround_clone_first():
    assert every_fourth().clone()[[1, 2]].tolist() == [104, 108]


@pytest.mark.bug
def test_a_list_index():
    assert every_fourth()[[1, 2]].tolist() == [104, 108], "a list index read the wrong elements of the slice"
