"""The phrases that the page, the Markdown and the XML share. `quote` marks up a version."""

import re
from collections import Counter
from collections.abc import Callable

from reproof.cli.matrix.document import Document
from reproof.cli.text import counted
from reproof.cli.windows import Quote, ranges, sharp_edges
from reproof.search.bisection import Window

MARKS = {"reproduced": "✕", "absent": "✓", "different": "≠", "untestable": "∅", "not-run": "·", "error": "!"}
MEANINGS = {
    "reproduced": "the bug showed, as its signature says",
    "absent": "the bug had its chance, and did not show",
    "different": "something else went wrong, which may hide the bug",
    "untestable": "it could not be installed or judged here",
    "not-run": "nothing is known, and nothing is guessed",
    "error": "the run broke, which says nothing about the bug",
}
_KINDS = {"revived": "revived", "unjudgeable": "no longer judgeable", "fixed": "fixed", "changed": "changed"}


def status(cell: Document) -> str:
    return str(cell["verdict"] or ("error" if cell["not_run"] == "error" else "not-run"))


def label(state: str) -> str:
    return state.replace("-", " ")


def tally(document: Document) -> dict[str, int]:
    counts = Counter(status(cell) for row in document["repros"] for cell in row["cells"])
    return {state: counts[state] for state in MARKS}


def headline(document: Document) -> str:
    cells = tally(document)
    ran = sum(cells.values()) - cells["not-run"] - cells["error"]
    return f"{counted(len(document['repros']), 'bug')}, {ran} of {counted(sum(cells.values()), 'cell')} run"


def findings(row: Document, quote: Quote = str) -> list[str]:
    """One sentence for each window."""
    if not row["windows"]:
        passes = sum(cell["verdict"] == "absent" for cell in row["cells"])
        return [f"Absent from the {counted(passes, 'release')} judged."] * bool(passes and not row["problem"])
    points = [cell["version"] for cell in row["cells"]]
    return [_in_brief(window_of(each), points, each["came_back"], quote) for each in row["windows"]]


def _in_brief(window: Window, points: list[str], came_back: bool, quote: Quote) -> str:
    first, (opens, closes) = quote(window.first_bad), sharp_edges(window, points)
    if came_back:
        parts = [f"Came back {'in' if opens else 'by'} {first}"]
    else:
        parts = [f"First bad {first}" if opens else f"Seen in {first}"]
    # The bug may have been fixed, and have come back, in the releases that were not judged.
    if set(points[points.index(window.first_bad) : points.index(window.last_bad)]) & set(window.untested):
        parts.append(f"also in {quote(window.last_bad)}")
    elif window.last_bad != window.first_bad and not closes:
        parts.append(f"still in {quote(window.last_bad)}")
    parts += [f"{'fixed in' if closes else 'gone by'} {quote(window.first_fixed)}"] if window.first_fixed else []
    return ", ".join(parts) + f" ({len(window.untested)} not judged)" * bool(window.untested) + "."


def window_of(window: Document) -> Window:
    return Window(**{key: value for key, value in window.items() if key != "came_back"})


def moment(created: str) -> str:
    return re.sub(r"^([\d-]{10})T(\d\d:\d\d):\d\d\+00:00$", r"\1 \2 UTC", created)


def change_text(change: Document, quote: Quote = str) -> str:
    was = "was" if change["against"] == change["version"] else f"{quote(change['against'])} is"
    return f"{_KINDS[change['kind']]}: {quote(change['version'])} is {change['after']}, and {was} {change['before']}"


def stretches(cells: list[Document], key: Callable[[Document], str], quote: Quote) -> dict[str, str]:
    """For each value of `key`, its releases as ranges of neighbours."""
    points = [cell["version"] for cell in cells]
    values = dict.fromkeys(map(key, cells))
    return {value: ranges((cell["version"] for cell in cells if key(cell) == value), points, quote) for value in values}
