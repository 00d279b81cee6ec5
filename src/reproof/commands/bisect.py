"""Which releases have the bug?"""

import itertools
import time
from dataclasses import dataclass, field, replace

from packaging.version import Version

from reproof.environments.cache import eviction
from reproof.environments.recipes import Recipe
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.guest.signature import hang_limit
from reproof.repro.overrides import Overrides
from reproof.search.probe import Probe
from reproof.progress import Progress, quiet
from reproof.environments.index.release import Release
from reproof.repro.requirements import normalise
from reproof.verdict.judge import Verdict
from reproof.search.lookahead import Lookahead
from reproof.search.prober import Prober
from reproof.search.axes.releases import LATEST_ONLY, ReleaseProber, find_release, list_releases, not_bad, package_for, pinned_version, read_version
from reproof.execution.running import check_machine
from reproof.search.bisection import Bisection, Scope, Watcher, search, unwatched
from reproof.repro.targets import Target, load


def bisect(
    target: Target,
    package: str | None = None,
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    watcher: Watcher = unwatched,
) -> Bisection:
    """Find both edges of the window. `watcher` sees the result so far, before and after each probe."""
    started = time.monotonic()
    repro, scope, overrides = load(target), scope or Scope(), overrides or Overrides()
    judge = release_prober(Prober(repro, overrides, Context.default(progress), scope.fresh), package, scope)
    everything = list_releases(judge.prober, judge.package, scope.index)
    seed = _seed(judge, everything, scope)
    if seed is None and not overrides.signatures_of(repro):
        raise UsageError("bisect: the bug cannot be told from other failures; add --bad VERSION, or a signature")
    hunt = _Hunt(judge, {each.version: each for each in _in_range(everything, scope, seed)}, scope, overrides, watcher)
    try:
        check_machine(repro, overrides, judge.prober.context)
        problem = hunt.from_seed(seed) if seed else None
        if not seed:
            hunt.by_scanning()
    except Untestable as reason:
        problem = str(reason)
    finally:
        hunt.lookahead.keep_only()
    if not all(probe.cached for probe in hunt.probes.values()):
        eviction.make_room(judge.prober.context)
    return replace(hunt.so_far(), problem=problem, seconds=time.monotonic() - started)


def release_prober(prober: Prober, typed: str | None, scope: Scope) -> ReleaseProber:
    package = package_for(prober.repro, prober.overrides, typed)
    if scope.index:
        context = replace(prober.context, sources=prober.context.sources.with_index(scope.index))
        prober = replace(prober, context=context)
    companions = {*prober.repro.setup(prober.overrides.env).companions, *map(normalise, scope.companions)} - {package}
    return ReleaseProber(prober, package, scope.deps or "dated", tuple(sorted(companions)))


def _seed(judge: ReleaseProber, everything: list[Release], scope: Scope) -> Release | None:
    repro, overrides = judge.prober.repro, judge.prober.overrides
    if scope.bad:
        bad = find_release(everything, scope.bad, "--bad")
        if not _within(bad, scope):
            raise UsageError(f"--bad: {scope.bad} is outside --from and --to; widen them")
        return bad
    pinned = pinned_version(repro, overrides, judge.package) if repro.expect == "reproduced" else None
    wanted = read_version(pinned, "dependencies") if pinned else None
    seed = next((each for each in everything if read_version(each.version, "") == wanted), None)
    # A pinned release outside the range is of use only for learning the signature.
    return seed if seed and (_within(seed, scope) or not overrides.signatures_of(repro)) else None


def _within(release: Release, scope: Scope) -> bool:
    version = read_version(release.version, "")
    return (not scope.first or read_version(scope.first, "--from") <= version) and (
        not scope.last or version <= read_version(scope.last, "--to")
    )


def _in_range(everything: list[Release], scope: Scope, seed: Release | None) -> list[Release]:
    named = [read_version(typed, flag) for typed, flag in ((scope.first, "--from"), (scope.last, "--to")) if typed]
    chosen = [
        each
        for each in everything
        if _within(each, scope)
        and (
            scope.pre
            or each is seed
            or not Version(each.version).is_prerelease
            or read_version(each.version, "") in named
        )
    ]
    if not chosen:
        span = f"{everything[0].version} to {everything[-1].version}"
        raise UsageError(
            f"--from, --to: there is no release between them; the index has {span}, and --pre adds pre-releases"
        )
    return chosen


def _is_settled(recipe: Recipe, prober: Prober) -> bool:
    """Whether the probe will be over at once, so that there is no time to prepare others in."""
    try:
        return prober.remembers(recipe)
    except Untestable:
        return True


@dataclass
class _Hunt:
    judge: ReleaseProber
    releases: dict[str, Release]
    scope: Scope
    overrides: Overrides  # as given, without a learned signature
    watcher: Watcher
    probes: dict[str, Probe] = field(default_factory=dict)
    compared: set[tuple[str | None, ...]] = field(default_factory=set)
    lookahead: Lookahead = field(default_factory=Lookahead)

    def from_seed(self, seed: Release) -> str | None:
        """Gives the problem, if there is one."""
        self.watcher(self.so_far(running=seed.version))
        probe = self.judge.establish(seed, may_switch=self.scope.deps is None)
        if seed.version in self.releases:
            self.probes[seed.version] = probe
        if probe.verdict != Verdict.REPRODUCED:
            has_signature = bool(self.overrides.signatures_of(self.judge.prober.repro))
            return not_bad(probe, f"{self.judge.package} {seed.version}", has_signature)
        self._search(seed.version)
        return None

    def by_scanning(self) -> None:
        self._search(None)
        alone = all(set(probe.packages) <= {self.judge.package} for probe in self.probes.values())
        if self.so_far().found or self.scope.deps or alone:
            return
        dated, self.probes, self.judge.deps = self.probes, {}, "latest"
        self._search(None)
        if self.so_far().found:
            self.judge.notes.append(LATEST_ONLY)
        else:
            self.probes, self.judge.deps = dated, "dated"
            self.judge.notes.append("a second scan, with today's dependencies, found no bad release either")

    def so_far(self, running: str | None = None) -> Bisection:
        prober = self.judge.prober
        return Bisection(
            repro=prober.repro,
            overrides=self.overrides,
            package=self.judge.package,
            versions=tuple(self.releases),
            labels={version: "yanked" for version, release in self.releases.items() if release.yanked},
            probes={version: self.probes[version] for version in self.releases if version in self.probes},
            ruled_out=self._ruled_out(),
            running=running,
            deps=self.judge.deps,
            learned=prober.overrides.signature if prober.overrides.signature != self.overrides.signature else None,
            notes=tuple(
                dict.fromkeys([*self.judge.notes, *(n for probe in self.probes.values() for n in probe.notes)])
            ),
        )

    def _ruled_out(self) -> dict[str, Probe]:
        unprobed = (release for version, release in self.releases.items() if version not in self.probes)
        return {release.version: probe for release in unprobed if (probe := self.judge.ruled_out(release))}

    def _search(self, seed: str | None) -> None:
        while True:
            ruled_out = self._ruled_out()
            testable = [version for version in self.releases if version not in ruled_out]
            search(testable, self.probes, seed, self.scope.budget, self._probe)
            if not self._compare_an_edge():
                return

    def _probe(self, version: str, likely: list[str]) -> Probe:
        judge, release = self.judge, self.releases[version]
        self.watcher(self.so_far(running=version))
        recipe = judge.recipe(release, judge.pythons(release)[0])
        # Other work would slow a run down, which is how a hang is told.
        alone = hang_limit(judge.prober.overrides.signatures_of(judge.prober.repro)) is not None
        resumed = not self.lookahead.has(recipe) and _is_settled(recipe, judge.prober)
        guesses = [] if alone or resumed else [self.releases[each] for each in likely]
        recipes = [judge.recipe(guess, judge.pythons(guess)[0]) for guess in guesses]
        self.lookahead.keep_only([recipe, *recipes])
        for guess, ahead in zip(guesses, recipes, strict=True):
            self.lookahead.prepare(ahead, guess.size, judge.prober)
        self.lookahead.await_work_on(recipe)
        return judge.probe(release)

    def _compare_an_edge(self) -> bool:
        """Put the two sides of one edge on the same Python, and tell whether there was one that needed it."""
        verdicts = (Verdict.REPRODUCED, Verdict.ABSENT)
        judged = [probe for probe in self.so_far().probes.values() if probe.verdict in verdicts]
        for pair in itertools.pairwise(judged):
            bad, good = sorted(pair, key=lambda probe: verdicts.index(probe.verdict))
            edge = bad.version, bad.minor, good.version, good.minor  # a distrusted pass returns on another Python
            if bad.verdict != good.verdict and bad.minor != good.minor and edge not in self.compared:
                self.compared.add(edge)
                self._compare(bad, good)
                return True
        return False

    def _compare(self, bad: Probe, good: Probe) -> None:
        releases = [self.releases[bad.version], self.releases[good.version]]
        common = [python for python in self.judge.pythons(releases[0]) if python in self.judge.pythons(releases[1])]
        for python in sorted(common, key=lambda python: (python != bad.minor, python != good.minor))[:3]:
            again = []
            for probe, release in zip((bad, good), releases, strict=True):
                self.watcher(self.so_far(running=probe.version))
                again.append(probe if probe.minor == python else self.judge.probe(release, [python]))
            verdicts = [probe.verdict for probe in again]
            if verdicts[0] == Verdict.REPRODUCED and verdicts[1] in (Verdict.REPRODUCED, Verdict.ABSENT):
                self.probes |= {probe.version: probe for probe in again}
                if verdicts[1] == Verdict.REPRODUCED:
                    self._distrust(good, again[1])
                return
            if verdicts[0] == Verdict.ABSENT and python == good.minor:
                self._distrust(again[0], bad)
                return
        self.judge.notes.append(
            f"no Python runs both {bad.version} and {good.version}, so the change from Python {bad.minor} to"
            f" {good.minor} may be what makes the difference"
        )

    def _distrust(self, passed: Probe, failed: Probe) -> None:
        """One release has the bug on one Python and not on another, so a pass on the other proves nothing."""
        self.judge.blind.add(passed.minor or "")
        self.judge.notes.append(
            f"the bug depends on Python: {failed.version} has it on {failed.minor} and not on {passed.minor},"
            f" so no pass on {passed.minor} was counted"
        )
        self.probes = {v: p for v, p in self.probes.items() if p.verdict != Verdict.ABSENT or p.minor != passed.minor}
