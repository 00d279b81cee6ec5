"""The searches, held against doing it the slow way."""

import itertools
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from reproof.environments.checkout import hunks
from reproof.search.boundary import Answer, Halving, Span, spans
from reproof.search.delta_debugging import find_group, minimise, smallest_cause

GOOD = Answer.GOOD
BAD = Answer.BAD
UNKNOWN = Answer.UNKNOWN


def probe_all(truth, blamed=None, budget=32, likely=(), cheap=()):
    search = Halving(len(truth), blamed, budget, frozenset(likely), frozenset(cheap))
    known = {}
    while (index := search.next_probe(known)) is not None:
        assert 0 <= index < len(truth)
        assert index not in known
        known[index] = truth[index]
    return known


def linear_scan(truth):
    bad = [index for index, answer in enumerate(truth) if answer is BAD]
    if not bad:
        return []
    before = [index for index in range(bad[0]) if truth[index] is GOOD]
    after = [index for index in range(bad[-1], len(truth)) if truth[index] is GOOD]
    return [(before[-1] if before else None, bad[0], bad[-1], after[0] if after else None)]


def edges(bad_spans):
    return [(span.last_good, span.first_bad, span.last_bad, span.first_fixed) for span in bad_spans]


@st.composite
def one_window(draw):
    lengths = draw(st.tuples(*[st.integers(0, 20)] * 3))
    truth = [GOOD] * lengths[0] + [BAD] * lengths[1] + [GOOD] * lengths[2]
    for start, length in draw(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 12)), max_size=4)):
        truth[start : start + length] = [UNKNOWN] * len(truth[start : start + length])
    return truth, draw(st.sampled_from([None, *(index for index, answer in enumerate(truth) if answer is BAD)]))


@settings(max_examples=200)
@given(one_window(), st.sets(st.integers(0, 60)), st.sets(st.integers(0, 60)))
def test_the_search_agrees_with_a_linear_scan_whatever_is_likely_or_cheap(case, likely, cheap):
    truth, blamed = case
    assert edges(spans(len(truth), probe_all(truth, blamed, 1000, likely, cheap))) == linear_scan(truth)


def test_likely_and_cheap_items_come_first():
    truth = [GOOD] * 70 + [BAD] * 30
    assert list(probe_all(truth, likely=range(0, 100, 10))) == [99, 50, 80, 70, 60, 69]
    assert list(probe_all(truth, cheap=[3, 41]))[:2] == [99, 41]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(Answer), min_size=1, max_size=40), st.integers(2, 12), st.data())
def test_whatever_the_history_and_budget_an_edge_hides_nothing(truth, budget, data):
    known = probe_all(truth, data.draw(st.none() | st.integers(0, len(truth) - 1)), budget)
    for window in spans(len(truth), known):
        assert known[window.first_bad] is BAD
        assert known[window.last_bad] is BAD
        assert all(known[index] is GOOD for index in (window.last_good, window.first_fixed) if index is not None)
        start = 0 if window.last_good is None else window.last_good + 1
        stop = len(truth) if window.first_fixed is None else window.first_fixed
        assert {*range(start, window.first_bad), *range(window.last_bad + 1, stop)} <= set(window.untested)
        assert all(known.get(index, UNKNOWN) is UNKNOWN for index in window.untested)


@given(st.tuples(*[st.integers(1, 3000)] * 3), st.data())
def test_probes_grow_with_the_logarithm(lengths, data):
    truth = [GOOD] * lengths[0] + [BAD] * lengths[1] + [GOOD] * lengths[2]
    blamed = lengths[0] + data.draw(st.integers(0, lengths[1] - 1))
    assert len(probe_all(truth, blamed)) <= 4 * math.log2(len(truth)) + 2
    assert len(probe_all(truth[: blamed + 1])) <= math.log2(len(truth)) + 3


def test_a_long_gap_and_a_fruitless_scan_stop_at_the_budget():
    assert len(probe_all([GOOD] * 500)) == 32
    truth = [GOOD] + [UNKNOWN] * 500 + [BAD]
    known = probe_all(truth)
    assert len(known) < 25
    assert spans(502, known) == [Span(0, 501, 501, None, tuple(range(1, 501)))]


def test_a_bug_that_came_back_has_two_windows():
    truth = [GOOD, BAD, BAD, GOOD, GOOD, GOOD, GOOD, BAD, BAD]
    assert edges(spans(9, probe_all(truth, blamed=1))) == [(0, 1, 2, 3), (6, 7, 8, None)]


@given(st.integers(1, 60), st.data())
def test_minimise_finds_the_items_that_are_needed(count, data):
    needed = data.draw(st.sets(st.integers(0, count - 1), min_size=1, max_size=5))
    guess = data.draw(st.lists(st.integers(0, count - 1), unique=True))
    assert set(minimise(range(count), lambda subset: needed <= set(subset), [guess])) == needed


@given(st.integers(1, 128), st.data())
def test_each_item_of_a_cause_costs_one_halving(count, data):
    needed = data.draw(st.sets(st.integers(0, count - 1), min_size=1, max_size=3))
    tried = set()

    def holds(subset):
        tried.add(frozenset(subset))
        return needed <= set(subset)

    assert set(smallest_cause(dict.fromkeys(range(count), 1), holds)) == needed
    assert len(tried) <= len(needed) * (math.ceil(math.log2(count)) + 1) + 2 ** len(needed) - 2


@given(st.permutations(range(30)))
def test_a_cause_is_found_beside_two_items_that_only_run_together(items):
    assert smallest_cause(dict.fromkeys(items, 1), lambda some: 0 in some and (1 in some) == (2 in some)) == [0]


def test_minimise_drops_two_items_that_need_only_each_other():
    assert minimise("abc", lambda subset: "b" in subset and ("a" in subset) == ("c" in subset)) == ["b"]


@given(st.sets(st.integers(0, 39)), st.integers(0, 39))
def test_find_group_steps_around_items_that_break_things(breaking, wanted):
    group = find_group(range(40), lambda group: None if (breaking - {wanted}) & set(group) else wanted in group, 80)
    assert wanted in group
    assert not (breaking - {wanted}) & set(group)


texts = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\f\n"]), max_size=12)


@given(texts, texts)
def test_hunks_lead_from_one_text_to_the_other(old, new):
    assert hunks.lines_of("".join(old)) == old
    changes = hunks.between(old, new)
    assert hunks.mix(old, changes) == new
    for some in itertools.combinations(changes, 2):
        assert len(hunks.mix(old, some)) == len(old) + sum(len(hunk.new) - len(hunk.old) for hunk in some)
