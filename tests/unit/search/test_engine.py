"""The search on made-up histories: its edges, its dependencies and its failing side."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reproof import Verdict
from reproof.protocol.failure import Limit
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.search.failing_side import NONE_SEEN, FailingSide
from reproof.search.probe import Probe
from reproof.search.problems import NextStep, not_bad
from tests.unit.search.histories import BOOM, FAILING_CALL, ONCE, History, edges, true_edges, verdicts, windows


@st.composite
def one_window(draw):
    """The marks, and a point that is bad."""
    before = draw(st.text("ooo?-", max_size=6)) + draw(st.text("XXX?-s", max_size=6))
    after = draw(st.text("XXX?-s", max_size=6)) + draw(st.text("ooo?-", max_size=6))
    return f"{before}X{after}", str(len(before))


@given(one_window(), st.booleans(), st.sampled_from([None, "latest"]))
def test_gaps_skipped_lines_and_dependencies_move_no_edge(case, is_blamed, needs):
    marks, bad_point = case
    history = History(marks, needs=needs)
    blamed = bad_point if is_blamed else None
    assert edges(history.bisect(blamed)) == true_edges(marks)
    assert edges(history.scan(blamed)) == true_edges(marks)


@given(one_window())
def test_the_signature_is_learned_from_the_blamed_point(case):
    marks, bad_point = case
    search = History(marks).bisect(bad_point, KnownBug())
    assert search.bug.learned == BOOM
    assert edges(search) == true_edges(marks)


@pytest.mark.parametrize(
    ("marks", "blamed", "untested"),
    [("??XXX", "3", ("0", "1")), ("o?-XX-?o", "4", ("1", "2", "5", "6")), ("oX?Xo", "1", ("2",))],
)
def test_a_window_lists_the_points_that_were_not_judged(marks, blamed, untested):
    (window,) = windows(History(marks).bisect(blamed))
    assert window.untested == untested


def test_a_search_that_finds_nothing_stops_at_its_budget():
    assert verdicts(History("ooooooo").bisect(None, budget=3)) == "o..o..o"


@pytest.mark.parametrize("blamed", ["1", None])
def test_the_result_says_that_the_bug_needs_other_dependencies(blamed):
    search = History("oXo", needs="latest").bisect(blamed)
    assert search.conditions.deps == "latest"
    assert "only with today's dependencies" in search.notes[0]


def test_no_pass_counts_where_the_blamed_point_passes_too():
    search = History("ooo").scan("1")
    assert verdicts(search) == "---"
    assert search.problem.advice == NextStep.MATCH_THE_REPORTERS_SETTING


def test_a_bisection_ends_at_a_blamed_point_that_passes():
    assert verdicts(History("ooX").bisect("1")) == ".-."


def test_another_bad_point_is_a_failing_side_for_all_but_the_blamed_one():
    assert verdicts(History("ooX").scan("1")) == "o-X"


def test_no_pass_counts_where_the_blamed_point_cannot_run():
    assert verdicts(History("o-o").scan("1")) == "---"


def test_the_locks_record_stands_in_for_a_blamed_point_that_cannot_run():
    assert verdicts(History("o-s").scan("1", replace(ONCE, recorded=FAILING_CALL))) == "o--"


def test_passes_count_where_nothing_is_blamed_and_the_result_says_so():
    search = History("ooo").bisect(None)
    assert verdicts(search) == "ooo"
    assert NONE_SEEN in search.notes


def test_no_pass_counts_where_the_headers_own_side_does_not_fail():
    search = History("ooo").bisect(None, failing_side=lambda: FailingSide(lack="the pins pass"))
    assert verdicts(search) == "---"
    assert str(search.problem) == "the pins pass"


def test_passes_are_held_against_a_failing_side_from_outside_the_axis():
    assert verdicts(History("oso").bisect(None, failing_side=lambda: FailingSide(FAILING_CALL))) == "o-o"


@pytest.mark.parametrize(
    ("limit", "advice"), [(Limit.TIME, NextStep.DECLARE_A_HANG), (Limit.MEMORY, NextStep.DECLARE_A_LEAK), (None, None)]
)
def test_a_blamed_point_that_meets_a_limit_gets_advice_on_the_signature(limit, advice):
    probe = Probe("1", Verdict.DIFFERENT, "it was stopped", limit=limit, cause=Obstacle.LIMIT_REACHED)
    assert not_bad("lib 1", probe, KnownBug()).advice == advice
