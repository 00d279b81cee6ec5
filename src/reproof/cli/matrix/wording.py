"""The phrases that the page, the Markdown and the XML share. `quote` marks up a version."""

from collections import Counter
from collections.abc import Callable

from reproof.cli.matrix.document import Document
from reproof.cli.text import counted
from reproof.cli.windows import Quote, in_brief, ranges
from reproof.search.bisection import Window

MARKS = {"reproduced": "✕", "absent": "✓", "different": "≠", "untestable": "∅", "not-run": "·", "error": "!"}
MEANINGS = {
    "reproduced": "it failed as the signature says",
    "absent": "the bug's test ran and passed",
    "different": "something else failed",
    "untestable": "it cannot run here",
    "not-run": "nothing is known",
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
    return [in_brief(window_of(each), points, each["came_back"], quote) for each in row["windows"]]


def window_of(window: Document) -> Window:
    return Window(**{key: value for key, value in window.items() if key != "came_back"})


def news(document: Document) -> list[tuple[Document, Document]]:
    """Each row with each of its changes that is more than a first verdict. Regressions come first."""
    found = [(row, change) for row in document["repros"] for change in row["changes"] if change["kind"] != "new"]
    return sorted(found, key=lambda each: not each[1]["regression"])


def change_text(change: Document, quote: Quote = str) -> str:
    was = "was" if change["against"] == change["version"] else f"{quote(change['against'])} is"
    return f"{_KINDS[change['kind']]}: {quote(change['version'])} is {change['after']}, and {was} {change['before']}"


def stretches(cells: list[Document], key: Callable[[Document], str], quote: Quote) -> dict[str, str]:
    """For each value of `key`, its releases as ranges of neighbours."""
    points = [cell["version"] for cell in cells]
    values = dict.fromkeys(map(key, cells))
    return {value: ranges((cell["version"] for cell in cells if key(cell) == value), points, quote) for value in values}
