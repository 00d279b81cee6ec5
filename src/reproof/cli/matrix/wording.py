"""The phrases that the page, the Markdown and the XML share. `quote` marks up a version."""

import re
import textwrap
from collections import Counter, defaultdict

from reproof.cli.documents import Document
from reproof.cli.text import counted
from reproof.cli.windows import Quote, neighbours_among, one_of, possible_fixes, possible_starts, ranges, span
from reproof.search.probe import Gap
from reproof.search.windows import Window

MARKS = {"reproduced": "✕", "absent": "✓", "different": "≠", "untestable": "∅", "not-run": "·", "error": "!"}
MEANINGS = {
    "reproduced": "the bug showed, as its signature says",
    "absent": "the bug had its chance, and did not show",
    "different": "something else went wrong, which may hide the bug",
    "untestable": "it could not be installed or judged here",
    "not-run": "nothing is known, and nothing is guessed",
    "error": "the run broke, which says nothing about the bug",
}
_MOST_RANGES = 3  # that are named one by one
_MOST_REASONS = 3  # in one row. Those of the newest releases are given
_LONGEST_REASON = 240
_VERSION = re.compile(r"\d+(\.\w+)+")
_CHANGES = {"revived": "revived", "unjudgeable": "no longer judgeable", "fixed": "fixed", "changed": "changed"}


def status(cell: Document) -> str:
    """One of the keys of `MARKS`."""
    if cell["verdict"]:
        return str(cell["verdict"])
    return "error" if cell["not_run"] == Gap.ERROR else "not-run"


def versions_of(row: Document) -> list[str]:
    return [cell["version"] for cell in row["cells"]]


def label(state: str) -> str:
    return state.replace("-", " ")


def tally(document: Document) -> dict[str, int]:
    counts = Counter(status(cell) for row in document["repros"] for cell in row["cells"])
    return {state: counts[state] for state in MARKS}


def headline(document: Document) -> str:
    counts = tally(document)
    total = sum(counts.values())
    ran = total - counts["not-run"] - counts["error"]
    return f"{counted(len(document['repros']), 'bug')}, {ran} of {counted(total, 'cell')} run"


def findings(row: Document, quote: Quote = str) -> list[str]:
    """One sentence for each window."""
    if row["windows"]:
        return [_window_sentence(window, versions_of(row), quote) for window in row["windows"]]
    passes = sum(cell["verdict"] == "absent" for cell in row["cells"])
    if passes and not row["problem"]:
        return [f"Absent from the {counted(passes, 'release')} judged."]
    return []


def _window_sentence(window_document: Document, points: list[str], quote: Quote) -> str:
    window = window_of(window_document)
    starts = possible_starts(window, points)
    fixes = possible_fixes(window, points)
    inside = points[points.index(window.first_bad) : points.index(window.last_bad) + 1]
    bad = [point for point in inside if point not in window.untested]
    seen_in = _few_ranges(bad, points, quote)
    if not starts:
        parts = [f"Seen in {seen_in}"]
    else:
        opening = "Came back in" if window_document["came_back"] else "First bad"
        parts = [f"{opening} {one_of(starts, quote)}"]
        if len(bad) > 1:
            parts.append(f"seen in {seen_in}")
    if fixes:
        parts.append(f"fixed in {one_of(fixes, quote)}")
    sentence = ", ".join(parts)
    return f"{sentence} ({len(window.untested)} not judged)." if window.untested else f"{sentence}."


def _few_ranges(chosen: list[str], points: list[str], quote: Quote) -> str:
    if len(neighbours_among(chosen, points)) > _MOST_RANGES:
        return f"{len(chosen)} releases from {span(chosen, quote)}"
    return ranges(chosen, points, quote)


def untestable_reasons(row: Document, quote: Quote = str) -> list[tuple[str, str]]:
    """The releases that are untestable, and why. Those whose reasons differ only in a version are taken together."""
    groups = defaultdict(list)
    for cell in row["cells"]:
        if cell["verdict"] == "untestable":
            groups[_VERSION.sub("", cell["reason"])].append(cell)
    reasons = []
    for cells in groups.values():
        releases = _few_ranges([cell["version"] for cell in cells], versions_of(row), quote)
        newest = cells[-1]
        if any(cell["reason"] != newest["reason"] for cell in cells):
            releases += f", as in {quote(newest['version'])}"
        first_line = newest["reason"].partition("\n")[0]
        reasons.append((releases, textwrap.shorten(first_line, _LONGEST_REASON, placeholder=" ...")))
    return reasons[-_MOST_REASONS:]


def window_of(window_document: Document) -> Window:
    return Window(**{key: value for key, value in window_document.items() if key != "came_back"})


def moment(created: str) -> str:
    return re.sub(r"^([\d-]{10})T(\d\d:\d\d):\d\d\+00:00$", r"\1 \2 UTC", created)


def change_text(change: Document, quote: Quote = str) -> str:
    now = f"{quote(change['version'])} is {change['after']}"
    if change["against"] == change["version"]:
        before = f"was {change['before']}"
    else:
        before = f"{quote(change['against'])} is {change['before']}"
    return f"{_CHANGES[change['kind']]}: {now}, and {before}"
