"""One row of a matrix: which cells to run next, until every pass in it can be believed.

A pass counts only under conditions in which the bug is known to show. So the pinned release decides the dependencies,
as in `bisect`, and each Python on which a release passes is checked against a bad release.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from reproof.repro.environment import EnvironmentSpec
from reproof.commands.matrix.results import JUDGED, Cell, Gap, Row
from reproof.search.probe import Probe
from reproof.environments.index.release import Release
from reproof.verdict.judge import Verdict
from reproof.commands.matrix.download_budget import TooLarge
from reproof.commands.matrix.redaction import public_text
from reproof.search.axes.releases import LATEST_ONLY, ReleaseProber, not_bad

_WITNESSES = 3  # bad releases that are tried on a Python, until one can be judged there
_PINNED_ONLY = "the bug shows only with the repro's own dependencies, so every release ran with those"


@dataclass(frozen=True)
class Task:
    age: int  # of its release, counted from the newest. -1 for what others wait for
    run: Callable[[], None]


class _WithOwnDependencies(ReleaseProber):
    """Each release in the repro's own environment, as `run --with` has it."""

    def spec(self, release: Release, python: str) -> EnvironmentSpec:
        own, moving = self._planned, (self.package, *self.companions)
        pins, undated = tuple(pin for pin in own.pins if pin[0] not in moving), (*own.undated, *moving)
        return replace(
            super().spec(release, python), subject=None, exclude_newer=own.exclude_newer, pins=pins, undated=undated
        )


class Survey:
    def __init__(
        self, judge: ReleaseProber, listed: list[Release], wanted: list[Release], pin: Release | None, may_switch: bool
    ) -> None:
        """`listed` are the row's releases, and `wanted` those to run. The pin may be outside both."""
        self._judge, self._listed, self._wanted, self._pin, self._may_switch = judge, listed, wanted, pin, may_switch
        self._repro, self._overrides = judge.prober.repro, judge.prober.overrides
        self._seed = pin if self._repro.expect == "reproduced" else None
        self._releases = {release.version: release for release in (*listed, *filter(None, [pin]))}
        self._places = {version: place for place, version in enumerate(self._releases)}
        # Cells start while the pin is still running, and count only if it leaves their conditions as they were.
        self._under: dict[object, dict[str, Cell]] = defaultdict(dict)
        self._checked: set[str] = set()  # Pythons
        self._settled = False

    def rounds(self) -> Iterator[list[Task]]:
        """Each round's tasks may run at the same time, and must be over before the next is asked for."""
        if self._seed:
            ahead = self._missing(self._seed) if self._overrides.signatures_of(self._repro) else []
            yield [Task(-1, partial(self._establish, self._seed)), *ahead]
        yield self._missing()
        alone = all(set(probe.packages) <= {self._judge.package} for probe in self._probes())
        if self._may_switch and self._overrides.signatures_of(self._repro) and not self._bad() and not alone:
            dated, self._judge = self._judge, copy.copy(self._judge)
            self._judge.deps = "latest"
            yield self._missing()
            if self._bad():
                self._judge.notes.append(LATEST_ONLY)
            else:
                unknown = {v: cell for v, cell in self._cells.items() if cell.gap}
                self._judge = dated
                self._cells.update(unknown)
                self._judge.notes += ["with today's dependencies, no release had the bug either"] * (not unknown)
        while python := self._unchecked():
            yield [Task(-1, partial(self._check, python))]
            yield self._missing()
        self._settled = True

    def row(self) -> Row:
        signature, seed = self._judge.prober.overrides.signature, self._seed and self._cells.get(self._seed.version)
        problem = None
        if self._settled and not self._bad():
            if seed and seed.probe:
                problem = not_bad(
                    seed.probe, f"{self._judge.package} {seed.version}", bool(signature or self._repro.signatures)
                )
            elif seed:
                problem = f"{self._judge.package} {seed.version}, which shows the bug, was not run: {seed.why}"
        # Until the bug has been seen on its Python, an unfinished row's pass may still be taken back.
        sure = self._settled and not (problem and seed and seed.gap)
        seen, wanted = {probe.minor for probe in self._bad()}, {release.version for release in self._wanted}
        cells = []
        for release in self._listed:
            cell = self._cells.get(release.version) or Cell(release.version, None, Gap.UNFINISHED, "it was interrupted")
            if release.version not in wanted:
                cell = Cell(release.version, None, Gap.NOT_SELECTED, "it is not among the newest releases")
            elif cell.probe and cell.verdict == Verdict.ABSENT and not sure and cell.probe.minor not in seen:
                cell = Cell(release.version, None, Gap.UNFINISHED, "it was not shown that the bug can appear there")
            cells.append(replace(cell, yanked=release.yanked))
        if self._settled and not any(cell.verdict in JUDGED for cell in cells):
            problem = problem or "no release could be judged"
        return Row(
            repro=self._repro,
            package=self._judge.package,
            pinned=self._pin.version if self._pin else None,
            cells=tuple(cells),
            deps=self._judge.deps,
            learned=signature if signature != self._overrides.signature else None,
            problem=problem,
            error=seed.why if seed and seed.gap == Gap.ERROR and seed.version not in wanted else None,
            notes=tuple(sorted({*self._judge.notes, *(note for probe in self._probes() for note in probe.notes)})),
        )

    @property
    def _cells(self) -> dict[str, Cell]:
        return self._cells_of(self._judge)

    def _cells_of(self, judge: ReleaseProber) -> dict[str, Cell]:
        return self._under[judge.deps, judge.anchor, judge.prober.overrides.signature]

    def _probes(self) -> list[Probe]:
        cells = self._cells.copy()
        return [probe for version in self._releases if version in cells and (probe := cells[version].probe)]

    def _bad(self) -> list[Probe]:
        return [probe for probe in self._probes() if probe.verdict == Verdict.REPRODUCED]

    def _missing(self, but: Release | None = None) -> list[Task]:
        releases = enumerate(reversed(self._wanted))
        cells = self._cells
        return [
            Task(age, partial(self._run, each))
            for age, each in releases
            if each is not but and each.version not in cells
        ]

    def _run(self, release: Release) -> None:
        judge = self._judge
        self._cells_of(judge)[release.version] = self._attempt(release, partial(judge.probe, release))

    def _attempt(self, release: Release, probe: Callable[[], Probe]) -> Cell:
        """One broken cell does not end the matrix, whatever broke it."""
        try:
            found = probe()
        except Exception as error:
            if self._judge.prober.context.cancelled.is_set():
                raise
            said = public_text(str(error) or type(error).__name__, self._repro.root, self._overrides.pass_env)
            return Cell(release.version, None, Gap.TOO_LARGE if isinstance(error, TooLarge) else Gap.ERROR, said)
        return Cell(release.version, replace(found, reason=public_text(found.reason, self._repro.root)))

    def _establish(self, seed: Release) -> None:
        judge = copy.copy(self._judge)

        def establish() -> Probe:
            nonlocal judge
            probe = judge.establish(seed, self._may_switch)
            if probe.verdict != Verdict.REPRODUCED and self._may_switch:
                own = _WithOwnDependencies(judge.prober, judge.package, "pinned", judge.companions, judge.anchor)
                if (pinned := own.establish(seed, False)).verdict == Verdict.REPRODUCED:
                    judge, probe = own, pinned
                    judge.notes.append(_PINNED_ONLY)
            return probe

        cell = self._attempt(seed, establish)
        judge = judge if cell.probe else self._judge
        self._cells_of(judge)[seed.version] = cell
        self._judge = judge

    def _trusted(self) -> list[str]:
        """The Pythons on which the bug shows: as seen, or else as the header says."""
        seen = sorted({probe.minor for probe in self._bad() if probe.minor})
        return seen or [self._judge.anchor] * bool(self._repro.setup(self._overrides.env).requires_python)

    def _unchecked(self) -> str | None:
        passes = {probe.minor for probe in self._probes() if probe.minor and probe.verdict == Verdict.ABSENT}
        trusted = self._trusted()
        return (
            min(passes - self._checked - set(trusted), default=None) if trusted and not self._overrides.python else None
        )

    def _check(self, python: str) -> None:
        """Can the bug show on this Python at all?"""
        cells = self._cells
        self._checked.add(python)
        passes = [probe for probe in self._probes() if probe.minor == python and probe.verdict == Verdict.ABSENT]
        witnesses = [probe for probe in self._bad() if python in self._releases[probe.version].pythons]
        witnesses.sort(key=lambda probe: abs(self._places[probe.version] - self._places[passes[0].version]))
        for bad in witnesses[:_WITNESSES]:
            again = self._on(bad, [python])
            if again.verdict == Verdict.REPRODUCED:
                return
            if again.verdict == Verdict.ABSENT:
                self._distrust(python, bad)
                return
            if again.gap:
                why = f"its pass on Python {python} could not be checked with {bad.version}: {again.why}"
                cells |= {good.version: Cell(good.version, None, again.gap, why) for good in passes}
                return
        self._move(passes, python)

    def _move(self, passes: list[Probe], python: str) -> None:
        """No bad release can be judged on their Python, so each is tried where the bug is known to show."""
        judge, cells, trusted = self._judge, self._cells, self._trusted()
        for good in passes:
            common = [each for each in judge.pythons(self._releases[good.version]) if each in trusted]
            again = self._on(good, common) if common else None
            if again is None or (again.probe and again.verdict not in JUDGED):
                doubt = f"the bug was never seen on Python {python}, which may be why releases pass there"
                again = Cell(good.version, replace(good, notes=(*good.notes, doubt)))
            cells[good.version] = again
            if again.probe and again.verdict == Verdict.REPRODUCED:
                self._distrust(python, again.probe)
                return

    def _on(self, probe: Probe, pythons: list[str]) -> Cell:
        release = self._releases[probe.version]
        return self._attempt(release, partial(self._judge.probe, release, pythons))

    def _distrust(self, python: str, bad: Probe) -> None:
        self._judge.blind.add(python)
        self._judge.notes.append(
            f"no pass on Python {python} counts: {bad.version} passes there, and fails on {bad.minor}"
        )
        for probe in self._probes():
            if probe.minor == python and probe.verdict == Verdict.ABSENT:
                del self._cells[probe.version]
