"""What has changed since an earlier matrix, in words. The page and the summary both list exactly this."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reproof.cli.matrix import wording
from reproof.cli.matrix.document import Document
from reproof.cli.text import counted
from reproof.cli.windows import Quote, ranges

LABELS = {"regression": "Regression", "not-compared": "Could not compare", "changed": ""}  # in the order of the list


@dataclass(frozen=True)
class Item:
    kind: Literal["regression", "not-compared", "changed"]
    repro: str
    text: str  # follows the repro's name, and has its versions quoted
    versions: tuple[str, ...] = ()  # the cells that it is about
    why: str = ""  # plain text, which may quote a repro


def items(document: Document, quote: Quote = str) -> list[Item]:
    if not (earlier := document["compared_with"]):
        return []
    found = [item for row in document["repros"] for item in _of_row(row, row["repro"] in earlier["added"], quote)]
    present = {row["repro"] for row in document["repros"]}
    found += [
        Item("changed", name, "is no longer in the matrix") for name in earlier["left_out"] if name not in present
    ]
    return sorted(found, key=lambda item: list(LABELS).index(item.kind))


def opening(document: Document) -> tuple[str, str]:
    """The answer, and the rest of its sentence. It is an all-clear only if nothing was left unchecked."""
    kinds, earlier = [item.kind for item in items(document)], document["compared_with"]
    when = wording.moment(earlier["created"])
    if regressions := kinds.count("regression"):
        return counted(regressions, "regression"), f"since {when}."
    if len(earlier["added"]) == len(document["repros"]):
        return "Could not compare", f"with the run of {when}: the two runs share no repro."
    if "not-compared" in kinds or not earlier["cells"]:
        return "Could not compare" + " everything" * bool(earlier["cells"]), f"with the run of {when}."
    if kinds:
        return f"No regression, but {counted(len(kinds), 'change')}", f"since {when}."
    return "No change", f"since {when}, in the {counted(earlier['cells'], 'cell')} that could be compared."


def _of_row(row: Document, added: bool, quote: Quote) -> Iterator[Item]:
    name, points = row["repro"], [cell["version"] for cell in row["cells"]]
    if added:
        yield Item("changed", name, "is new in the matrix")
    first_runs: dict[str, list[str]] = {}
    for change in row["changes"]:
        if change["kind"] == "new":
            first_runs.setdefault(change["after"], []).append(change["version"])
        else:
            text, versions = wording.change_text(change, quote), (change["version"],)
            yield Item("regression" if change["regression"] else "changed", name, text, versions)
    for verdict, run in first_runs.items():
        yield Item("changed", name, f"first run: {ranges(run, points, quote)} ({verdict})", tuple(run))
    for gap in row["not_compared"]:
        yield Item("not-compared", name, ranges(gap["versions"], points, quote), tuple(gap["versions"]), gap["why"])
