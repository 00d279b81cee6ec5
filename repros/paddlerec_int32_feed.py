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
# [tool.reproof.envs.recent]
# requires-python = "==3.11.*"
# dependencies = ["paddlepaddle==2.6.2", "numpy==1.26.4", "setuptools"]
# preload = []
# ///
"""PaddleRec's recall model trains on Linux, and refuses its own reader's batches on Windows.

Symptom: `The data type of fed Variable 'label' must be 'int64', but received 'int32'`.
Cause: the reader builds `np.array([int(x)])`, which is int32 on Windows before NumPy 2.0, while the program declares
int64. All eight slots are wrong; `label` is the one that is checked first.
Fix: `dtype="int64"` in the reader. Declaring int32, as the reporter did, only moves the failure to Linux.
"""

import sys

import numpy as np
import paddle
import pytest

from fixtures.feeds import SLOTS, rating_lines
from fixtures.recall import feed_ids, train
from fixtures.windows_numpy import simulated_in
from reproof.guest.fuzzing import Campaign, Operation


class Reader(paddle.io.IterableDataset):
    def __iter__(self):
        for line in rating_lines(16):
            words = [word.split(":") for word in line.split()]
            yield [self.to_array([int(value) for name, value in words if name == slot]) for slot in SLOTS]

    def to_array(self, ids):
        return np.array(ids)


class FixedReader(Reader):
    def to_array(self, ids):
        return np.array(ids, dtype="int64")


class Feeding(Reader):
    """What the reader yields on a platform whose default integer is `dtype`, whichever platform this is."""

    def __init__(self, dtype):
        self.dtype = dtype

    def to_array(self, ids):
        return super().to_array(ids).astype(self.dtype)


@pytest.fixture
def on_windows(windows_integers):
    windows_integers(sys.modules[__name__])


def assert_trains(reader, declared):
    losses = train(reader, declared)
    assert 0 < losses[-1] < losses[0]


def test_int64_feeds_train():
    assert_trains(Feeding("int64"), declared="int64")


def test_fix_int64_in_the_reader(on_windows):
    assert_trains(FixedReader(), declared="int64")


def test_workaround_trains_on_int32_feeds():
    assert_trains(Feeding("int32"), declared="int32")


def test_workaround_breaks_on_int64_feeds():
    with pytest.raises(ValueError, match=r"(?s)int32.*int64"):
        train(Feeding("int64"), declared="int32")


@pytest.mark.bug
def test_reader_on_windows(on_windows):
    assert_trains(Reader(), declared="int64")


def feed(reader, rows):
    with simulated_in(sys.modules[__name__]):
        return feed_ids([reader.to_array([row]) for row in rows], declared="int64")


def campaign():
    from fixtures.strategies import integer_feeds

    operation = Operation(feed, {"rows": integer_feeds()}, batch="rows", must_return=True)
    return Campaign(Reader, [operation], about="returns", steps=2, interrupts=False)
