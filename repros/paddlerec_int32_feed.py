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

import sys

import numpy as np
import paddle
import pytest

from fixtures.feeds import SLOTS, lines_for_users, rating_lines
from fixtures.paddlerec import PaddleRec
from fixtures.recall import Program, fed_ids, train
from fixtures.windows_numpy import linux_integers_in, simulated_in
from reproof.guest import requested_checkout
from reproof.guest.fuzzing import Campaign, Operation

LINES = rating_lines(16)
stand_in_only = pytest.mark.skipif(requested_checkout() is not None, reason="it edits the stand-in, not your tree")


class Reader(paddle.io.IterableDataset):
    def __init__(self, lines, dtype=None):
        self.lines, self.dtype = lines, dtype

    def __iter__(self):
        for line in self.lines:
            words = [word.split(":") for word in line.split()]
            yield [np.array([int(value) for name, value in words if name == slot], self.dtype) for slot in SLOTS]


class StandIn(Program):
    reader, reader_module = Reader, sys.modules[__name__]


def project():
    return PaddleRec(requested_checkout()) if requested_checkout() else StandIn(declared="int64")


def assert_trains(reader, program):
    losses = train(reader, program)
    assert 0 < losses[-1] < losses[0]


def test_int64_feeds_train(checkout):
    if checkout:  # a fix must keep Linux working
        theirs = PaddleRec(checkout)
        with linux_integers_in(theirs.reader_module):
            assert_trains(theirs.reader(LINES), theirs)
    else:
        assert_trains(Reader(LINES, "int64"), Program(declared="int64"))


@stand_in_only
def test_fix_int64_in_the_reader(windows_integers):
    windows_integers(StandIn.reader_module)
    assert_trains(Reader(LINES, "int64"), Program(declared="int64"))


@stand_in_only
def test_workaround_trains_on_int32_feeds():
    assert_trains(Reader(LINES, "int32"), Program(declared="int32"))


@stand_in_only
def test_workaround_breaks_on_int64_feeds():
    with pytest.raises(ValueError, match=r"(?s)int32.*int64"):
        train(Reader(LINES, "int64"), Program(declared="int32"))


@pytest.mark.bug
def test_reader_on_windows(windows_integers):
    recall = project()
    windows_integers(recall.reader_module)
    assert_trains(recall.reader(LINES), recall)


def feed(recall, users):
    with simulated_in(recall.reader_module):
        return fed_ids(recall.reader(lines_for_users(users)), recall)


def campaign():
    from fixtures.strategies import integer_feeds

    operation = Operation(feed, {"users": integer_feeds()}, batch="users", must_return=True)
    return Campaign(project, [operation], about="returns", steps=2, interrupts=False)
