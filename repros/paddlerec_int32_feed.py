# /// script
# requires-python = "==3.7.*"
# dependencies = ["paddlepaddle-gpu==2.2.1", "numpy==1.19.3", "protobuf==3.19.1", "setuptools"]
#
# [tool.reproof]
# issue = "https://github.com/PaddlePaddle/PaddleRec/issues/630"
# package = "numpy"
# preload = ["../fixtures/dl_sym.c"]
#
# [[tool.reproof.signature]]  # as reported: Paddle 1.8 to 2.6
# raises = "ValueError"
# match = "The data type of fed Variable 'label' must be 'int64', but received 'int32'"
# where = 'executor\.py:check_feed_shape_type'
#
# [[tool.reproof.signature]]  # Paddle 3 lets the feed in, and a kernel refuses it
# raises = "ValueError"
# match = 'trying to retrieve \(int64\) does not match the type of data \(int32\)'
#
# [tool.reproof.checkout]
# name = "PaddleRec"
# files = ["models/demo/movie_recommand/recall/reader.py", "models/demo/movie_recommand/recall/static_model.py"]
#
# [tool.reproof.envs.recent]
# requires-python = "==3.11.*"
# dependencies = ["paddlepaddle==2.6.2", "numpy==1.26.4", "setuptools", "six"]
# preload = []
# ///
"""PaddleRec's recall model trains on Linux, and refuses its own reader's batches on Windows.

Symptom: `The data type of fed Variable 'label' must be 'int64', but received 'int32'`.
Cause: the reader builds `np.array([int(x)])`, which is int32 on Windows before NumPy 2.0, while the program declares
int64. All eight slots are wrong; `label` is the one that is checked first.
Fix: `dtype="int64"` in the reader. Declaring int32, as the reporter did, only moves the failure to Linux.
"""

import numpy as np
import pytest

from fixtures.campaigns import feeding_ids
from fixtures.marks import stand_in_only
from fixtures.recall_training import StandIn, assert_trains, checkout_or, feed


def read_slot(words, dtype):
    return np.array([int(word) for word in words], dtype)  # with no dtype, this is int32 on Windows


def project(dtype=None, declared="int64"):
    return checkout_or(StandIn(read_slot, dtype, declared))


def test_int64_feeds_train():  # a fix in your tree must keep Linux working
    assert_trains(project(dtype="int64"), on="linux")


@stand_in_only
def test_fix_int64_in_the_reader():
    assert_trains(project(dtype="int64"), on="windows")


@stand_in_only
def test_workaround_trains_on_int32_feeds():
    assert_trains(project(dtype="int32", declared="int32"))


@stand_in_only
def test_workaround_breaks_on_int64_feeds():
    with pytest.raises(ValueError, match=r"(?s)int32.*int64"):
        assert_trains(project(dtype="int64", declared="int32"))


@pytest.mark.bug
def test_reader_on_windows():
    assert_trains(project(), on="windows")


def campaign():
    return feeding_ids(project, feed)
