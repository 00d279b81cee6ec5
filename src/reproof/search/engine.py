"""The one search, and the one policy on which passes to trust. It knows nothing of packages or processes.

A pass counts only under conditions in which the bug is known to show: the same kind of dependencies, a Python that
does not hide the bug, the failing statement reached, and enough repeats.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reproof.errors import Untestable
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Limit
from reproof.repro.bug import KnownBug
from reproof.repro.requirements import minor_of
from reproof.search.axis import ANY_PYTHON, Axis, Conditions, ProbeFunction
from reproof.search.failing_side import FailingSide
from reproof.search.probe import Probe
from reproof.verdict.judge import JUDGED, Verdict
from reproof.verdict.learning import TOO_RARE, against_luck, confirming, establish

_TRIES = 3  # Pythons, and other bad points, that are tried for checking one pass
_BUILDS = 2  # Pythons on which a point that does not build is tried: each may be a download
_ONLY_WITH = {
    "latest": "the bug shows only with today's dependencies, not with those of the release's own date",
    "pinned": "the bug shows only with the repro's own dependencies, so every release ran with those",
}


@dataclass(frozen=True)
class Task:
    point: str | None  # None for a check that the rest of the search waits for
    run: Callable[[], object]


class Search:
    def __init__(
        self,
        axis: Axis,
        probe: ProbeFunction,
        bug: KnownBug,
        every_point: bool = False,
        failing_side: Callable[[], FailingSide] = FailingSide,
    ) -> None:
        """With `every_point`, each verdict is reported and so must be sound, and not only those at the edges.

        `failing_side` is asked where no point is said to be bad, and none turns out to be.
        """
        self._failing_side = failing_side
        self._unproven: str | None = None  # why no pass counts, unless a point turns out to be bad
        self._blamed: str | None = None  # the point that is said to be bad
        self._repeated: set[tuple[str, str | None, int]] = set()
        self.axis, self._probe, self._every_point = axis, probe, every_point
        self.conditions = Conditions(axis.python, axis.deps[0], bug)  # its Python is the one to stay close to
        self.problem: str | None = None  # why the point that was to be bad is not
        self.settled = False
        self._notes: list[str] = []
        self._under: dict[object, dict[str, Probe]] = defaultdict(dict)
        self._blind: set[str] = set()  # Pythons that hide the bug
        self._showing: set[str | None] = set()  # Pythons on which it showed in a check
        self._checked: set[object] = set()

    @property
    def bug(self) -> KnownBug:
        return self.conditions.bug

    @property
    def probes(self) -> dict[str, Probe]:
        """Those that still count, in order. A bad point from outside the axis comes last."""
        known = self._results(self.conditions).copy()
        probes = {point: known[point] for point in (*self.axis.points, *known) if self._counts(known.get(point))}
        if self._unproven is None:
            return probes
        has_a_bad_point = any(probe.verdict == Verdict.REPRODUCED for probe in probes.values())
        for point, probe in probes.items():
            if probe.verdict == Verdict.ABSENT and (point == self._blamed or not has_a_bad_point):
                probes[point] = replace(probe, verdict=Verdict.UNTESTABLE, reason=self._unproven)
        return probes

    @property
    def notes(self) -> list[str]:
        probes = self.probes
        own = [*self._notes, *self.axis.notes(self.conditions.deps, probes)]
        return list(dict.fromkeys([*own, *(note for probe in probes.values() for note in probe.notes)]))

    def bad(self) -> list[Probe]:
        return [probe for probe in self.probes.values() if probe.verdict == Verdict.REPRODUCED]

    def pythons(self, point: str) -> list[str]:
        return [each for each in self.axis.pythons(point, self.conditions.python) if each not in self._blind]

    def ruled_out(self, point: str) -> Probe | None:
        """The verdict that needs no run, if there is one."""
        if self.pythons(point):
            return None
        hiding = ", ".join(self.axis.pythons(point, self.conditions.python))
        why = f"it runs only on Python {hiding}, where a bad release passes too"
        return Probe(point, Verdict.UNTESTABLE, why if hiding else self.axis.why_no_python(point))

    def judge(self, point: str, pythons: Sequence[str] = (), conditions: Conditions | None = None) -> Probe:
        """On the first of the Pythons where it can be installed. The verdict is not recorded."""
        conditions, pythons, reasons = conditions or self.conditions, pythons or self.pythons(point), []
        for python in pythons if self._every_point else self.axis.lightest_first(point, pythons, conditions):
            try:
                return self._probe(point, self.axis.with_references(replace(conditions, python=python)))
            except Untestable as reason:
                from reproof.environments.install.uv import BuildFailed

                reasons.append(reason)
                if sum(isinstance(each, BuildFailed) for each in reasons) == _BUILDS:
                    break
        return self.ruled_out(point) or Probe(point, Verdict.UNTESTABLE, str(reasons[0]))

    def rounds(self, seed: str | None, choose: Callable[[], list[str]]) -> Iterator[list[Task]]:
        """`seed` is said to be bad, and `choose` gives the points that are wanted next.

        A round's tasks may run at the same time, and must be over before the next round is asked for.
        """
        if seed:
            ahead = [point for point in choose() if point != seed] if self._every_point and self.bug.signatures else []
            yield [Task(None, partial(self.establish, seed)), *self._tasks(ahead)]
        if self.problem and not self._every_point:
            return
        yield from self._fill(choose)
        has_dependencies = any(set(probe.packages) - {self.axis.package} for probe in self.probes.values())
        if not self.bad() and self.bug.signatures and self.axis.deps[1:] and has_dependencies:
            yield from self._with_other_dependencies(choose)
        if not seed and not self.bad() and self.probes:
            yield [Task(None, self._ask_for_a_failing_side)]
            yield from self._fill(choose)
        while check := self._next_check():
            yield [Task(None, check)]
            yield from self._fill(choose)
        self.settled = True

    def run(self, seed: str | None, choose: Callable[[], list[str]]) -> None:
        for task in itertools.chain.from_iterable(self.rounds(seed, choose)):
            task.run()

    def learn(self, signature: Signature, python: str, notes: Sequence[str]) -> None:
        """Take a signature that was found by comparing two points, on that Python if one is given."""
        bug = replace(self.bug, signatures=(signature,), learned=signature)
        self.conditions = replace(self.conditions, python=python or self.conditions.python, bug=bug)
        self._notes += notes

    def establish(self, seed: str, pythons: Sequence[str] = ()) -> Probe:
        """Get the bug to show at a point that is said to have it, and learn from that run."""
        start, attempts = self.conditions, []
        pythons = pythons or self.pythons(seed)
        if self.axis.python_is_declared:
            pythons = sorted(pythons, key=lambda python: python != start.python)
        for deps in self.axis.deps:
            tried = replace(start, deps=deps)
            bug, probe = establish(lambda bug: self.judge(seed, pythons, replace(tried, bug=bug)), start.bug)  # noqa: B023
            attempts.append((replace(tried, bug=bug), probe))
            if probe.verdict == Verdict.REPRODUCED or probe.gap:
                break
        first = attempts[0][1]
        conditions, probe = (
            attempts[-1] if probe.verdict == Verdict.REPRODUCED else (start, probe if probe.gap else first)
        )
        if conditions.deps != start.deps:
            other = f"today's dependencies were used: with those of its date, {seed} is {first.verdict}"
            broken = not first.has_passed and conditions.deps == "latest"
            self._notes.append(other if broken else _ONLY_WITH[conditions.deps])
        conditions = replace(conditions, python=probe.minor or start.python) if start.python else conditions
        self._results(conditions)[seed] = probe
        self.conditions = conditions
        self.problem = None if probe.verdict == Verdict.REPRODUCED else self._not_bad(probe)
        self._blamed, self._unproven = seed, None
        if self.problem and self.bug.recorded and not probe.python:  # it could not run, but has left a record
            self.conditions = replace(conditions, bug=replace(self.bug, evidence=self.bug.recorded))
        elif self.problem:
            self._unproven = f"it passes, but the bug was not seen with {self.axis.name(seed)}, which is to have it"
        return probe

    def _ask_for_a_failing_side(self) -> None:
        side = self._failing_side()
        self.conditions = replace(self.conditions, bug=replace(self.bug, evidence=side.evidence))
        self.problem = side.lack
        if side.evidence is None and side.lack is None:
            self._notes.append(side.note)

    def _results(self, conditions: Conditions) -> dict[str, Probe]:
        """A point that ran ahead counts only if the conditions turn out as they were."""
        return self._under[conditions.python, conditions.deps, conditions.bug.signatures, conditions.bug.repeats]

    def _counts(self, probe: Probe | None) -> bool:
        if probe is None or (probe.verdict == Verdict.ABSENT and probe.minor in self._blind):
            return False
        return self.bug.evidence is None or probe.stands_under(self.bug.evidence)

    def _keep(self, probe: Probe) -> Probe:
        self._results(self.conditions)[probe.version] = probe
        return probe

    def _tasks(self, points: list[str]) -> list[Task]:
        def run(point: str, conditions: Conditions) -> None:
            self._results(conditions)[point] = self.judge(point, self.pythons(point), conditions)

        return [Task(point, partial(run, point, self.conditions)) for point in points]

    def _fill(self, choose: Callable[[], list[str]]) -> Iterator[list[Task]]:
        while points := choose():
            yield self._tasks(points)
            if self.bug.evidence is None and (bad := self.bad()):
                self.conditions = replace(self.conditions, bug=replace(self.bug, evidence=bad[0].evidence))

    def _with_other_dependencies(self, choose: Callable[[], list[str]]) -> Iterator[list[Task]]:
        before, self.conditions = self.conditions, replace(self.conditions, deps=self.axis.deps[1])
        yield from self._fill(choose)
        if self.bad():
            self._notes.append(_ONLY_WITH[self.conditions.deps])
            return
        unknown = [probe for probe in self.probes.values() if probe.gap]
        self.conditions = before
        self._notes += ["with today's dependencies, no release had the bug either"] * (not unknown)
        for probe in unknown:
            self._keep(probe)

    def _next_check(self) -> Callable[[], object] | None:
        probes, bad = self.probes, self.bad()
        judged = [probes[point] for point in self.axis.points if point in probes and probes[point].verdict in JUDGED]
        pairs = (sorted(pair, key=lambda probe: JUDGED.index(probe.verdict)) for pair in itertools.pairwise(judged))
        edges = [(one, other) for one, other in pairs if one.verdict != other.verdict]

        for failing, passing in edges if self.axis.compares_pythons else ():
            if failing.minor != passing.minor and self._is_new(failing, passing):
                return partial(
                    self._compare, passing, [failing, *(each for each in bad if each is not failing)], is_an_edge=True
                )
        trusted = {*self._showing, *(probe.minor for probe in bad)}
        trusted = trusted or ({minor_of(self.conditions.python)} if self.axis.python_is_declared else set())
        for passing in judged if trusted and self.axis.compares_pythons and (self._every_point or not bad) else ():
            if passing.verdict == Verdict.ABSENT and passing.minor not in trusted and self._is_new(passing):
                return partial(self._compare, passing, sorted(bad, key=partial(self._distance, passing)))

        least = against_luck(self.bug).repeats
        for failing, _ in edges:
            if self._lacks_repeats(failing, least):
                return partial(self._repeat, failing, least)
        confirmed = confirming(against_luck(self.bug), bad)
        for _, passing in edges:
            if confirmed is None:
                return partial(self._keep, replace(passing, verdict=Verdict.UNTESTABLE, reason=TOO_RARE))
            if self._lacks_repeats(passing, confirmed.repeats):
                if confirmed.repeats > least:
                    self._notes.append("the bug is flaky, so each pass at an edge was repeated until luck is below 1%")
                return partial(self._repeat, passing, confirmed.repeats)
        refined = self.axis.refine(probes, lambda point: probes.get(point) or self._keep(self.judge(point)))
        return (lambda: None) if refined else None

    def _is_new(self, *probes: Probe) -> bool:
        key = tuple((probe.version, probe.minor) for probe in probes)  # a distrusted pass returns on another Python
        is_new = key not in self._checked
        self._checked |= {key, key[-1:]}
        return is_new

    def _distance(self, one: Probe, other: Probe) -> int:
        places = list(dict.fromkeys([*self.axis.points, other.version]))
        return abs(places.index(one.version) - places.index(other.version))

    def _lacks_repeats(self, probe: Probe, repeats: int) -> bool:
        return probe.repeats < repeats and (probe.version, probe.minor, repeats) not in self._repeated

    def _repeat(self, probe: Probe, repeats: int) -> None:
        """Go on with the next seeds, until the point has had that many."""
        self._repeated.add((probe.version, probe.minor, repeats))
        is_a_pass = probe.verdict == Verdict.ABSENT
        bug = replace(self.bug, repeats=repeats - probe.repeats, first_repeat=probe.repeats, until_match=is_a_pass)
        same = [python for python in self.pythons(probe.version) if minor_of(python) == probe.minor]
        self._keep(probe.followed_by(self.judge(probe.version, same, replace(self.conditions, bug=bug))))

    def _compare(self, passing: Probe, bad: list[Probe], is_an_edge: bool = False) -> None:
        """Find one Python on which a bad point fails and this one passes, or find that its own hides the bug."""
        own, usable = passing.minor or "", [each for each in self.pythons(passing.version) if each != ANY_PYTHON]
        pairs = [
            (failing, python) for failing in bad[:1] for python in usable if python in self.pythons(failing.version)
        ]
        pairs = sorted(pairs, key=lambda pair: (pair[1] != own, pair[1] != pair[0].minor))[:_TRIES]
        pairs += [(failing, own) for failing in bad[1:] if own in self.pythons(failing.version)][:_TRIES]
        pairs += [(failing, failing.minor) for failing in bad[1:] if failing.minor in usable][:1]
        for failing, python in pairs:
            again = failing if failing.minor == python else self._confirmed(failing.version, python)
            if again.gap:
                why = f"its pass on Python {own} could not be checked with {failing.version}: {again.reason}"
                self._keep(Probe(passing.version, Verdict.UNTESTABLE, why, gap=again.gap))
                return
            if again.verdict == Verdict.ABSENT and python == own:
                self._distrust(own, failing)
                return
            if again.verdict == Verdict.REPRODUCED and self._moves(passing, python):
                self._showing.add(python)
                if not self._every_point:  # both sides of an edge are shown on one Python
                    self._keep(again)
                return
        if not bad and self.conditions.python in usable and self._moves(passing, self.conditions.python):
            return
        doubt = f"the bug was never seen on Python {own}, which may be why releases pass there"
        if bad and not self._every_point:
            doubt = f"no Python runs both {bad[0].version} and {passing.version}, so the change from Python"
            doubt += f" {bad[0].minor} to {own} may be what makes the difference"
        self._keep(replace(passing, notes=(*passing.notes, doubt), is_unchecked=is_an_edge))

    def _confirmed(self, point: str, python: str) -> Probe:
        bug = confirming(self.bug, self.bad()) or self.bug
        return self.judge(point, [python], replace(self.conditions, bug=bug))

    def _moves(self, passing: Probe, python: str) -> bool:
        """Whether the point can be judged on that Python, which then takes the place of its own."""
        moved = passing if passing.minor == python else self.judge(passing.version, [python])
        if moved.verdict in JUDGED or moved.gap:
            self._keep(moved)
        if moved.verdict == Verdict.REPRODUCED:
            self._distrust(passing.minor or "", moved)
        return moved.verdict in JUDGED or moved.gap is not None

    def _distrust(self, python: str, failing: Probe) -> None:
        self._blind.add(python)
        self._notes.append(
            f"the bug depends on Python: {failing.version} has it on {failing.minor} and not on {python},"
            f" so no pass on Python {python} counts"
        )

    def _not_bad(self, probe: Probe) -> str:
        name, what = self.axis.name(probe.version), (probe.failure or probe.reason).partition("\n")[0]
        if probe.gap:
            return f"{name}, which shows the bug, was not run: {probe.reason}"
        if probe.verdict == Verdict.ABSENT:
            return f"{name} was to have the bug, but it passes; it may need --python, --with or --repeat"
        said = f"{name} was to have the bug, but it is {probe.verdict}: {what}"
        if probe.lacked:
            return f"{said}; {probe.lacked}"
        if probe.limit is Limit.MEMORY and not self.bug.signatures:
            return f"{said}; if the bug is a leak, add --grows MB"
        if probe.limit is Limit.TIME and not self.bug.signatures:
            return f"{said}; if the bug is a hang, add --hang SECONDS"
        return said
