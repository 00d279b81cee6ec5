"""Decides which distribution gives a module, and which version of it the reporter had."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from reproof.commands.new.reports import names
from reproof.commands.new.reports.setting.version_forms import Reliability
from reproof.commands.new.reports.setting.versions import (
    NOT_PACKAGES,
    Candidate,
    StatedVersions,
    VersionClaim,
    may_be_the_same,
)
from reproof.repro.requirements import public

_MOST_LISTED = 8


@dataclass(frozen=True)
class Dependency:
    name: str
    module: str
    version: str | None = None
    good_version: str | None = None  # it is said to work
    range: str = ""  # such as ">=1.2", in the place of a version
    is_guessed: bool = False  # the report does not say whose version that is
    is_the_users: bool = False  # from the flags, so that nothing may replace it
    candidates: tuple[Candidate, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return f"{self.name}=={self.version}" if self.version else self.name + self.range

    @property
    def good_requirement(self) -> str | None:
        return f"{self.name}=={self.good_version}" if self.good_version else None


def is_package(module: str, versions: StatedVersions) -> bool:
    """Whether the name is well known, or the report gives it a version."""
    if module in (names.known_module(module), versions.own_module):
        return True
    return module not in NOT_PACKAGES and bool(claims_on(module, versions))


def claims_on(module: str, versions: StatedVersions) -> list[VersionClaim]:
    """A guess at the distribution's name, such as pyNAME, counts only in a list or a field."""
    if claims := versions.claims(names.spellings(module)):
        return claims
    return [claim for claim in versions.claims(names.lookalikes(module)) if claim.reliability >= Reliability.FIELD]


def dependency_for(module: str, versions: StatedVersions) -> Dependency:
    return _PinChoice(module, versions).dependency()


def candidates_for(module: str, versions: StatedVersions) -> tuple[Candidate, ...]:
    return versions.candidates(claims_on(module, versions))


def notes_on_the_pin(module: str, versions: StatedVersions) -> list[str]:
    return _PinChoice(module, versions).notes()


def listing(items: Sequence[str]) -> str:
    """For a note, however many and however long the items are."""
    listed = ", ".join(item[:80] for item in items[:_MOST_LISTED])
    return f"{listed} and more" if len(items) > _MOST_LISTED else listed


class _PinChoice:
    """The most reliable claim decides. Those that agree with it may make it more exact, as 2.1.2 does for 2.1."""

    def __init__(self, module: str, versions: StatedVersions) -> None:
        self._module = module
        self._claims = claims_on(module, versions)
        self._bad = [claim for claim in self._claims if claim.has_the_bug]
        self._agreeing = [claim for claim in self._bad if self._is_the_bad_one(claim.version)]

    def dependency(self) -> Dependency:
        version = self._version()
        is_guessed = bool(self._bad) and self._bad[0].is_nameless
        return Dependency(
            self._name(), self._module, version and public(version), self._good_version(), is_guessed=is_guessed
        )

    def notes(self) -> list[str]:
        version = self._version()
        if version is None or self._bad[0].is_nameless:
            return []
        name = self._name()
        notes = []
        if others := self._other_versions(version):
            notes.append(f"the report gives {name} as both {version} and {listing(others)}")
        if "+" in version:
            notes.append(f"the reporter's {name} is the build {version}; a pin has no such label")
        return notes

    def _is_the_bad_one(self, version: str) -> bool:
        return bool(self._bad) and may_be_the_same(version, self._bad[0].version)

    def _name(self) -> str:
        """The report may use a nickname, such as pytorch, which is no distribution's name."""
        distributions = names.distributions(self._module)
        real_names = {*distributions, *names.lookalikes(self._module)}
        stated_names = (claim.name for claim in (*self._agreeing, *self._claims) if claim.name in real_names)
        return next(stated_names, distributions[0])

    def _version(self) -> str | None:
        versions = (claim.version for claim in self._agreeing)
        return max(versions, key=lambda version: public(version).count("."), default=None)

    def _good_version(self) -> str | None:
        working = (public(claim.version) for claim in self._claims if claim.works)
        return next((version for version in working if not self._is_the_bad_one(version)), None)

    def _other_versions(self, chosen: str) -> list[str]:
        """Those of the most reliable claims that contradict it."""
        dissent = [claim for claim in self._bad if not may_be_the_same(claim.version, chosen)]
        return list(dict.fromkeys(claim.version for claim in dissent if claim.reliability == dissent[0].reliability))
