"""How a campaign writes its inputs down and compares its results."""

import math
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reproof.guest.fuzzing.results import CallResult, Tolerances, change_in, snapshot_of
from reproof.guest.fuzzing.source import InputSource

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.frozensets(st.integers()),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=40)
@given(values)
def test_any_input_is_written_as_source_that_gives_it_back(value):
    source = InputSource()
    text = source.of(value)
    assert "\n" not in text
    assert change_in(eval(text, source.names), snapshot_of(value), "it") is None


@pytest.mark.parametrize(
    ("got", "expected", "same"),
    [
        ({"a": [1.0]}, {"a": [1.00001]}, True),
        ({"a": [1.0]}, {"a": [1.01]}, False),
        ({"a": 1}, {"b": 1}, False),
        ([1], [1, 1], False),
        (10**6, 10**6 + 1, False),
        (1.0, math.inf, False),
        (math.nan, 1.0, False),
        (6, 6.0, True),
        ([object(), 1], [object(), 2], False),
        (SimpleNamespace(a=1, _b=2), SimpleNamespace(a=1, _b=3), False),
        (SimpleNamespace(a=1, b=2), SimpleNamespace(a=1), False),
    ],
)
def test_tolerances(got, expected, same):
    difference = CallResult(snapshot_of(got)).against(CallResult(snapshot_of(expected)), Tolerances(1e-4, 1e-5))
    assert (difference is None) == same
