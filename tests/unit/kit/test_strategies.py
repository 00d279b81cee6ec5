"""The strategy that needs no framework. The campaigns in tests/e2e draw from the others."""

from hypothesis import find, given

from reproof.kit.strategies import integer_feeds


def test_some_ids_do_not_fit_in_32_bits():
    assert find(integer_feeds(), lambda ids: max(ids) >= 2**31) == [2**31]


@given(integer_feeds(longest=2))
def test_a_feed_has_at_least_one_id_and_at_most_the_longest(ids):
    assert len(ids) in (1, 2)
