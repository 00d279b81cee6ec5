"""The search and its policy of trust, on a made-up history, against a scan of every point."""

import random
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reproof import Signature, Verdict
from reproof.errors import Untestable
from reproof.repro.bug import AGAINST_LUCK, Evidence, KnownBug, NeededCall
from reproof.search.axis import Axis, Conditions
from reproof.search.bisection import next_points, windows_in
from reproof.search.engine import Search
from reproof.search.probe import Probe

BOOM, LINE = Signature("ValueError"), Evidence(calls=(NeededCall("file:1", "bug.py", 2, failed_there=True),))
ONCE = Conditions("3.11", "dated", KnownBug((BOOM,)))


@dataclass
class History(Axis):
    """o is good, X bad, ? fails otherwise, - cannot be installed, and s has the bug but skips the failing line."""

    marks: str
    supported: list = field(default_factory=list)  # each point's Pythons
    hiding: str = ""  # a Python on which the bug does not show
    rate: float = 1.0
    needs: str | None = None  # the only dependencies with which it shows
    unit, package, python, deps = "release", "lib", "3.11", ("dated", "latest", "pinned")

    def __post_init__(self):
        self.points, self.labels = [str(place) for place in range(len(self.marks))], {}

    def pythons(self, point, near):
        return self.supported[int(point)] if self.supported else ["3.11"]

    def recipe(self, point, conditions):
        raise AssertionError("the engine reaches environments through the probe function alone")

    def probe(self, point, conditions):
        mark, bug = self.marks[int(point)], conditions.bug
        if mark == "-":
            raise Untestable("no wheel")
        shows = mark == "X" and conditions.python != self.hiding and self.needs in (None, conditions.deps)
        seeds = range(bug.first_repeat, bug.first_repeat + bug.repeats)
        failed = sum(shows and random.Random(f"{point}-{n}").random() < self.rate for n in seeds)
        verdict = Verdict.DIFFERENT if mark == "?" or (failed and not bug.signatures) else Verdict.ABSENT
        verdict = Verdict.REPRODUCED if failed and bug.signatures else verdict
        verdict = Verdict.UNTESTABLE if mark == "s" and bug.evidence else verdict
        has_passed = verdict in (Verdict.ABSENT, Verdict.UNTESTABLE)
        counts = {
            "matches": failed if bug.signatures else 0,
            "repeats": bug.repeats,
            "packages": {"lib": point, "dep": "1"},
        }
        lessons = {"offered": BOOM if failed else None, "evidence": LINE if failed else None, "held_to": bug.evidence}
        return Probe(
            point, verdict, "", f"{conditions.python}.0", has_passed=has_passed, records=({},), **counts, **lessons
        )

    def bisect(self, seed, bug=KnownBug((BOOM,))):
        search = Search(self, self.probe, bug)
        search.run(seed, lambda: next_points(search, seed, budget=99)[:1])
        return search

    def scan(self, seed):
        search = Search(self, self.probe, KnownBug((BOOM,)), every_point=True)
        search.run(seed, lambda: [point for point in self.points if point not in search.probes])
        return search


def edges(search):
    return [
        (w.last_good, w.first_bad, w.last_bad, w.first_fixed) for w in windows_in(search.axis.points, search.probes)
    ]


def linear_scan(marks):
    bad = [place for place, mark in enumerate(marks) if mark == "X"]
    before, after = marks.rfind("o", 0, bad[0]), marks.find("o", bad[-1])
    return [tuple(None if place < 0 else str(place) for place in (before, bad[0], bad[-1], after))]


def stretch(marks):
    return st.text(marks, max_size=6)


one_window = st.tuples(stretch("ooo?-"), stretch("XXX?-s"), stretch("XXX?-s"), stretch("ooo?-"))


@given(one_window, st.booleans(), st.sampled_from([None, "latest"]))
def test_gaps_skipped_lines_and_dependencies_move_no_edge(parts, seeded, needs):
    history = History(f"{parts[0]}{parts[1]}X{parts[2]}{parts[3]}", needs=needs)
    seed = str(len(parts[0] + parts[1])) if seeded else None
    assert edges(history.bisect(seed)) == edges(history.scan(seed)) == linear_scan(history.marks)


@given(one_window)
def test_the_signature_is_learned_from_the_seed(parts):
    history = History(f"{parts[0]}{parts[1]}X{parts[2]}{parts[3]}")
    search = history.bisect(str(len(parts[0] + parts[1])), KnownBug())
    assert (search.bug.learned, edges(search)) == (BOOM, linear_scan(history.marks))


@settings(max_examples=200)
@given(stretch("o"), stretch("X"), stretch("o"), st.data())
def test_a_python_that_hides_the_bug_makes_no_false_edge(before, bad, after, data):
    marks, seed = f"{before}{bad}X{after}", len(before + bad)
    choices = st.sampled_from([["3.8", "3.11"], ["3.11", "3.8"], ["3.11"]])
    history = History(marks, [["3.11", "3.8"] if n == seed else data.draw(choices) for n in range(len(marks))], "3.8")
    assert edges(history.bisect(str(seed))) == edges(history.scan(str(seed))) == linear_scan(marks)


def test_an_edge_stays_open_where_no_python_runs_both_sides():
    search = History("oX", [["3.8"], ["3.11"]]).bisect("1")
    assert edges(search) == [(None, "1", "1", None)]
    assert "no Python runs both 1 and 0" in search.notes[0]


@pytest.mark.parametrize("rate", [0.3, 0.5])
@pytest.mark.parametrize("marks", ["oXXXXXXXo", "ooooXXXXoooo", "XXXXXXoo", "ooXXXXXXXXXX"])
def test_a_flaky_bug_gets_no_lucky_edge_by_default(marks, rate):
    history = History(marks, rate=rate)
    failing_at_once = next(point for point in history.points if history.probe(point, ONCE).matches)
    search = history.bisect(failing_at_once, KnownBug((BOOM,), least_repeats=AGAINST_LUCK))
    assert edges(search) == linear_scan(marks)


def test_both_sides_of_an_edge_run_three_times_and_the_others_once():
    search = History("oooooooXXXXXXXX").bisect("14", KnownBug((BOOM,), least_repeats=AGAINST_LUCK))
    assert {point for point, probe in search.probes.items() if probe.repeats == 3} == {"6", "7"}
    assert {probe.repeats for probe in search.probes.values()} == {1, 3}


def test_a_bug_that_is_too_rare_leaves_the_edge_open():
    search = History("oX", rate=0.01).bisect("1", KnownBug((BOOM,), repeats=200))
    assert edges(search) == [(None, "1", "1", None)]
    assert "could still be luck" in search.probes["0"].reason


def test_no_pass_counts_where_the_blamed_point_passes_too():
    search = History("ooo").scan("1")
    assert {probe.verdict for probe in search.probes.values()} == {Verdict.UNTESTABLE}
