"""What a report says about each package's version: in lists of packages, in a template's fields and in prose."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from reproof.commands.new.reports import names
from reproof.commands.new.reports.setting.version_forms import (
    Reliability,
    is_a_row,
    is_said_to_work,
    reliability_of,
    version_matches,
)
from reproof.repro.requirements import normalise

NOT_PACKAGES = {
    *("python", "pip", "conda", "cuda", "cudnn", "driver", "gcc", "clang", "llvm", "cmake", "libc"),
    *("linux", "ubuntu", "centos", "macos", "darwin", "windows"),
}
_SAYS_VERSION = re.compile(r"(?i)version|版本|\bv\d")
_DOTTED_NUMBER = re.compile(r"(?<![\d.])\d{1,4}+(?>(?:\.\d{1,4}+){1,3})(?!\d)", re.ASCII)
_MOST_NUMBERS = 5000
_MOST_MATCHES = 40  # for each name
_MOST_CANDIDATES = 300


class Candidate(NamedTuple):
    """A version in the text that a package may have had. The index and a run say whether it did."""

    version: str
    is_likely: bool  # it is given to that package or to none, and is not said to work


class VersionClaim(NamedTuple):
    name: str
    version: str
    reliability: Reliability
    position: int
    works: bool = False
    is_nameless: bool = False  # nothing says whose version it is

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
        self.modules: Sequence[str] = ()  # that the report's code and frames have
        self._text = text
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
        """Of one package, the likeliest first."""
        claims = [claim for name in spellings for claim in self._claims_under(name)]
        if self.own_module and not set(spellings).isdisjoint(names.spellings(self.own_module)):
            has_a_bad_version = any(claim.has_the_bug and claim.version != self.good_version for claim in claims)
            claims += [claim for claim in self._nameless_claims() if claim.works or not has_a_bad_version]
        good_versions = self._good_versions(claims, is_python="python" in spellings)
        # A version that works in one place and is listed in another is the good one, if a bad one remains.
        if any(claim.has_the_bug and claim.version not in good_versions for claim in claims):
            claims = [claim.as_working() if claim.version in good_versions else claim for claim in claims]
        return _ranked(claims)

    def candidates(self, claims: Sequence[VersionClaim]) -> tuple[Candidate, ...]:
        """Every version in the text, the likeliest first, for the package that has these claims."""
        nearest = [*claims, *_ranked(self._nameless_claims())]
        working = {claim.version for claim in nearest if claim.works} | {self.good_version}
        likely = [claim.version for claim in claims if claim.has_the_bug]
        likely += [claim.version for claim in nearest if claim.has_the_bug and claim.version not in working]
        unlikely = [*(claim.version for claim in nearest), *self._dotted_numbers]
        unlikely.sort(key=lambda version: version in working)
        return tuple(Candidate(version, version in likely) for version in dict.fromkeys([*likely, *unlikely]))

    def _keep(self, match: re.Match[str]) -> None:
        """A log may repeat one version for ever, so the last places are kept for other versions."""
        kept = self._matches[_package_name(match["name"])]
        if len(kept) >= _MOST_MATCHES:
            return
        if len(kept) < _MOST_MATCHES // 2 or kept[-1]["version"] != match["version"]:
            kept.append(match)

    @functools.cached_property
    def _dotted_numbers(self) -> list[str]:
        """Wherever they stand, as in a link or in "1.5.x". One of two parts is more often a mere number."""
        found = itertools.islice(_DOTTED_NUMBER.finditer(self._text), _MOST_NUMBERS)
        numbers = dict.fromkeys(number[0] for number in found)
        return sorted(numbers, key=lambda number: number.count(".") == 1)[:_MOST_CANDIDATES]

    def _nameless_claims(self) -> list[VersionClaim]:
        modules = set(map(normalise, self.modules))
        return [claim for claim in self._claims_of_no_known_package if claim.name not in modules]

    @functools.cached_property
    def _claims_of_no_known_package(self) -> list[VersionClaim]:
        """As in "since 1.2.3". A row of a list, such as "zipp 3.1.0", has a name even if we do not know it."""
        own_names = names.spellings(self.own_module) if self.own_module else []
        words = [word for word in self._matches if not names.known_module(word) and word not in NOT_PACKAGES]
        matches = (match for word in words if word not in own_names for match in self._matches[word])
        claims = []
        for match in itertools.islice(filter(self._is_written_as_a_release, matches), _MOST_CANDIDATES):
            claim = None if is_a_row(match) else _claim_of(match)
            if claim:
                claims.append(claim._replace(is_nameless=True))
        return claims

    def _is_written_as_a_release(self, match: re.Match[str]) -> bool:
        """The "0.5" of "in 0.5 seconds" is not, and neither is Windows's "10.0.19041"."""
        if re.search(r"\d{5}", match[0]):
            return False
        is_in_the_title = match.start() < self._title_end and match["name"] in ("in", "on", "since", "than")
        return is_in_the_title or match["version"].count(".") > 1 or bool(_SAYS_VERSION.search(match[0]))

    def _good_versions(self, claims: list[VersionClaim], is_python: bool) -> set[str]:
        versions = {claim.version for claim in claims}
        good_versions = {claim.version for claim in claims if claim.works}
        if self.good_version:
            good_versions |= {version for version in versions if may_be_the_same(version, self.good_version)}
        if self.is_regression and not good_versions and not is_python and len(versions) > 1:
            return {min(sorted(versions), key=Version)}
        return good_versions

    def _claims_under(self, name: str) -> Iterator[VersionClaim]:
        return filter(None, map(_claim_of, self._matches.get(name, ())))


def _claim_of(match: re.Match[str]) -> VersionClaim | None:
    name = _package_name(match["name"])
    version = _valid_version(match["version"])
    if version is None:
        return None
    if is_said_to_work(match):
        return VersionClaim(name, version, Reliability.ASIDE, match.start(), works=True)
    return VersionClaim(name, version, reliability_of(match), match.start())


def _ranked(claims: Sequence[VersionClaim]) -> list[VersionClaim]:
    """Of two fields the earlier leads, since a later one is often a reply's.

    Prose that names two releases of a package mostly tells of an upgrade, so there the newer leads.
    """
    in_order = sorted(claims, key=lambda claim: claim.position)
    nameless = [claim for claim in in_order if claim.is_nameless]
    named: dict[Reliability, list[VersionClaim]] = defaultdict(list)
    for claim in in_order:
        if not claim.is_nameless:
            named[claim.reliability].append(claim)
    in_prose = sorted(named[Reliability.PROSE], key=lambda claim: Version(claim.version), reverse=True)
    return [*named[Reliability.FIELD], *in_prose, *nameless, *named[Reliability.ASIDE]]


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
