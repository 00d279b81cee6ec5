"""What has changed since an earlier matrix, in words. The page and the summary both list exactly this."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reproof.cli.documents import Document
from reproof.cli.matrix import wording
from reproof.cli.text import counted
from reproof.cli.windows import Quote, ranges
from reproof.commands.matrix.changes import ChangeKind

LABELS = {"regression": "Regression", "not-compared": "Could not compare", "changed": ""}  # in the order of the list


@dataclass(frozen=True)
class NewsItem:
    kind: Literal["regression", "not-compared", "changed"]
    repro: str
    text: str  # follows the repro's name, and has its versions quoted
    versions: tuple[str, ...] = ()  # the cells that it is about
    why: str = ""  # plain text, which may quote a repro


def news(document: Document, quote: Quote = str) -> list[NewsItem]:
    earlier = document["compared_with"]
    if not earlier:
        return []
    items = []
    for row in document["repros"]:
        if row["repro"] in earlier["added"]:
            items.append(NewsItem("changed", row["repro"], "is new in the matrix"))
        items += _news_of_row(row, quote)
    present = {row["repro"] for row in document["repros"]}
    for name in earlier["left_out"]:
        if name not in present:
            items.append(NewsItem("changed", name, "is no longer in the matrix"))
    return sorted(items, key=lambda item: list(LABELS).index(item.kind))


def opening(document: Document) -> tuple[str, str]:
    """The answer, and the rest of its sentence. It is an all-clear only if nothing was left unchecked."""
    kinds = [item.kind for item in news(document)]
    earlier = document["compared_with"]
    when = wording.moment(earlier["created"])
    if regressions := kinds.count("regression"):
        return counted(regressions, "regression"), f"since {when}."
    if len(earlier["added"]) == len(document["repros"]):
        return "Could not compare", f"with the run of {when}: the two runs share no repro."
    if not earlier["cells"]:
        return "Could not compare", f"with the run of {when}."
    if "not-compared" in kinds:
        return "Could not compare everything", f"with the run of {when}."
    if kinds:
        return f"No regression, but {counted(len(kinds), 'change')}", f"since {when}."
    return "No change", f"since {when}, in the {counted(earlier['cells'], 'cell')} that could be compared."


def _news_of_row(row: Document, quote: Quote) -> Iterator[NewsItem]:
    name = row["repro"]
    points = wording.versions_of(row)
    first_runs = defaultdict(list)  # the releases, by their verdict
    for change in row["changes"]:
        if change["kind"] == ChangeKind.NEW:
            first_runs[change["after"]].append(change["version"])
        else:
            text = wording.change_text(change, quote)
            yield NewsItem("regression" if change["regression"] else "changed", name, text, (change["version"],))
    for verdict, versions in first_runs.items():
        yield NewsItem("changed", name, f"first run: {ranges(versions, points, quote)} ({verdict})", tuple(versions))
    for gap in row["not_compared"]:
        yield NewsItem("not-compared", name, ranges(gap["versions"], points, quote), tuple(gap["versions"]), gap["why"])
