"""results.json. It is a released format: keys may be added, and none is ever removed or given another meaning."""

from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata

from reproof.cli.documents import SCHEMA, Document, cause_keys, public_document
from reproof.cli.matrix.cell_commands import CellCommands
from reproof.commands.matrix.results import Cell, Matrix, Row
from reproof.protocol.obstacles import Obstacle
from reproof.repro.credentials import without_login
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.repro.values import DEFAULT_ENV
from reproof.search.probe import Gap, Probe
from reproof.search.scope import Scope
from reproof.search.windows import windows_in
from reproof.verdict.judge import JUDGED

# A cell that was not selected was no question, so it has no cause.
_CAUSES_OF_GAPS: dict[Gap | None, Obstacle] = {
    Gap.TOO_LARGE: Obstacle.TOO_LARGE,
    Gap.UNFINISHED: Obstacle.STOPPED,
    Gap.ERROR: Obstacle.STOPPED,
}


def matrix_document(result: Matrix, scope: Scope) -> Document:
    return {
        "schema": SCHEMA,
        "generator": f"reproof {metadata.version('reproof')}",
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "complete": result.complete,
        "seconds": round(result.seconds, 3),
        "compared_with": None,
        "repros": [_row_document(row, result.overrides, scope) for row in result.rows],
    }


def _row_document(row: Row, overrides: Overrides, scope: Scope) -> Document:
    repro = row.repro
    secrets = Secrets(overrides, repro)
    secrets.collect_from_index(scope.index or "")
    commands = CellCommands(row, overrides, scope, secrets)
    signatures = (row.learned,) if row.learned else overrides.signatures_of(repro)
    setup = repro.setups.get(overrides.env or DEFAULT_ENV)
    platform = overrides.platform_in(setup) if setup else overrides.platform
    last_judged = {cell.version: cell.verdict if cell.verdict in JUDGED else None for cell in row.cells}
    cells = [_cell_document(cell) | {"command": commands.repeating(cell)} for cell in row.cells]
    cause = Obstacle.STOPPED if row.error else row.cause
    document = {
        "repro": repro.name,
        "package": row.package,
        "env": overrides.env or DEFAULT_ENV,
        "platform": platform,
        "summary": repro.outline.summary,
        "issue": repro.issue and without_login(repro.issue),
        "expect": repro.expect,
        "pinned": row.pinned,
        "deps": row.deps,
        "signature": [hide_in_signature(signature, secrets).table for signature in signatures],
        "problem": row.problem,
        **cause_keys(cause),
        "error": row.error,
        "notes": row.notes,
        "windows": _window_documents(row),
        "changes": [],
        "not_compared": [],
        "last_judged": last_judged,
        "cells": cells,
    }
    return public_document(document, secrets)


def _window_documents(row: Row) -> list[Document]:
    probes = {cell.version: cell.probe for cell in row.cells if cell.probe}
    windows = windows_in([cell.version for cell in row.cells], probes, infer=False)
    return [asdict(window) | {"came_back": number > 0} for number, window in enumerate(windows)]


def _cell_document(cell: Cell) -> Document:
    document: Document = {
        "version": cell.version,
        "verdict": cell.verdict,
        "not_run": cell.gap,
        "reason": cell.why,
        **cause_keys(cell.probe.cause if cell.probe else _CAUSES_OF_GAPS.get(cell.gap)),
        "yanked": cell.yanked,
        "failure": None,
        "traceback": None,
        "environment": None,
        "figure": None,
        "matches": 0,
        "repeats": 0,
        "notes": (),
        "cached": False,
    }
    probe = cell.probe
    if probe is None:
        return document
    return document | {
        "reason": probe.reason,
        "failure": probe.failure or None,
        "traceback": probe.traceback or None,
        "environment": _environment_document(probe, cell.deps),
        "figure": probe.figure or None,
        "matches": probe.matches,
        "repeats": probe.repeats,
        "notes": probe.notes,
        "cached": probe.cached,
    }


def _environment_document(probe: Probe, deps: str | None) -> Document | None:
    if not probe.python:
        return None
    return {
        "python": probe.python,
        "platform": probe.platform,
        "device": probe.device,
        "simulated": probe.simulated,
        "packages": probe.packages,
        "deps": deps,
    }
