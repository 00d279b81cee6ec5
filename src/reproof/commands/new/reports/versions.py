"""Finds what a report says about versions: in package lists, in a template's fields and in prose."""

import enum
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from reproof.commands.new.reports import names, prose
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
_ADVICE = re.compile(
    r"\b(?:requires?|try|please|should|recommend\w*)\b|\b(?:from|before|until|than|to build) \W?$", re.I
)
_EARLIER = re.compile(
    r"(?<!starting )(?<!starts )\b(?:from|than(?: on| in| with)?|but not (?:for|in|on|with)) \W?$", re.I
)
_PAIR = re.compile(
    r"\b([A-Za-z]\w{1,20}+) ?(?:[&/+]|and) ?([A-Za-z]\w{1,20}+) [Vv]ersions?\W{1,8}?"
    r"(\d[\w.+]{1,20}+) ?(?:[,&/+]|and) ?(\d[\w.+]{1,20}+)"
)
_MOVED = re.compile(r"(from ([A-Za-z][\w-]{1,40}+) v?\d[\w.]{1,20}+) to (v?\d)")
_MOVED_TOO = re.compile(r"( [\w-]{1,40}+) from (v?\d[\w.]{1,20}+) to (v?\d)")
_HEADING = re.compile(
    rf"(?m)^[#* ]{{0,8}}(?P<name>[Vv]ersion|版本)(?P<label>s?)(?P<joint>[*:：\s]{{1,9}})`?v?{_VERSION}"
)
# A version after one of these words has no name, and is that of the project which the report was sent to.
_NAMELESS = (
    "version 版本 is in on with since using use running have has of release the my this at from than for package "
    "library installed current latest under upgraded upgrading updated updating"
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
    works: bool = False


class Versions:
    """Every "name 1.2" of a text. Most are not packages, so each is judged only when it is asked for."""

    def __init__(self, text: str, own: str | None = None) -> None:
        """`own` is the module of the project that the report was sent to."""
        text = _PAIR.sub(r"\n\1: \3\n\2: \4\n", text) if "ersion" in text else text
        if " to " in text:  # "from numpy 1.2 to 1.3", and "numpy from 1.2 to 1.3"
            text = _MOVED.sub(r"\1, to \2 \3", _MOVED_TOO.sub(r" from\1 \2 to \3", text))
        self.own, self._good, self._is_regression = own, "", False
        self._title_end = text.find("\n")
        self._found: dict[str, list[re.Match[str]]] = defaultdict(list)
        normalised: dict[str, str] = {}
        for pattern in (_EGG, _SHOWN, _STATED, _GLUED, _HEADING):
            for found in pattern.finditer(text):
                name = found["name"]
                kept = self._found[normalised.get(name) or normalised.setdefault(name, _name(name))]
                if len(kept) < _MOST and (len(kept) < _MOST // 2 or kept[-1]["version"] != found["version"]):
                    kept.append(found)

    @property
    def names(self) -> list[str]:
        return list(self._found)

    def compare(self, good: str | None, is_regression: bool) -> None:
        """`good` printed the right output. In a regression, the oldest of a package's versions is the good one."""
        self._good, self._is_regression = good or "", is_regression

    def of(self, spellings: Sequence[str]) -> list[Statement]:
        """The stated versions, most reliable first. Among equals the earliest leads: later ones are often replies."""
        found = [each for name in spellings for each in self._statements(name)]
        if self.own and set(spellings) & set(names.spellings(self.own)):
            named = any(each.weight > Weight.ASIDE for each in found)
            found += [each for name in _NAMELESS.split() for each in self._statements(name) if each.works or not named]
        good = {each.version for each in found if each.works or (self._good and agree(each.version, self._good))}
        if self._is_regression and not good and "python" not in spellings:
            good = {*sorted({each.version for each in found}, key=Version)[:-1][:1]}
        if any(each.version not in good and each.weight > Weight.ASIDE for each in found):
            found = [each._replace(weight=Weight.ASIDE, works=True) if each.version in good else each for each in found]
        return sorted(found, key=lambda each: (-each.weight, each.position))

    def _statements(self, name: str) -> Iterator[Statement]:
        for found in self._found.get(name, ()):
            # Not "in 0.5 seconds", nor a build of Windows.
            is_release = re.search(r"(?i)version|版本|v\d|\.\d+\.\d", found[0]) and not re.search(r"\d{5}", found[0])
            is_release = is_release or (name in ("in", "on", "since", "than") and found.start() < self._title_end)
            if (version := _version(found["version"])) and (is_release or name not in _NAMELESS.split()):
                weight, works = _weight(found)
                yield Statement(name, version, weight, found.start(), works)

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


def _weight(found: re.Match[str]) -> tuple[Weight, bool]:
    """And whether the version is said to work."""
    if found.re in (_EGG, _SHOWN):
        return Weight.PATH if found.re is _EGG else Weight.FIELD, False
    text, start, end = found.string, found.start(), found.end()
    before, after = text[max(0, start - 100) : start].rpartition("\n")[2], text[end : end + 100].partition("\n")[0]
    # Split with the version in place, since a bracket starts a clause only if it has a version of its own.
    opening = _CLAUSE.split(f"{before}0.0")[-1].removesuffix("0.0")
    clause = f"{opening} {_CLAUSE.split(after)[0]}".lower()
    earlier = _EARLIER.search(opening) or _EARLIER.search(f"{opening}{found['name']} ")
    works = prose.works(clause) or bool(earlier) or prose.works(_list_heading(text, start - len(before)))
    if works or is_example(before) or _ADVICE.search(opening):
        return Weight.ASIDE, works
    if found.re is _GLUED or "install " in before or re.search(r"[a-z]{2} [a-z]{2,} $", before):
        return Weight.PROSE, False
    is_field = bool(found["label"]) or re.search(r"[=:：|]|\s\s|\t", found["joint"])
    is_row = not re.search(r"[a-z] $", before) and not re.match(r" [a-z]+ [a-z]", after)
    return Weight.FIELD if is_field or is_row else Weight.PROSE, False


def _list_heading(text: str, row: int) -> str:
    """The words above the list that has this row, as in "Working environment:"."""
    above = text[max(0, row - 20_000) : row].split("\n")[::-1]
    words = next(
        (
            line
            for line in above
            if not re.match(r"[-`~ |]*+$|```|\W*Package |\W*+[\w.-]++\W*\d\S*+(?: +\S+){0,2} *$", line)
        ),
        "",
    )
    return words if len(words) < 80 and (words.startswith(("#", "**")) or words.rstrip().endswith(":")) else ""
