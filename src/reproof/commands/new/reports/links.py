"""Finds the report's own address among the links in it."""

import itertools
import re

from reproof.commands.new.reports.excerpts import line_before

_ISSUE = re.compile(
    r"https?://[\w.-]{1,100}+(?:/[\w.-]{1,100}+){2,5}?/(?:issues|discussions)/[0-9A-Z]{1,12}\b", re.ASCII
)
# Libraries put links in their messages, and people point at other issues.
_POINTS_AT_ANOTHER = re.compile(
    r"related|similar|duplicate|same as|see also|unlike|fixed (?:in|by)|comment on|error\b.{0,200}:|warning|类似|参考"
    r"|^\s*#(?!#)",
    re.IGNORECASE,
)
_ONLY_A_LABEL = re.compile(r"(?i)\W*(?:issue|url|link|source|from)?\W*")
_TOP = 500  # characters at the report's start, where a link on a line of its own is the report's address
_MOST_LINKS = 200


def find_issue(text: str) -> tuple[str | None, list[str]]:
    """The address, and notes on why there is none."""
    addresses = set()
    for link in itertools.islice(_ISSUE.finditer(text), _MOST_LINKS):
        words_before = line_before(text, link.start(), 300)
        if _POINTS_AT_ANOTHER.search(words_before):
            continue
        if link.start() < _TOP and _ONLY_A_LABEL.fullmatch(words_before):
            return link[0], []
        addresses.add(link[0])
    if not addresses:
        return None, ["found no link to the issue itself"]
    if len(addresses) > 1:
        return None, [f"the report links to {len(addresses)} issues, and none is clearly its own: issue is left open"]
    return addresses.pop(), []
