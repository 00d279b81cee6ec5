"""The one way to write and read typed values."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reproof.protocol import codec, events
from reproof.protocol.failure import Failure, Frame, Limit, Raised
from reproof.protocol.job import Job, Target

ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
VALUES = st.recursive(
    ATOMS | st.frozensets(ATOMS),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(ATOMS, inner),
    max_leaves=8,
)


@given(VALUES)
def test_a_plain_value_comes_back_equal(value):
    assert codec.read(codec.write(value), object) == value


def test_an_event_keeps_its_classes():
    raised = Raised(("builtins.ValueError",), "坏\udcff", (Frame("a b.py", 1, "f", "f()"),))
    event = codec.read(codec.write(events.Failed(Failure((raised,), limit=Limit.HANG))), events.Failed)
    assert event.failure.raised.name == "ValueError"
    assert event.failure.raised.message == "坏\udcff"
    assert event.failure.hung


def test_nan_comes_back():
    assert math.isnan(codec.read(codec.write(math.nan), float))


@pytest.mark.parametrize(
    "text", ['{"Popen": [["args", "true"]]}', '{"Frame": [["path", "a"]]}', '{"Note": [', "{}", "1"]
)
def test_only_a_portable_value_of_the_expected_class_is_read(text):
    with pytest.raises(codec.Unreadable):
        codec.read(text, events.Note)


def test_a_class_that_is_not_portable_is_not_written():
    with pytest.raises(TypeError, match="not portable"):
        codec.write(object())


def test_a_job_gives_the_guest_its_own_paths():
    job = Job(Target("/a/bug.py", "/a", is_script=True), folder="/run").with_paths("Z:".__add__)
    assert job.target.path == "Z:/a/bug.py"
    assert job.folder == "Z:/run"
    assert job.code.checkout is None
