"""Finds the report's own address among the links in it."""

import itertools
import re

_ISSUE = re.compile(
    r"https?://[\w.-]{1,100}+(?:/[\w.-]{1,100}+){2,5}?/(?:issues|discussions)/[0-9A-Z]{1,12}\b", re.ASCII
)
# Libraries put links in their messages, and people point at other issues.
_ANOTHER = re.compile(
    r"related|similar|duplicate|same as|see also|unlike|fixed (?:in|by)|comment on|error\b.{0,200}:|warning|类似|参考"
    r"|^\s*#(?!#)",
    re.IGNORECASE,
)
_MOST = 200  # links that are looked at


def find_issue(text: str) -> tuple[str | None, list[str]]:
    own: dict[str, None] = {}
    alone: dict[str, None] = {}  # on a line of its own, at the top
    for found in itertools.islice(_ISSUE.finditer(text), _MOST):
        before = text[max(0, found.start() - 300) : found.start()].rpartition("\n")[2]
        if not _ANOTHER.search(before):
            own[found[0]] = None
            if found.start() < 500 and re.fullmatch(r"(?i)\W*(?:issue|url|link|source|from)?\W*", before):
                alone[found[0]] = None
    if alone or len(own) == 1:
        return next(iter(alone or own)), []
    if own:
        return None, [f"the report links to {len(own)} issues, and none is clearly its own: issue is left open"]
    return None, ["found no link to the issue itself"]
