"""What a report says about each package's version: in lists of packages, in a template's fields and in prose."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from reproof.commands.new.reports import names
from reproof.commands.new.reports.setting.version_forms import (
    Reliability,
    is_said_to_work,
    reliability_of,
    version_matches,
)
from reproof.repro.requirements import normalise

# A version after one of these words has no name, and is that of the project which the report was sent to.
_NO_NAMES = (
    *("version", "版本", "is", "in", "on", "with", "since", "using", "use", "running", "have", "has", "of", "release"),
    *("the", "my", "this", "at", "from", "than", "for", "package", "library", "installed", "current", "latest"),
    *("under", "upgraded", "upgrading", "updated", "updating"),
)
_BEFORE_A_RELEASE_IN_A_TITLE = ("in", "on", "since", "than")
_MOST_MATCHES = 40  # for each name


class VersionClaim(NamedTuple):
    name: str
    version: str
    reliability: Reliability
    position: int
    works: bool = False

    @property
    def has_the_bug(self) -> bool:
        return self.reliability > Reliability.ASIDE

    def as_working(self) -> "VersionClaim":
        return self._replace(reliability=Reliability.ASIDE, works=True)


class StatedVersions:
    """Every "name 1.2" of a text. Most are not packages, so each is judged only when it is asked for."""

    def __init__(self, text: str, own_module: str | None) -> None:
        self.own_module = own_module  # of the project that the report was sent to
        self.good_version: str | None = None  # the report shows the right output under this version
        self.is_regression = False  # then the oldest of a package's versions is the good one
        self._title_end = text.find("\n")
        self._matches: dict[str, list[re.Match[str]]] = defaultdict(list)
        for match in version_matches(text):
            self._keep(match)

    @property
    def names(self) -> list[str]:
        return list(self._matches)

    def is_requirement(self, name: str) -> bool:
        """Whether it is written as name==version somewhere."""
        return any("==" in match[0] for match in self._matches.get(name, ()))

    def claims(self, spellings: Sequence[str]) -> list[VersionClaim]:
        """Of one package, the most reliable first. Among equals the earliest leads: later ones are often replies."""
        claims = [claim for name in spellings for claim in self._claims_under(name)]
        if self.own_module and not set(spellings).isdisjoint(names.spellings(self.own_module)):
            claims += self._nameless_claims(has_a_bad_version=any(claim.has_the_bug for claim in claims))
        good_versions = self._good_versions(claims, is_python="python" in spellings)
        # A version that works in one place and is listed in another is the good one, if a bad one remains.
        if any(claim.has_the_bug and claim.version not in good_versions for claim in claims):
            claims = [claim.as_working() if claim.version in good_versions else claim for claim in claims]
        return sorted(claims, key=lambda claim: (-claim.reliability, claim.position))

    def _keep(self, match: re.Match[str]) -> None:
        """A log may repeat one version for ever, so the last places are kept for other versions."""
        kept = self._matches[_package_name(match["name"])]
        if len(kept) >= _MOST_MATCHES:
            return
        if len(kept) < _MOST_MATCHES // 2 or kept[-1]["version"] != match["version"]:
            kept.append(match)

    def _nameless_claims(self, has_a_bad_version: bool) -> list[VersionClaim]:
        claims = [claim for word in _NO_NAMES for claim in self._claims_under(word)]
        if has_a_bad_version:
            return [claim for claim in claims if claim.works]
        return claims

    def _good_versions(self, claims: list[VersionClaim], is_python: bool) -> set[str]:
        versions = {claim.version for claim in claims}
        good_versions = {claim.version for claim in claims if claim.works}
        if self.good_version:
            good_versions |= {version for version in versions if may_be_the_same(version, self.good_version)}
        if self.is_regression and not good_versions and not is_python and len(versions) > 1:
            return {min(sorted(versions), key=Version)}
        return good_versions

    def _claims_under(self, name: str) -> Iterator[VersionClaim]:
        for match in self._matches.get(name, ()):
            version = _valid_version(match["version"])
            if version is None or (name in _NO_NAMES and not self._is_a_release(name, match)):
                continue
            if is_said_to_work(match):
                yield VersionClaim(name, version, Reliability.ASIDE, match.start(), works=True)
            else:
                yield VersionClaim(name, version, reliability_of(match), match.start())

    def _is_a_release(self, word: str, match: re.Match[str]) -> bool:
        """For a number after an ordinary word. "In 0.5 seconds" is none, and neither is Windows's "10.0.19041"."""
        if word in _BEFORE_A_RELEASE_IN_A_TITLE and match.start() < self._title_end:
            return True
        return bool(re.search(r"(?i)version|版本|v\d|\.\d+\.\d", match[0])) and not re.search(r"\d{5}", match[0])


def may_be_the_same(one: str, other: str) -> bool:
    """Whether two versions may be one release, as 2.1 and 2.1.2+cpu may."""
    shorter, longer = sorted([one.partition("+")[0], other.partition("+")[0]], key=len)
    return longer.startswith(shorter + ".") or Version(shorter) == Version(longer)


@functools.lru_cache(maxsize=1000)  # a log repeats a few names a million times
def _package_name(written: str) -> str:
    return normalise(written).removesuffix("-version")


def _valid_version(written: str) -> str | None:
    version = re.sub(r"\.final\.\d+$", "", written)  # as pandas prints Python's
    try:
        Version(version)
    except InvalidVersion:
        return None
    return version
