"""A made-up history of a package, which a search can probe with no environment and no process."""

import random
from collections import Counter
from dataclasses import dataclass, field

from reproof import Signature, Verdict
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import AGAINST_LUCK, Evidence, KnownBug, NeededCall
from reproof.search.axis import Axis, PythonChoice
from reproof.search.bisecting import Outset, next_points
from reproof.search.engine import Search
from reproof.search.probe import Probe
from reproof.search.windows import windows_in

BOOM = Signature("ValueError")
FAILING_CALL = Evidence(calls=(NeededCall("file:1", "bug.py", 2, failed_there=True),))
ONCE = KnownBug((BOOM,))  # as with --repeat 1
BY_DEFAULT = KnownBug((BOOM,), least_repeats=AGAINST_LUCK)


@dataclass
class Wheels(PythonChoice):
    pythons: list  # for each point

    def candidates(self, point, near):
        return self.pythons[int(point)]


@dataclass
class History(Axis):
    """o is good, X bad, ? fails otherwise, - cannot be installed, and s has the bug but skips the failing line."""

    marks: str
    pythons: list | None = None  # for each point
    hiding: str = ""  # a Python on which the bug does not show
    rate: float = 1.0
    luck: int = 0  # chooses the runs in which a flaky bug shows
    lucky_seeds: tuple = ()  # under these it never shows
    needs: str | None = None  # the only dependencies with which it shows
    runs: Counter = field(default_factory=Counter)  # of each point
    package = "lib"
    deps = ("dated", "latest", "pinned")

    def __post_init__(self):
        self.points = [str(place) for place in range(len(self.marks))]
        self.python_choice = Wheels(self.pythons or [["3.11"]] * len(self.marks), preferred="3.11")

    def recipe(self, point, conditions):
        raise AssertionError("the engine reaches environments through the probe function alone")

    def probe(self, point, conditions):
        mark = self.marks[int(point)]
        bug = conditions.bug
        if mark == "-":
            raise Untestable("no wheel", Obstacle.CANNOT_INSTALL)
        failures = self.failures(point, conditions)
        self.runs[point] += len(failures)
        if mark == "?" or (any(failures) and not bug.signatures):
            verdict = Verdict.DIFFERENT
        elif any(failures):
            verdict = Verdict.REPRODUCED
        elif mark == "s" and bug.evidence:
            verdict = Verdict.UNTESTABLE
        else:
            verdict = Verdict.ABSENT
        return Probe(
            point,
            verdict,
            reason="",
            cause=None if verdict in (Verdict.REPRODUCED, Verdict.ABSENT) else Obstacle.OTHER_FAILURE,
            python=f"{conditions.python}.0",
            packages={"lib": point, "dep": "1"},
            matches=sum(failures) if bug.signatures else 0,
            repeats=len(failures),
            has_passed=verdict in (Verdict.ABSENT, Verdict.UNTESTABLE),
            records=({},),
            offered=BOOM if any(failures) else None,
            evidence=FAILING_CALL if any(failures) else None,
            held_to=bug.evidence,
        )

    def failures(self, point, conditions):
        """Whether the bug shows, for each repeat."""
        bug = conditions.bug
        has_the_bug = self.marks[int(point)] == "X"
        can_show = has_the_bug and conditions.python != self.hiding and self.needs in (None, conditions.deps)
        failures = []
        for seed in range(bug.first_repeat, bug.first_repeat + bug.repeats):
            chance = random.Random(f"{self.luck} {point} {conditions.python} {conditions.deps} {seed}").random()
            failures.append(can_show and seed not in self.lucky_seeds and chance < self.rate)
            if failures[-1] and bug.until_match:
                break
        return failures

    def bisect(self, blamed, bug=ONCE, budget=99, **options):
        search = Search(self, self.probe, bug, **options)
        search.run(blamed, lambda: next_points(search, Outset(bad=blamed, budget=budget))[:1])
        return search

    def scan(self, blamed, bug=ONCE, **options):
        """As a row of the matrix does."""
        search = Search(self, self.probe, bug, every_point=True, **options)
        search.run(blamed, lambda: [point for point in self.points if point not in search.probes])
        return search


def windows(search):
    return windows_in(search.axis.points, search.probes)


def edges(search):
    return [(window.last_good, window.first_bad, window.last_bad, window.first_fixed) for window in windows(search)]


def true_edges(marks):
    """Of a history with one window."""
    first_bad = marks.index("X")
    last_bad = marks.rindex("X")
    places = marks.rfind("o", 0, first_bad), first_bad, last_bad, marks.find("o", last_bad)
    return [tuple(None if place < 0 else str(place) for place in places)]


def verdicts(search):
    """As marks, with a dot for a point that was not run."""
    marks = {Verdict.ABSENT: "o", Verdict.REPRODUCED: "X", Verdict.DIFFERENT: "?", Verdict.UNTESTABLE: "-"}
    probes = search.probes
    return "".join(marks[probes[point].verdict] if point in probes else "." for point in search.axis.points)
