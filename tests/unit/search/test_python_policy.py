"""A pass on another Python than the bad side's."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.search.histories import BY_DEFAULT, History, edges, true_edges, verdicts

PYTHONS = st.sampled_from([["3.8", "3.11"], ["3.11", "3.8"], ["3.11"]])
STRETCH = st.integers(0, 6)


@settings(max_examples=200)
@given(STRETCH, STRETCH, STRETCH, st.data())
def test_a_python_that_hides_the_bug_makes_no_false_edge(before, bad, after, data):
    marks = "o" * before + "X" * (bad + 1) + "o" * after
    blamed = before + bad
    pythons = [data.draw(PYTHONS) for _ in marks]
    pythons[blamed] = ["3.11", "3.8"]
    history = History(marks, pythons, hiding="3.8")
    assert edges(history.bisect(str(blamed))) == true_edges(marks)
    assert edges(history.scan(str(blamed))) == true_edges(marks)


def test_both_further_runs_for_an_edge_end_up_on_one_python_with_all_their_repeats():
    search = History("oX", [["3.8"], ["3.11", "3.8"]]).bisect("1", BY_DEFAULT)
    assert edges(search) == [("0", "1", "1", None)]
    assert [probe.minor for probe in search.probes.values()] == ["3.8", "3.8"]
    assert [probe.repeats for probe in search.probes.values()] == [5, 5]


def test_an_edge_stays_open_where_no_python_runs_both_sides():
    search = History("oX", [["3.8"], ["3.11"]]).bisect("1", BY_DEFAULT)
    assert edges(search) == [(None, "1", "1", None)]
    assert "the change from Python 3.11 to 3.8 may be what makes the difference" in search.notes[0]


def test_another_bad_point_can_vouch_for_the_python_of_a_pass():
    search = History("oXX", [["3.8"], ["3.11"], ["3.11", "3.8"]]).scan("1")
    assert edges(search) == [("0", "1", "2", None)]


def test_a_point_that_runs_only_where_the_bug_hides_is_untestable():
    search = History("oX", [["3.8"], ["3.11", "3.8"]], hiding="3.8").scan("1")
    assert verdicts(search) == "-X"
    assert "only on Python 3.8" in search.probes["0"].reason


def test_a_lucky_pass_is_not_taken_for_a_python_that_hides_the_bug():
    pythons = [["3.8"], ["3.8", "3.11"], ["3.11", "3.8"]]
    searches = [History("oXX", pythons, rate=0.5, luck=luck).bisect("2", BY_DEFAULT) for luck in range(200)]
    assert sum(bool(search.hiding_pythons) for search in searches) <= 2
