"""A matrix as one HTML page, which needs no other file and no network."""

import base64
import hashlib
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass
from importlib import resources
from urllib.parse import urlencode

import jinja2
from packaging.version import Version

from reproof.cli.arguments import shell_line
from reproof.cli.documents import Document
from reproof.cli.matrix import comparison, wording
from reproof.cli.matrix.comparison import NewsItem
from reproof.cli.text import printable
from reproof.cli.windows import DEPS, possible_fixes, possible_starts, span
from reproof.search.probe import Gap

_FOLDED = 5  # this many neighbouring releases share one column, if no repro was to run on them


@dataclass(frozen=True)
class Square:
    """One cell as it is drawn."""

    places: range  # among its row's cells. There are several where releases are folded
    state: str
    name: str
    flags: tuple[str, ...]
    figure: str | None
    command: str | None  # for folded releases, whose command is not that of one cell


@dataclass(frozen=True)
class Grid:
    package: str
    columns: list[list[str]]  # each one's releases
    lines: list[tuple[int, Document, list[Square | None]]]


def matrix_page(document: Document) -> str:
    style = _resource("page.css")
    script = _resource("page.js")
    rows_by_package = defaultdict(list)
    for number, row in enumerate(document["repros"]):
        rows_by_package[row["package"] or "no package"].append((number, row))
    news = comparison.news(document)
    return _template().render(
        document=document,
        grids=[_grid(package, rows, news) for package, rows in sorted(rows_by_package.items())],
        wording=wording,
        comparison=comparison,
        items=news,
        link=_link,
        deps=DEPS,
        is_link=re.compile(r"https?://\S+").fullmatch,
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.finalize = lambda value: printable(value) if type(value) is str else value
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_resource("page.html"))


def _grid(package: str, rows: list[tuple[int, Document]], news: list[NewsItem]) -> Grid:
    columns = _columns([cell for _, row in rows for cell in row["cells"]])
    lines = []
    for number, row in rows:
        flags = _flags(row, news)
        places = {version: place for place, version in enumerate(wording.versions_of(row))}
        lines.append((number, row, [_square(row, column, places, flags) for column in columns]))
    return Grid(package, columns, lines)


def _columns(cells: list[Document]) -> list[list[str]]:
    versions = sorted({cell["version"] for cell in cells}, key=Version)
    selected = {cell["version"] for cell in cells if cell["not_run"] != Gap.NOT_SELECTED}
    columns = []
    for is_selected, group in itertools.groupby(versions, lambda version: version in selected):
        neighbours = list(group)
        if not is_selected and len(neighbours) >= _FOLDED:
            columns.append(neighbours)
        else:
            columns += [[version] for version in neighbours]
    return columns


def _flags(row: Document, news: list[NewsItem]) -> dict[str, list[str]]:
    """The words that mark each release. The style sheet has a class for each."""
    points = wording.versions_of(row)
    flags = defaultdict(list)
    for window_document in row["windows"]:
        window = wording.window_of(window_document)
        if starts := possible_starts(window, points):
            flags[window.first_bad].append("first bad" if len(starts) == 1 else "first seen")
        if window_document["came_back"]:
            flags[window.first_bad].append("came back")
        if fixes := possible_fixes(window, points):
            flags[window.last_bad].append("last bad" if len(fixes) == 1 else "last seen")
    for item in news:
        if item.repro == row["repro"]:
            for version in item.versions:
                flags[version].append(wording.label(item.kind))
    flags[row["pinned"]].append("pinned")
    return flags


def _square(row: Document, column: list[str], places: dict[str, int], flags: dict[str, list[str]]) -> Square | None:
    """None where the row has none of the column's releases."""
    versions = [version for version in column if version in places]
    if not versions:
        return None
    first = versions[0]
    last = versions[-1]
    cell = row["cells"][places[last]]
    command = None
    if len(versions) > 1:
        last_alone = shell_line(["--from", last, "--to", last])
        command = cell["command"].replace(last_alone, shell_line(["--from", first, "--to", last]))
    return Square(
        places=range(places[first], places[last] + 1),
        state=wording.status(cell),
        name=span(versions),
        flags=tuple(dict.fromkeys(flag for version in versions for flag in flags[version])),
        figure=cell["figure"],
        command=command,
    )


def _link(item: NewsItem) -> str:
    """The address of the item's newest cell, or of its row. page.js reads it."""
    place = {"repro": item.repro}
    if item.versions:
        place["release"] = item.versions[-1]
    return "#" + urlencode(place, errors="replace")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
