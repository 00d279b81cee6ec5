"""What a search knows so far: the probes that it has run, and which of them still count."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from reproof.environments.install.uv_messages import BuildFailed
from reproof.errors import Untestable
from reproof.guest.kinds.signature import Signature
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import Evidence, KnownBug
from reproof.search.axis import Axis, Conditions, ProbeFunction, with_references
from reproof.search.probe import Probe
from reproof.verdict.judge import JUDGED, Verdict

_MOST_FAILED_BUILDS = 2  # Pythons on which a point that does not build is tried. Each may be a download


@dataclass(frozen=True)
class Task:
    point: str | None  # None for a step that the rest of the search waits for
    run: Callable[[], object]


class EdgePair(NamedTuple):
    """A bad point and a good one, with no judged point between them."""

    failing: Probe
    passing: Probe


class Survey:
    def __init__(self, axis: Axis, probe: ProbeFunction, bug: KnownBug, every_point: bool) -> None:
        self.axis = axis
        self.every_point = every_point  # each verdict is reported and so must be sound, and not only those at edges
        self.conditions = Conditions(axis.python_choice.preferred, axis.deps[0], bug)
        self.hiding_pythons: set[str] = set()  # on which a bad point passes
        self.blamed: str | None = None  # the point that is said to be bad
        self.unproven: str | None = None  # why no pass counts, unless some point turns out to be bad
        self._probe = probe
        self._notes: list[str] = []
        self._probes_by_conditions: dict[object, dict[str, Probe]] = defaultdict(dict)

    @property
    def bug(self) -> KnownBug:
        return self.conditions.bug

    @property
    def probes(self) -> dict[str, Probe]:
        """Those that still count, in the axis's order. Points from outside the axis come last."""
        recorded = self._recorded_under(self.conditions).copy()  # other threads may be adding to it
        in_order = [point for point in dict.fromkeys([*self.axis.points, *recorded]) if point in recorded]
        probes = {point: recorded[point] for point in in_order if self._counts(recorded[point])}
        if self.unproven is None:
            return probes
        has_a_bad_point = any(probe.verdict == Verdict.REPRODUCED for probe in probes.values())
        for point, probe in probes.items():
            if point == self.blamed or not has_a_bad_point:
                probes[point] = probe.without_its_pass(self.unproven, Obstacle.NEVER_FAILED)
        return probes

    @property
    def notes(self) -> list[str]:
        probes = self.probes
        of_the_probes = [note for probe in probes.values() for note in probe.notes]
        return list(dict.fromkeys([*self._notes, *self.axis.notes(self.conditions.deps, probes), *of_the_probes]))

    def bad(self) -> list[Probe]:
        return [probe for probe in self.probes.values() if probe.verdict == Verdict.REPRODUCED]

    def good(self) -> list[Probe]:
        return [probe for probe in self.probes.values() if probe.verdict == Verdict.ABSENT]

    def edges(self) -> list[EdgePair]:
        probes = self.probes
        judged = [probes[point] for point in self.axis.points if point in probes and probes[point].verdict in JUDGED]
        edges = []
        for older, newer in itertools.pairwise(judged):
            if older.verdict == newer.verdict:
                continue
            edges.append(EdgePair(older, newer) if older.verdict == Verdict.REPRODUCED else EdgePair(newer, older))
        return edges

    def pythons(self, point: str) -> list[str]:
        """Those that may run the point and are not known to hide the bug, best first."""
        candidates = self.axis.python_choice.candidates(point, self.conditions.python)
        return [python for python in candidates if python not in self.hiding_pythons]

    def ruled_out(self, point: str) -> Probe | None:
        """The verdict that needs no run, if there is one."""
        if self.pythons(point):
            return None
        candidates = self.axis.python_choice.candidates(point, self.conditions.python)
        if not candidates:
            return Probe(
                point, Verdict.UNTESTABLE, self.axis.python_choice.why_none(point), cause=Obstacle.CANNOT_INSTALL
            )
        reason = f"it runs only on Python {', '.join(candidates)}, where a bad release passes too"
        return Probe(point, Verdict.UNTESTABLE, reason, cause=Obstacle.NO_COMMON_PYTHON)

    def judge(self, point: str, pythons: Sequence[str] = (), conditions: Conditions | None = None) -> Probe:
        """Run the point on the first of the Pythons where it can be installed. The verdict is not recorded."""
        conditions = conditions or self.conditions
        pythons = pythons or self.pythons(point)
        if not self.every_point:
            pythons = self.axis.python_choice.lightest_first(point, pythons, conditions)
        refusals = []
        for python in pythons:
            try:
                return self._probe(point, with_references(self.axis, replace(conditions, python=python)))
            except Untestable as refusal:
                refusals.append(refusal)
            if sum(isinstance(refusal, BuildFailed) for refusal in refusals) == _MOST_FAILED_BUILDS:
                break
        return self.ruled_out(point) or Probe(point, Verdict.UNTESTABLE, str(refusals[0]), cause=refusals[0].cause)

    def record(self, probe: Probe, conditions: Conditions | None = None) -> Probe:
        self._recorded_under(conditions or self.conditions)[probe.version] = probe
        return probe

    def probe_of(self, point: str) -> Probe:
        """The recorded probe, or else a new one, which is recorded."""
        return self.probes.get(point) or self.record(self.judge(point))

    def note(self, note: str) -> None:
        self._notes.append(note)

    def learn(self, signature: Signature, python: str, notes: Sequence[str]) -> None:
        """Take a signature that was found by comparing two points, on that Python if one is given."""
        bug = replace(self.bug, signatures=(signature,), learned=signature)
        self.conditions = replace(self.conditions, python=python or self.conditions.python, bug=bug)
        self._notes += notes

    def hold_passes_to(self, evidence: Evidence | None) -> None:
        self.conditions = replace(self.conditions, bug=replace(self.bug, evidence=evidence))

    def _recorded_under(self, conditions: Conditions) -> dict[str, Probe]:
        """A point that ran ahead counts only if the conditions turn out as they were then."""
        bug = conditions.bug
        return self._probes_by_conditions[conditions.python, conditions.deps, bug.signatures, bug.repeats]

    def _counts(self, probe: Probe) -> bool:
        if probe.verdict == Verdict.ABSENT and probe.minor in self.hiding_pythons:
            return False
        return self.bug.evidence is None or probe.stands_under(self.bug.evidence)
