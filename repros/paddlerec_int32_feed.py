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
import paddle
import pytest

from fixtures.marks import stand_in_only
from fixtures.paddlerec_int32_feed.checkout import PaddleRecRecall
from fixtures.paddlerec_int32_feed.feeding import load_batch, static_program, user_ids_as_fed
from fixtures.paddlerec_int32_feed.lines import with_user
from fixtures.paddlerec_int32_feed.model import StandInRecall
from reproof.guest import requested_checkout
from reproof.guest.fuzzing import Campaign, Operation
from reproof.kit.integers import linux_integers_in, windows_integers_in

LINES = [
    "userid:1 gender:0 age:2 occupation:7 movieid:6 title:3 title:8 title:5 title:0 genres:2 genres:6 genres:0 label:5",
    "userid:2 gender:1 age:4 occupation:3 movieid:7 title:9 title:1 title:0 title:0 genres:4 genres:0 genres:0 label:2",
    "userid:3 gender:1 age:1 occupation:5 movieid:8 title:6 title:2 title:7 title:4 genres:1 genres:3 genres:5 label:4",
    "userid:4 gender:0 age:3 occupation:9 movieid:9 title:5 title:0 title:0 title:0 genres:6 genres:7 genres:0 label:1",
]


def read_slot(ids, dtype):
    return np.array(ids, dtype)  # with no dtype, this is int32 on Windows


def project(dtype=None, declared="int64"):
    """PaddleRec's own reader and model with --checkout, and otherwise our stand-in."""
    if requested_checkout():
        return PaddleRecRecall(requested_checkout())
    return StandInRecall(read_slot, dtype, declared)


def assert_trains(recall):
    with static_program() as executor:
        inputs = recall.declare_inputs()
        loss = recall.minimise_loss(inputs)
        executor.run(paddle.static.default_startup_program())
        batch = load_batch(recall.read(LINES), inputs)
        losses = []
        for _ in range(3):
            fetched = executor.run(feed=batch, fetch_list=[loss])  # this refuses a batch of the wrong type
            losses.append(fetched[0].item())
    assert 0 < losses[-1] < losses[0], f"the loss does not fall: {losses}"


def test_int64_feeds_train():  # a fix in your tree must keep Linux working
    recall = project(dtype="int64")
    with linux_integers_in(recall.reader_module):
        assert_trains(recall)


@stand_in_only
def test_fix_int64_in_the_reader():
    recall = project(dtype="int64")
    with windows_integers_in(recall.reader_module):
        assert_trains(recall)


@stand_in_only
def test_workaround_trains_on_int32_feeds():
    assert_trains(project(dtype="int32", declared="int32"))


@stand_in_only
def test_workaround_breaks_on_int64_feeds():
    with pytest.raises(ValueError, match=r"(?s)int32.*int64"):
        assert_trains(project(dtype="int64", declared="int32"))


@pytest.mark.bug
def test_reader_on_windows():
    recall = project()
    with windows_integers_in(recall.reader_module):
        assert_trains(recall)


def feed(recall, users):
    """The user ids that reach the program when these users' lines are read on Windows."""
    lines = [with_user(LINES[0], user) for user in users]
    with windows_integers_in(recall.reader_module):
        return user_ids_as_fed(recall, recall.read(lines))


def campaign():
    from reproof.kit.strategies import integer_feeds

    feeding = Operation(feed, {"users": integer_feeds()}, batch="users", must_return=True)
    return Campaign(project, [feeding], about="returns", steps=2, interrupts=False)
