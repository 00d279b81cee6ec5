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
from reproof.cli.matrix import comparison, wording
from reproof.cli.matrix.document import Document
from reproof.cli.text import printable
from reproof.cli.windows import DEPS, sharp_edges

_FOLDED = 5  # neighbouring releases that no bug of a package ran, from which they share one column


@dataclass(frozen=True)
class Square:
    """One cell as it is drawn."""

    places: range  # among its row's cells. There are several where releases are folded
    state: str
    name: str
    flags: tuple[str, ...]
    figure: str | None
    command: str | None  # where it is not that of its one cell


@dataclass(frozen=True)
class Grid:
    package: str
    columns: list[list[str]]  # each one's releases
    lines: list[tuple[int, Document, list[Square | None]]]


def matrix_page(document: Document) -> str:
    style, script, page = (
        resources.files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("css", "js", "html")
    )
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.finalize = lambda value: printable(value) if type(value) is str else value
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    by_package = defaultdict(list)
    for number, row in enumerate(document["repros"]):
        by_package[row["package"] or "no package"].append((number, row))
    items = comparison.items(document)
    return environment.from_string(page).render(
        document=document,
        grids=[_grid(package, rows, items) for package, rows in sorted(by_package.items())],
        wording=wording,
        comparison=comparison,
        items=items,
        link=_link,
        deps=DEPS,
        is_link=re.compile(r"https?://\S+").fullmatch,
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _grid(package: str, rows: list[tuple[int, Document]], items: list[comparison.Item]) -> Grid:
    cells = [cell for _, row in rows for cell in row["cells"]]
    asked = {cell["version"] for cell in cells if cell["not_run"] != "not-selected"}
    columns: list[list[str]] = []
    for is_asked, group in itertools.groupby(
        sorted({cell["version"] for cell in cells}, key=Version), asked.__contains__
    ):
        versions = list(group)
        columns += [versions] if not is_asked and len(versions) >= _FOLDED else [[version] for version in versions]
    return Grid(package, columns, [(number, row, _squares(row, columns, items)) for number, row in rows])


def _squares(row: Document, columns: list[list[str]], items: list[comparison.Item]) -> list[Square | None]:
    flags: dict[str, list[str]] = defaultdict(list)
    for window in row["windows"]:
        opens, closes = sharp_edges(wording.window_of(window), [cell["version"] for cell in row["cells"]])
        flags[window["first_bad"]] += ["first bad" if opens else "first seen"] * bool(window["last_good"])
        flags[window["first_bad"]] += ["came back"] * window["came_back"]
        flags[window["last_bad"]] += ["last bad" if closes else "last seen"] * bool(window["first_fixed"])
    for item in items:
        for version in item.versions if item.repro == row["repro"] else ():
            flags[version].append(wording.label(item.kind))
    flags[row["pinned"]].append("pinned")
    places = {cell["version"]: place for place, cell in enumerate(row["cells"])}

    def square(column: list[str]) -> Square | None:
        if not (own := [version for version in column if version in places]):
            return None
        cell, name = row["cells"][places[own[-1]]], " to ".join(dict.fromkeys([own[0], own[-1]]))
        shown = tuple(dict.fromkeys(flag for version in own for flag in flags[version]))
        one, every = (shell_line(["--from", first, "--to", own[-1]]) for first in (own[-1], own[0]))
        command = cell["command"].replace(one, every) if len(own) > 1 else None
        span = range(places[own[0]], places[own[-1]] + 1)
        return Square(span, wording.status(cell), name, shown, cell["figure"], command)

    return list(map(square, columns))


def _link(item: comparison.Item) -> str:
    """To the item's newest cell, or to its row. page.js reads it."""
    place = {"repro": item.repro} | ({"release": item.versions[-1]} if item.versions else {})
    return "#" + urlencode(place, errors="replace")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
