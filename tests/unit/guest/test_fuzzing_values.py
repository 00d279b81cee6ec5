"""How a campaign writes its inputs down and compares its results."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reproof.guest.fuzzing.source import Source
from reproof.guest.values.frozen import difference, freeze

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.frozensets(st.integers()),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(values)
def test_any_input_is_written_as_source_that_gives_it_back(value):
    source = Source()
    text = source.of(value)
    assert "\n" not in text
    assert difference(freeze(eval(text, source.names)), freeze(value), 0, 0) is None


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
    ],
)
def test_tolerances(got, expected, same):
    assert (difference(freeze(got), freeze(expected), 1e-4, 1e-5) is None) == same
