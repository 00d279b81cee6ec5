"""The phrases that the page, the Markdown and the XML share. `quote` marks up a version."""

import itertools
from collections import Counter
from collections.abc import Callable

from reproof.cli.matrix.document import Document
from reproof.cli.text import counted

Quote = Callable[[str], str]

MARKS = {"reproduced": "✕", "absent": "✓", "different": "≠", "untestable": "∅", "not-run": "·", "error": "!"}
MEANINGS = {
    "reproduced": "it failed as the signature says",
    "absent": "the bug's test ran and passed",
    "different": "something else failed",
    "untestable": "it cannot run here",
    "not-run": "nothing is known",
    "error": "the run broke, which says nothing about the bug",
}
DEPS = {
    "dated": "dependencies of each release's date",
    "latest": "today's dependencies",
    "pinned": "the repro's own dependencies",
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
    sentences = []
    for window in row["windows"]:
        first, last, fixed = (window[edge] and quote(window[edge]) for edge in ("first_bad", "last_bad", "first_fixed"))
        opens, closes = sharp_edges(row, window)
        if window["came_back"]:
            parts = [f"Came back {'in' if opens else 'by'} {first}"]
        else:
            parts = [f"First bad {first}" if opens else f"Seen in {first}"]
        parts += [f"still in {last}"] * (last != first and not closes)
        parts += [f"fixed in {fixed}" if closes else f"gone by {fixed}"] * bool(fixed)
        sentences.append(", ".join(parts) + f" ({len(window['untested'])} not judged)" * bool(window["untested"]) + ".")
    return sentences


def sharp_edges(row: Document, window: Document) -> tuple[bool, bool]:
    """For each end of a window, whether the very next release passed. If not, the edge may lie further out."""
    neighbours = set(itertools.pairwise(cell["version"] for cell in row["cells"]))
    return (window["last_good"], window["first_bad"]) in neighbours, (
        window["last_bad"],
        window["first_fixed"],
    ) in neighbours


def news(document: Document) -> list[tuple[Document, Document]]:
    """Each row with each of its changes that is more than a first verdict. Regressions come first."""
    found = [(row, change) for row in document["repros"] for change in row["changes"] if change["kind"] != "new"]
    return sorted(found, key=lambda each: not each[1]["regression"])


def change_text(change: Document, quote: Quote = str) -> str:
    was = "was" if change["against"] == change["version"] else f"{quote(change['against'])} is"
    return f"{_KINDS[change['kind']]}: {quote(change['version'])} is {change['after']}, and {was} {change['before']}"


def stretches(cells: list[Document], key: Callable[[Document], str], quote: Quote) -> dict[str, str]:
    """For each value of `key`, its releases as ranges of neighbours."""
    found: dict[str, list[str]] = {}
    for value, group in itertools.groupby(cells, key):
        versions = [cell["version"] for cell in group]
        found.setdefault(value, []).append(" to ".join(map(quote, dict.fromkeys([versions[0], versions[-1]]))))
    return {value: ", ".join(ranges) for value, ranges in found.items()}
