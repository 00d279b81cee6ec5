"""Reads an earlier results.json, and adds what has changed since to a new one."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from reproof.cli.documents import SCHEMA, Document
from reproof.commands.matrix.changes import RowHistory, Verdicts, changes
from reproof.errors import UsageError
from reproof.search.probe import Gap
from reproof.verdict.judge import JUDGED, Verdict

_WHY_NOT_RUN = {
    Gap.NOT_SELECTED: "new, but left out by --newest",
    Gap.TOO_LARGE: "not run, to stay within --max-download",
    Gap.ERROR: "the run broke",
}


class RowIdentity(NamedTuple):
    """What makes the rows of two matrices the same row."""

    repro: str
    package: str
    env: str
    platform: str


@dataclass(frozen=True)
class EarlierMatrix:
    created: str
    rows: dict[RowIdentity, RowHistory]

    def history_of(self, row: Document) -> RowHistory:
        return self.rows.get(_identity_of(row), RowHistory({}, {}))

    def has_repro(self, name: str) -> bool:
        return any(identity.repro == name for identity in self.rows)


def read_earlier(path: Path) -> EarlierMatrix:
    if not path.is_file():
        raise UsageError(f"--compare: there is no file {path}; give the results.json of an earlier matrix")
    try:
        document = json.loads(path.read_bytes())
        if document["schema"] > SCHEMA:
            raise UsageError(f"{path}: schema: {document['schema']} is from a later Reproof; upgrade Reproof")
        if document["schema"] != SCHEMA or not isinstance(document["repros"], list):
            raise ValueError("schema or repros is wrong")
        rows = {_identity_of(row): _history_in(row) for row in document["repros"]}
        return EarlierMatrix(str(document["created"]), rows)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        what = f"it has no key {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise UsageError(f"{path}: is not the results.json of a matrix ({what}); give an undamaged one") from None


def compared(document: Document, earlier: EarlierMatrix) -> Document:
    rows = document["repros"]
    identities = set(map(_identity_of, rows))
    comparable = [row for row in rows if earlier.history_of(row).has_a_verdict]
    comparison = {
        "created": earlier.created,
        "left_out": sorted({identity.repro for identity in earlier.rows if identity not in identities}),
        "added": [row["repro"] for row in rows if not earlier.has_repro(row["repro"])],
        "cells": sum(cell["verdict"] in JUDGED for row in comparable for cell in row["cells"]),
    }
    return document | {"compared_with": comparison, "repros": [_compared_row(row, earlier) for row in rows]}


def may_have_missed_a_regression(document: Document, earlier: EarlierMatrix) -> bool:
    """Whether no row had a verdict before, or some row with a package cannot tell about its newest release now."""
    rows = document["repros"]
    if not any(earlier.history_of(row).has_a_verdict for row in rows):
        return True
    return any(row["problem"] or not _newest_is_judged(row) for row in rows if row["package"])


def _compared_row(row: Document, earlier: EarlierMatrix) -> Document:
    history = earlier.history_of(row)
    last_judged = history.followed_by(_verdicts_of_cells(row)).last_judged
    return row | {
        "changes": _change_documents(row, history),
        "not_compared": _not_compared(row, earlier),
        "last_judged": {str(version): last_judged[version] for version in sorted(last_judged)},
    }


def _change_documents(row: Document, history: RowHistory) -> list[Document]:
    spellings = {Version(cell["version"]): cell["version"] for cell in row["cells"]}
    known_bad = Version(row["pinned"]) if row["pinned"] and row["expect"] == "reproduced" else None
    return [
        {
            "version": spellings[change.version],
            "kind": change.kind,
            "regression": change.kind.is_regression,
            "before": change.before,
            "after": change.after,
            "against": change.against and spellings.get(change.against, str(change.against)),
        }
        for change in changes(history, _verdicts_of_cells(row), known_bad)
    ]


def _not_compared(row: Document, earlier: EarlierMatrix) -> list[Document]:
    """Where a change could have gone unseen. An entry with no versions is about the whole row."""
    history = earlier.history_of(row)
    versions_by_reason: dict[str, list[str]] = defaultdict(list)
    if reason := _why_row_is_not_compared(row, earlier):
        versions_by_reason[reason] = []
    for cell in row["cells"]:
        is_old_and_left_out = cell["not_run"] == Gap.NOT_SELECTED and not history.is_new(Version(cell["version"]))
        if cell["not_run"] and not is_old_and_left_out:
            versions_by_reason[_WHY_NOT_RUN.get(cell["not_run"]) or cell["reason"]].append(cell["version"])
    if row["cells"] and not _newest_is_judged(row):
        newest = row["cells"][-1]
        if newest["verdict"]:
            versions_by_reason[f"the newest release is {newest['verdict']}"].append(newest["version"])
    return [{"versions": versions, "why": reason} for reason, versions in versions_by_reason.items()]


def _why_row_is_not_compared(row: Document, earlier: EarlierMatrix) -> str | None:
    if row["error"] or row["problem"]:
        return str(row["error"] or row["problem"])
    if earlier.history_of(row).has_a_verdict:
        return None
    if _identity_of(row) in earlier.rows:
        return "the earlier run has no verdict for it"
    if earlier.has_repro(row["repro"]):
        return "the earlier run had another package, --env or platform"
    return None


def _newest_is_judged(row: Document) -> bool:
    return bool(row["cells"]) and row["cells"][-1]["verdict"] in JUDGED


def _identity_of(row: Document) -> RowIdentity:
    return RowIdentity(*(str(row[key]) for key in RowIdentity._fields))


def _history_in(row: Document) -> RowHistory:
    """A file of Reproof 0.1.0 has no `last_judged`, and so knows only its own cells."""
    nights_before = RowHistory({}, _read_verdicts(row.get("last_judged", {})))
    return nights_before.followed_by(_verdicts_of_cells(row))


def _verdicts_of_cells(row: Document) -> Verdicts:
    return _read_verdicts({cell["version"]: cell["verdict"] for cell in row["cells"]})


def _read_verdicts(names: Mapping[str, str | None]) -> Verdicts:
    return {Version(version): None if name is None else Verdict(name) for version, name in names.items()}
