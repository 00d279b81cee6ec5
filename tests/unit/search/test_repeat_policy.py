"""A flaky bug gets no lucky edge."""

from dataclasses import replace

import pytest

from reproof.repro.bug import AGAINST_LUCK, KnownBug
from reproof.search.engine import Search
from tests.unit.search.histories import BOOM, BY_DEFAULT, ONCE, History, edges, true_edges, verdicts

TRIES = 400


def share_of_wrong_answers(marks, blamed, bug):
    searches = [History(marks, rate=0.5, luck=luck).bisect(blamed, bug) for luck in range(TRIES)]
    answers = [search for search in searches if not search.problem]
    assert len(answers) > 0.9 * TRIES
    return sum(edges(search) != true_edges(marks) for search in answers) / len(answers)


@pytest.mark.slow
@pytest.mark.parametrize(("marks", "blamed"), [("XXXXXXXX", "7"), ("oXXo", "1"), ("ooXXXX", None)])
def test_a_bug_that_fails_in_half_of_its_runs_has_its_true_edges(marks, blamed):
    assert share_of_wrong_answers(marks, blamed, BY_DEFAULT) <= 0.01


@pytest.mark.slow
def test_a_long_history_gives_luck_no_more_chances():
    assert share_of_wrong_answers("X" * 100, "66", BY_DEFAULT) <= 0.01


def test_three_runs_of_each_side_would_not_be_enough(monkeypatch):
    monkeypatch.setattr("reproof.search.repeat_policy._RUNS_AT_AN_EDGE", 3)
    assert share_of_wrong_answers("XXXXXXXX", "7", BY_DEFAULT) > 0.01


def test_only_the_further_runs_for_an_edge_are_repeated():
    history = History("oooooooXXXXXXXX")
    history.bisect("14", BY_DEFAULT)
    assert {point: runs for point, runs in history.runs.items() if runs > 1} == {"6": 5, "7": 5}


@pytest.mark.parametrize("repeats", [1, 2, 7])
def test_repeats_that_the_user_chose_are_kept(repeats):
    history = History("oXo")
    history.bisect("1", replace(ONCE, repeats=repeats, least_repeats=repeats))
    assert set(history.runs.values()) == {repeats}


@pytest.mark.parametrize("signatures", [(BOOM,), ()], ids=["declared", "learned"])
def test_a_blamed_point_whose_first_runs_pass_is_tried_again(signatures):
    search = History("oXXo", lucky_seeds=(0, 1)).bisect("1", KnownBug(signatures, least_repeats=AGAINST_LUCK))
    assert edges(search) == [("0", "1", "2", "3")]
    assert search.conditions.deps == "dated"


def test_a_flaky_bug_gets_more_passes_and_the_result_says_so():
    search = History("oX", lucky_seeds=(1, 3)).bisect("1", BY_DEFAULT)
    assert search.probes["1"].tally == (3, 5)
    assert search.probes["0"].tally == (0, 10)
    assert "the bug is flaky" in search.notes[0]


def test_a_matrix_repeats_every_pass_of_a_flaky_bug():
    search = History("XoooX", lucky_seeds=(1, 3)).scan("0", BY_DEFAULT)
    assert [search.probes[point].repeats for point in "123"] == [10, 10, 10]


def test_a_bug_that_is_too_rare_leaves_the_edge_open():
    search = History("oX", lucky_seeds=range(1, 200)).bisect("1", KnownBug((BOOM,), repeats=200))
    assert verdicts(search) == "-X"
    assert "could still be luck" in search.probes["0"].reason


@pytest.mark.parametrize(("marks", "has_stood"), [("oX", True), ("XX", False)])
def test_two_given_ends_are_repeated_as_an_edge_is(marks, has_stood):
    history = History(marks, lucky_seeds=(0,))
    search = Search(history, history.probe, BY_DEFAULT)
    search.establish("1")
    assert search.rule_out_luck("1", ["0"]) == has_stood
