"""The phrases that the page, the Markdown and the XML share. `quote` marks up a version."""

import re
from collections import Counter

from reproof.cli.documents import Document
from reproof.cli.text import counted
from reproof.cli.windows import Quote, one_of, possible_fixes, possible_starts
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
    if starts and window_document["came_back"]:
        parts = [f"Came back in {one_of(starts, quote)}"]
    elif starts:
        parts = [f"First bad {one_of(starts, quote)}"]
    else:
        parts = [f"Seen in {quote(window.first_bad)}"]

    # The bug may have been fixed, and have come back, in releases that were not judged.
    inside = points[points.index(window.first_bad) : points.index(window.last_bad)]
    if set(inside) & set(window.untested):
        parts.append(f"also in {quote(window.last_bad)}")
    elif inside and len(fixes) != 1:
        parts.append(f"still in {quote(window.last_bad)}")

    if fixes:
        parts.append(f"fixed in {one_of(fixes, quote)}")
    sentence = ", ".join(parts)
    return f"{sentence} ({len(window.untested)} not judged)." if window.untested else f"{sentence}."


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
