"""Finds what a report says about versions: in package lists, in a template's fields and in prose."""

import enum
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from reproof.commands.new.reports.cleaning import is_example
from reproof.repro.requirements import normalise

_NAME = r"(?<![\w./\\-])(?P<name>[A-Za-z][A-Za-z0-9]*+(?>(?:[_.-][A-Za-z][A-Za-z0-9]*+){0,20}))"
_VERSION = r"(?P<version>\d{1,8}+(?>(?:\.\d{1,8}+){1,4})(?>(?:[.+]?(?!x\b)[a-z][a-z0-9]{0,20}+(?:\.\d++)?){0,4}))"
_NO_MORE = r"(?![\w%]|\.[\w*]|\+(?!\w)| or (?:later|newer|higher|above))"
_MARKS = r"[`*'\"]{0,3}+"
_STATED = re.compile(
    rf"""{_NAME}(?:\[[\w,-]{{1,60}}\])?{_MARKS}
    (?P<label>\.__version__\)?|[ _]?\(?(?:[Vv]ersions?|版本号?)\)?(?:\ ?\([^()\n]{{1,40}}\))?{_MARKS})?
    (?P<joint>[ \t]{{0,80}}+(?:===?|[=:：|(-]|is\b|为|是)?{_MARKS}[ \t]{{0,80}}+)
    (?(label)(?:\n{{1,2}}[ ]{{0,8}})?){_MARKS}(?:[vV]|version[= ])?{_VERSION}{_NO_MORE}""",
    re.ASCII | re.VERBOSE,
)
_GLUED = re.compile(rf"(?<![\w./\\-])(?P<name>[A-Za-z]{{3,20}}+){_VERSION}{_NO_MORE}", re.ASCII)
_SHOWN = re.compile(rf"Name: {_NAME}\s{{1,8}}Version: {_VERSION}", re.ASCII)  # by `pip show`
_EGG = re.compile(rf"-packages[/\\](?P<name>\w{{1,60}}+)-{_VERSION}-py\d", re.ASCII)

_CLAUSE = re.compile(
    r"[,;，。；\n]|[.!?] |\b(?:but|while|whereas|however|though|although)\b|\band (?=\w+s\b|it\b)|但"
    r"|(?:[(（]| [-—] )(?=[^()]*\d\.\d)|\)(?= ?\w)"
)
_GOOD = re.compile(r"\b(?:works?|worked|working|fine|ok|fixe[ds]|passe[ds]|downgrad\w+|solve[ds])\b|正常|没问题|解决")
_BAD = re.compile(
    r"\b(?:not|no longer|stopped|fails?|failed|broken?|breaks|crash\w*|errors?|raises)\b|n't|不|无法|报错"
)
_ADVICE = re.compile(
    r"\b(?:requires?|try|please|should|recommend\w*)\b|\b(?:from|before|until|than|to build) \W?$", re.I
)
_MOST = 40  # statements for each name


class Weight(enum.IntEnum):
    ASIDE = 0  # said of a version that works, or that someone asks for
    PROSE = 1
    FIELD = 2  # a row of a package list, or a field of a template
    PATH = 3  # in the traceback itself


class Statement(NamedTuple):
    name: str
    version: str
    weight: Weight
    position: int


class Versions:
    """Every "name 1.2" of a text. Most are not packages, so each is judged only when it is asked for."""

    def __init__(self, text: str) -> None:
        self._found: dict[str, list[re.Match[str]]] = defaultdict(list)
        normalised: dict[str, str] = {}
        for pattern in (_EGG, _SHOWN, _STATED, _GLUED):
            for found in pattern.finditer(text):
                name = found["name"]
                kept = self._found[normalised.get(name) or normalised.setdefault(name, _name(name))]
                if len(kept) < _MOST and (len(kept) < _MOST // 2 or kept[-1]["version"] != found["version"]):
                    kept.append(found)

    @property
    def names(self) -> list[str]:
        return list(self._found)

    def of(self, names: Iterable[str]) -> list[Statement]:
        """The stated versions, most reliable first. Among equals the earliest leads: later ones are often replies."""
        statements = []
        for name in names:
            for found in self._found.get(name, ()):
                if version := _version(found["version"]):
                    statements.append(Statement(name, version, _weight(found), found.start()))
        return sorted(statements, key=lambda each: (-each.weight, each.position))

    def is_requirement(self, name: str) -> bool:
        return any("==" in found[0] for found in self._found.get(name, ()))


def agree(one: str, other: str) -> bool:
    """Whether they may be the same release, as 2.1 and 2.1.2+cpu may."""
    short, long = sorted((each.partition("+")[0] for each in (one, other)), key=len)
    return long.startswith(short + ".") or Version(short) == Version(long)


def _name(written: str) -> str:
    return normalise(written).removesuffix("-version")


def _version(written: str) -> str | None:
    text = re.sub(r"\.final\.\d+$", "", written)
    try:
        Version(text)
    except InvalidVersion:
        return None
    return text


def _weight(found: re.Match[str]) -> Weight:
    if found.re in (_EGG, _SHOWN):
        return Weight.PATH if found.re is _EGG else Weight.FIELD
    text, start, end = found.string, found.start(), found.end()
    before, after = text[max(0, start - 100) : start].rpartition("\n")[2], text[end : end + 100].partition("\n")[0]
    # Split with the version in place, since a bracket starts a clause only if it has a version of its own.
    opening = _CLAUSE.split(f"{before}0.0")[-1].removesuffix("0.0")
    clause = f"{opening} {_CLAUSE.split(after)[0]}".lower()
    works = _GOOD.search(clause) and not _BAD.search(clause)
    if works or is_example(before) or _ADVICE.search(opening):
        return Weight.ASIDE
    if found.re is _GLUED or "install " in before or re.search(r"[a-z]{2} [a-z]{2,} $", before):
        return Weight.PROSE
    is_field = bool(found["label"]) or re.search(r"[=:：|]|\s\s|\t", found["joint"])
    is_row = not re.search(r"[a-z] $", before) and not re.match(r" [a-z]+ [a-z]", after)
    return Weight.FIELD if is_field or is_row else Weight.PROSE
