"""Reads an earlier results.json, and adds what has changed since to a new one."""

import json
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from reproof.cli.documents import SCHEMA
from reproof.cli.matrix.document import Document
from reproof.commands.matrix.changes import Verdicts, changes
from reproof.errors import UsageError
from reproof.search.probe import Gap
from reproof.verdict.judge import JUDGED, Verdict

Key = tuple[str, ...]  # what makes two rows the same
_GAPS = {
    Gap.NOT_SELECTED: "new, but left out by --newest",
    Gap.TOO_LARGE: "not run, to stay within --max-download",
    Gap.ERROR: "the run broke",
}


@dataclass(frozen=True)
class Earlier:
    created: str
    rows: dict[Key, Verdicts]


def read_earlier(path: Path) -> Earlier:
    if not path.is_file():
        raise UsageError(f"--compare: there is no file {path}; give the results.json of an earlier matrix")
    try:
        document = json.loads(path.read_bytes())
        if document["schema"] > SCHEMA:
            raise UsageError(f"{path}: schema: {document['schema']} is from a later Reproof; upgrade Reproof")
        if document["schema"] != SCHEMA or not isinstance(document["repros"], list):
            raise ValueError("schema or repros is wrong")
        return Earlier(str(document["created"]), {_key(row): _verdicts(row) for row in document["repros"]})
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        what = f"it has no key {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise UsageError(f"{path}: is not the results.json of a matrix ({what}); give an undamaged one") from None


def compared(document: Document, earlier: Earlier) -> Document:
    rows, cells = [], 0
    for row in document["repros"]:
        old = earlier.rows.get(_key(row), {})
        rows.append(row | {"changes": _changes(row, old), "not_compared": _not_compared(row, earlier)})
        cells += sum(cell["verdict"] in JUDGED for cell in row["cells"]) * any(old.values())
    keys, names = set(map(_key, rows)), {key[0] for key in earlier.rows}
    facts = {
        "created": earlier.created,
        "left_out": sorted({key[0] for key in earlier.rows if key not in keys}),
        "added": [row["repro"] for row in rows if row["repro"] not in names],
        "cells": cells,
    }
    return document | {"compared_with": facts, "repros": rows}


def has_lost_sight(document: Document, earlier: Earlier) -> bool:
    """Whether a regression could have gone unseen, in a row that had a verdict before or in all of them."""

    def is_blind(row: Document) -> bool:
        return not any(cell["verdict"] for cell in row["cells"]) or any(
            c["not_run"] == "too-large" for c in row["cells"]
        )

    known = [row for row in document["repros"] if any(earlier.rows.get(_key(row), {}).values())]
    return not known or any(map(is_blind, known))


def _changes(row: Document, old: Verdicts) -> list[Document]:
    spelled = {Version(cell["version"]): cell["version"] for cell in row["cells"]}
    known_bad = Version(row["pinned"]) if row["pinned"] and row["expect"] == "reproduced" else None
    return [
        {
            "version": spelled[change.version],
            "kind": change.kind,
            "regression": change.kind.is_regression,
            "before": change.before,
            "after": change.after,
            "against": change.against and spelled.get(change.against, str(change.against)),
        }
        for change in changes(old, _verdicts(row), known_bad)
    ]


def _not_compared(row: Document, earlier: Earlier) -> list[Document]:
    """Where a change could have gone unseen. With no versions, it is the whole row."""
    old = earlier.rows.get(_key(row), {})
    oldest, newest = min(old, default=None), max((version for version in old if old[version]), default=None)
    gaps: dict[str, list[str]] = {}
    if row["error"] or row["problem"]:
        gaps[row["error"] or row["problem"]] = []
    elif _key(row) in earlier.rows and not newest:
        gaps["the earlier run has no verdict for it"] = []
    elif not newest and any(key[0] == row["repro"] for key in earlier.rows):
        gaps["the earlier run had another package, --env or platform"] = []
    for cell in row["cells"]:
        version = Version(cell["version"])
        is_new = oldest and newest and version > oldest and (version > newest or version not in old)
        if cell["not_run"] and (is_new or cell["not_run"] != Gap.NOT_SELECTED):
            gaps.setdefault(_GAPS.get(cell["not_run"]) or cell["reason"], []).append(cell["version"])
    return [{"versions": versions, "why": why} for why, versions in gaps.items()]


def _key(row: Document) -> Key:
    return tuple(str(row[key]) for key in ("repro", "package", "env", "platform"))


def _verdicts(row: Document) -> Verdicts:
    cells = ((Version(cell["version"]), cell["verdict"]) for cell in row["cells"])
    return {version: None if verdict is None else Verdict(verdict) for version, verdict in cells}
