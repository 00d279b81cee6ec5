"""Judges single releases of a package, each on a Python and with dependencies that suit it."""

import sys
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from reproof.environments.recipes import Recipe
from reproof.environments.index.releases import releases_of
from reproof.errors import Untestable, UsageError
from reproof.repro import requirements
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.overrides import Overrides
from reproof.search.probe import Probe
from reproof.environments.index.release import Release, pythons_for
from reproof.repro.values import Repro
from reproof.repro.requirements import name_of, normalise
from reproof.verdict.judge import Verdict
from reproof.repro.experiment import plan, read_requirements
from reproof.search.prober import Prober

LATEST_ONLY = "the bug shows only with today's dependencies, not with those of the release's own date"


@dataclass
class ReleaseProber:
    prober: Prober
    package: str
    deps: str = "dated"
    companions: tuple[str, ...] = ()
    anchor: str = f"3.{sys.version_info.minor}"  # the Python to stay close to
    blind: set[str] = field(default_factory=set)  # Pythons on which the bug was seen to hide
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._planned = plan(self.prober.repro, self.prober.overrides)[0]
        wanted = SpecifierSet(self._planned.python)
        allowed = [f"3.{minor}" for minor in range(6, 30) if any(f"3.{minor}.{p}" in wanted for p in range(30))]
        self.anchor = self.anchor if self.anchor in allowed or not allowed else min(allowed, key=self._distance)

    def pythons(self, release: Release) -> list[str]:
        if forced := self.prober.overrides.python:
            return [forced] if ".".join(forced.split(".")[:2]) in release.pythons else []
        return [python for python in pythons_for(release, self.anchor) if python not in self.blind]

    def ruled_out(self, release: Release) -> Probe | None:
        """The verdict that the index's metadata alone gives, if any."""
        if self.pythons(release):
            return None
        if not release.pythons:
            reason = "it has no wheel for this platform on Python 3.6 or later"
        elif self.prober.overrides.python:
            reason = f"it has no wheel for Python {self.prober.overrides.python}"
        else:
            reason = f"it runs only on Python {', '.join(release.pythons)}, where a bad release passes too"
        return Probe(release.version, Verdict.UNTESTABLE, reason)

    def probe(self, release: Release, pythons: list[str] | None = None) -> Probe:
        """On the first of the Pythons where it can be installed."""
        reasons = []
        if self.deps == "dated" and release.pythons and not any(release.pythons.values()):
            self.notes.append("where the index gives no upload time, a release ran with today's dependencies")
        for python in pythons or self.pythons(release):
            try:
                return self.prober.probe(release.version, self.recipe(release, python))
            except Untestable as reason:
                reasons.append(str(reason))
        return self.ruled_out(release) or Probe(release.version, Verdict.UNTESTABLE, reasons[0])

    def establish(self, release: Release, may_switch: bool, pythons: list[str] | None = None) -> Probe:
        """Get the bug to show in a release that is said to have it, learning the signature if there is none."""
        pythons = pythons or self.pythons(release)
        if self._planned.python:  # the header's own Python is the one that it is known to show on
            pythons = sorted(pythons, key=lambda python: python != self.anchor)
        probe = self._learning(release, pythons)
        if probe.verdict != Verdict.REPRODUCED and may_switch and self.deps == "dated":
            self.deps = "latest"
            if (today := self._learning(release, pythons)).verdict == Verdict.REPRODUCED:
                why = f"today's dependencies were used: with those of its date, {release.version} is {probe.verdict}"
                self.notes.append(LATEST_ONLY if probe.verdict == Verdict.ABSENT else why)
                probe = today
            else:
                self.deps = "dated"
        self.anchor = probe.minor or self.anchor
        return probe

    def recipe(self, release: Release, python: str) -> Recipe:
        # What "latest" means changes from day to day, so it is resolved anew.
        refresh = self.prober.overrides.refresh or self.deps == "latest"
        return Recipe(self.spec(release, python), self.prober.context, refresh)

    def spec(self, release: Release, python: str) -> EnvironmentSpec:
        planned, package = self._planned, self.package
        # A companion of a pre-release may be one too; ">=0.dev0" is how a requirement says so.
        early = ">=0.dev0" if Version(release.version).is_prerelease else ""
        moving = [requirements.retarget(planned.requirements, package, f"=={release.version}")]
        moving += [requirements.retarget(planned.requirements, name, early) for name in self.companions]
        wanted = requirements.replace(planned.requirements, tuple(moving))
        uploaded = release.pythons[".".join(python.split(".")[:2])] if self.deps == "dated" else None
        pinned = [name_of(each) for each in wanted if each not in moving and requirements.is_exact(each)]
        return replace(
            planned,
            python=f"=={python}" + ".*" * (python.count(".") == 1),
            requirements=wanted,
            exclude_newer=uploaded and (datetime.fromisoformat(uploaded) + timedelta(hours=1)).isoformat(),
            undated=(*pinned, *(self.companions if early else ())),  # nightly indexes often give no dates
            subject=package,
            companions=self.companions,
            # The lock still serves for what no date decides: pytest, and what the user's own pins need.
            pins=tuple(pin for pin in planned.pins if uploaded and pin[0] not in (package, *self.companions)),
            pins_give_way=True,
        )

    def _learning(self, release: Release, pythons: list[str]) -> Probe:
        probe, prober = self.probe(release, pythons), self.prober
        if prober.overrides.signatures_of(prober.repro) or not can_learn_from(probe):
            return probe
        # It runs again, which also shows that the learned signature holds from one run to the next.
        self.prober = replace(prober, overrides=replace(prober.overrides, signature=probe.offered))
        confirmed = self.probe(release, pythons)
        if confirmed.verdict != Verdict.REPRODUCED:
            self.prober = prober
        return confirmed

    def _distance(self, python: str) -> int:
        return abs(int(python.split(".")[1]) - sys.version_info.minor)


def can_learn_from(probe: Probe) -> bool:
    """A missing module is a gap in the environment, however well it would match."""
    return (
        probe.offered is not None
        and "No module named" not in probe.failure
        and probe.offered.raises != "ModuleNotFoundError"
    )


def not_bad(probe: Probe, name: str, has_signature: bool) -> str:
    """Why a search cannot start from this probe, and what to try."""
    what = (probe.failure or probe.reason).partition("\n")[0]
    said = f"{name} was to have the bug, but it is {probe.verdict}: {what}"
    if "No module named" in probe.failure or probe.failure.startswith("ModuleNotFoundError"):
        return f"{said}; add the missing package with --with"
    if "timed out" in probe.failure and not has_signature:
        return f"{said}; if the bug is a hang, add --hang SECONDS"
    return said + "; it may need --python, --with or --repeat" * (probe.verdict == Verdict.ABSENT)


def package_for(repro: Repro, overrides: Overrides, typed: str | None) -> str:
    if overrides.interpreter or overrides.checkout or overrides.patch:
        raise UsageError("--interpreter, --checkout and --patch fix the package's code, which this command varies")
    if typed and name_of(typed) != normalise(typed):
        raise UsageError(f"{typed}: is not a package's name; give the name alone")
    package = normalise(typed) if typed else overrides.package_of(repro)
    if package is None:
        raise UsageError(f"{repro.path}: package: it is not clear which to vary; name it after the target")
    return package


def pinned_version(repro: Repro, overrides: Overrides, package: str) -> str | None:
    """The release that the header, --with or the lock has."""
    spec = plan(repro, overrides)[0]
    for each in requirements.replace(spec.requirements, read_requirements(overrides.requirements)):
        if name_of(each) == package and requirements.is_exact(each) and not requirements.url_of(each):
            return each.partition("==")[2].partition(";")[0].partition(",")[0].strip("= ")
    return dict(spec.pins).get(package)


def list_releases(prober: Prober, package: str, index: str | None) -> list[Release]:
    context, overrides = prober.context, prober.overrides
    build = package in {*prober.repro.setup(overrides.env).build, *map(normalise, overrides.build)}
    sources = context.sources.only_index(index) if index else context.sources
    refresh, platform = overrides.refresh or prober.fresh, overrides.platform_of(prober.repro)
    releases = releases_of(package, sources, context, build, refresh, platform)
    if not releases:
        raise UsageError(f"{package}: the index has no such package; give the name that pip installs it by")
    return releases


def read_version(typed: str, flag: str) -> Version:
    try:
        return Version(Version(typed).public)
    except InvalidVersion:
        raise UsageError(f"{flag}: {typed!r} is not a version; for commits, add --git PATH") from None


def find_release(releases: list[Release], typed: str, flag: str) -> Release:
    wanted = read_version(typed, flag)
    ordered = {read_version(release.version, flag): release for release in releases}
    if wanted in ordered:
        return ordered[wanted]
    near = [*[version for version in ordered if version < wanted][-1:], *[v for v in ordered if v > wanted][:1]]
    raise UsageError(f"{flag}: the index has no release {typed}; the nearest are {' and '.join(map(str, near))}")
