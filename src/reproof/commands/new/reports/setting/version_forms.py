"""The forms in which a report gives a version, and how far each can be trusted.

This only orders the candidates. The index and a trial settle them, so a rare form needs no pattern here.
"""

import enum
import re
from collections.abc import Iterator

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.excerpts import line_after, line_before

_NAME = r"(?<![\w./\\-])(?P<name>[A-Za-z][A-Za-z0-9]*+(?>(?:[_.-][A-Za-z][A-Za-z0-9]*+){0,20}))"
_VERSION = r"(?P<version>\d{1,8}+(?>(?:\.\d{1,8}+){1,4})(?>(?:[.+]?(?!x\b)[a-z][a-z0-9]{0,20}+(?:\.\d++)?){0,4}))"
_NOT_A_RANGE = r"(?![\w%]|\.[\w*]|\+(?!\w)| or (?:later|newer|higher|above))"
_MARKUP = r"[`*'\"]{0,3}+"
# "numpy==1.2", "- `numpy` version: 1.2", "numpy   1.2" and the like.
_NAME_THEN_VERSION = re.compile(
    rf"""{_NAME}(?:\[[\w,-]{{1,60}}\])?{_MARKUP}
    (?P<label>\.__version__\)?|[ _]?\(?(?:[Vv]ersions?|版本号?)\)?(?:\ ?\([^()\n]{{1,40}}\))?{_MARKUP})?
    (?P<joint>[ \t]{{0,80}}+(?:===?|[=:：|(-]|is\b|为|是)?{_MARKUP}[ \t]{{0,80}}+)
    (?(label)(?:\n{{1,2}}[ ]{{0,8}})?){_MARKUP}(?:[vV]|version[= ])?{_VERSION}{_NOT_A_RANGE}""",
    re.ASCII | re.VERBOSE,
)
_GLUED = re.compile(rf"(?<![\w./\\-])(?P<name>[A-Za-z]{{3,20}}+){_VERSION}{_NOT_A_RANGE}", re.ASCII)  # "numpy1.2"
_PIP_SHOW = re.compile(rf"Name: {_NAME}\s{{1,8}}Version: {_VERSION}", re.ASCII)
# With no name before it: "v1.2", "1.2.3", or "1.2" below the word "Version".
_ALONE = re.compile(
    rf"(?P<name>)(?P<joint>)(?:(?P<label>[Vv]ersions?|版本)[*:：`\s]{{1,9}}v?|(?<![\w./\\-])(?:v|(?=\d++\.\d++\.\d)))"
    rf"{_VERSION}{_NOT_A_RANGE}",
    re.ASCII,
)

_CLAUSE_BREAK = re.compile(
    r"[,;，。；\n]|[.!?] |\b(?:but|while|whereas|however|though|although)\b|\band (?=\w+s\b|it\b)|但"
    r"|(?:[(（]| [-—] )(?=[^()]*\d\.\d)|\)(?= ?\w)"
)
_ADVICE = re.compile(r"(?i)\b(?:requires?|try|please|should|recommend\w*)\b|\b(?:from|before|until|than|to build) \W?$")
_BOUND = re.compile(r"(?<![-=>])[<>~!]=? ?$")
_BEFORE_A_GOOD_VERSION = re.compile(
    r"(?i)(?<!starting )(?<!starts )\b(?:from|than(?: on| in| with)?|but not (?:for|in|on|with)) \W?$"
)
_ROW_OF_A_LIST = re.compile(r"[-`~ |]*+$|```|\W*Package |\W*+[\w.-]++\W*\d\S*+(?: +\S+){0,2} *$")


class Reliability(enum.IntEnum):
    """How sure it is that the reporter had the bug with a version."""

    ASIDE = 0  # the version is said to work, or someone asks for it
    PROSE = 1
    FIELD = 2  # a row of a list of packages, or a field of a template


def version_matches(text: str) -> Iterator[re.Match[str]]:
    """Every version of a text once, with the groups `name` and `version`. Most of the names are no packages."""
    positions = set()
    for form in (_PIP_SHOW, _NAME_THEN_VERSION, _GLUED, _ALONE):
        for match in form.finditer(text):
            if match.start("version") not in positions:
                positions.add(match.start("version"))
                yield match


def is_said_to_work(match: re.Match[str]) -> bool:
    if match.re is _PIP_SHOW:
        return False
    clause_start = _clause_before(match)
    clause_end = _CLAUSE_BREAK.split(_words_after(match))[0]
    if prose.says_it_works(f"{clause_start} {clause_end}"):
        return True
    # Both "slower than numpy 1.2" and "slower than 1.2", where the match takes "than" for the name.
    if _BEFORE_A_GOOD_VERSION.search(clause_start) or _BEFORE_A_GOOD_VERSION.search(f"{clause_start}{match['name']} "):
        return True
    row_start = match.start() - len(_words_before(match))
    return prose.says_it_works(_heading_of_the_list(match.string, row_start))


def reliability_of(match: re.Match[str]) -> Reliability:
    """For a version that is not said to work."""
    if match.re is _PIP_SHOW:
        return Reliability.FIELD
    before = _words_before(match)
    is_a_bound = match.re is _ALONE and _BOUND.search(before)
    if is_a_bound or prose.introduces_an_example(before) or _ADVICE.search(_clause_before(match)):
        return Reliability.ASIDE
    follows_a_word = re.search(r"[a-z] $", before)
    if match.re in (_GLUED, _ALONE) or follows_a_word:
        return Reliability.PROSE
    return Reliability.FIELD if match["label"] or is_a_row(match) else Reliability.PROSE


def is_a_row(match: re.Match[str]) -> bool:
    """As "zipp==3.1.0", or "zipp 3.1.0" on a line of its own. Its first word is a name, even if we do not know it."""
    if match.re in (_PIP_SHOW, _GLUED):
        return True
    if match.re is _ALONE or "ersion" in match[0]:
        return False
    is_alone = not re.search(r"\w", _words_before(match)) and not _words_after(match).strip()
    return is_alone or bool(re.search(r"[-=:：|]|\s\s|\t", match["joint"]))


def _words_before(match: re.Match[str]) -> str:
    return line_before(match.string, match.start(), 100)


def _words_after(match: re.Match[str]) -> str:
    return line_after(match.string, match.end(), 100)


def _clause_before(match: re.Match[str]) -> str:
    """A bracket starts a clause only if a version follows inside it, so "0.0" stands in for the match."""
    return _CLAUSE_BREAK.split(f"{_words_before(match)}0.0")[-1].removesuffix("0.0")


def _heading_of_the_list(text: str, row_start: int) -> str:
    """The words above the list that has this row, such as "Working environment:"."""
    lines_above = text[max(0, row_start - 20_000) : row_start].split("\n")
    words = next((line for line in reversed(lines_above) if not _ROW_OF_A_LIST.match(line)), "")
    is_a_heading = words.startswith(("#", "**")) or words.rstrip().endswith(":")
    return words if is_a_heading and len(words) < 80 else ""
