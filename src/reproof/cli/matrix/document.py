"""results.json. It is a released format: keys may be added, and none is ever removed or given another meaning."""

import functools
import os
import re
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from reproof.cli.arguments import override_words, shell_line
from reproof.cli.documents import SCHEMA
from reproof.cli.scopes import scope_words
from reproof.cli.summary import target_word
from reproof.cli.text import short_path
from reproof.commands.matrix.redaction import public_text
from reproof.commands.matrix.results import Cell, Matrix, Row
from reproof.repro import requirements
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.values import DEFAULT_ENV
from reproof.search.bisection import windows_in
from reproof.search.probe import Probe
from reproof.search.scope import Scope

Document = dict[str, Any]


def matrix_document(result: Matrix, scope: Scope) -> Document:
    return {
        "schema": SCHEMA,
        "generator": f"reproof {metadata.version('reproof')}",
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "complete": result.complete,
        "seconds": round(result.seconds, 3),
        "compared_with": None,
        "repros": [_row(row, result.overrides, scope) for row in result.rows],
    }


def _row(row: Row, overrides: Overrides, scope: Scope) -> Document:
    repro, commands = row.repro, _Commands(row, overrides, scope)
    signatures = (row.learned,) if row.learned else overrides.signatures_of(repro)
    return {
        "repro": repro.name,
        "package": row.package,
        "env": overrides.env or DEFAULT_ENV,
        "platform": overrides.platform_of(repro) if overrides.env in (None, *repro.setups) else overrides.platform,
        "summary": repro.outline.summary,
        "issue": repro.issue and re.sub(r"(?<=//)[^/]*@", "", repro.issue),
        "expect": repro.expect,
        "pinned": row.pinned,
        "deps": row.deps,
        "signature": [each.table for each in signatures],
        "problem": row.problem,
        "error": row.error,
        "notes": row.notes,
        "windows": _windows(row),
        "changes": [],
        "not_compared": [],
        "cells": [_cell(cell) | {"command": shell_line(commands.repeating(cell))} for cell in row.cells],
    }


def _windows(row: Row) -> list[Document]:
    probes = {cell.version: cell.probe for cell in row.cells if cell.probe}
    windows = windows_in([cell.version for cell in row.cells], probes, infer=False)
    return [asdict(window) | {"came_back": number > 0} for number, window in enumerate(windows)]


def _cell(cell: Cell) -> Document:
    probe = cell.probe
    return {
        "version": cell.version,
        "verdict": cell.verdict,
        "not_run": cell.gap,
        "reason": probe.reason if probe else cell.why,
        "yanked": cell.yanked,
        "failure": (probe and probe.failure) or None,
        "traceback": (probe and probe.traceback) or None,
        "environment": _environment(probe) | {"deps": cell.deps} if probe and probe.python else None,
        "figure": (probe and probe.figure) or None,
        "matches": probe.matches if probe else 0,
        "repeats": probe.repeats if probe else 0,
        "notes": probe.notes if probe else (),
        "cached": bool(probe and probe.cached),
    }


def _environment(probe: Probe) -> Document:
    return {key: getattr(probe, key) for key in ("python", "platform", "device", "simulated", "packages")}


class _Commands:
    """The command that repeats each cell of one row."""

    def __init__(self, row: Row, overrides: Overrides, scope: Scope) -> None:
        self._row = row
        self._overrides = replace(overrides, signature=row.learned or overrides.signature, refresh=False)
        self._scope = replace(scope, index=scope.index and self._location(scope.index))

    def repeating(self, cell: Cell) -> list[str]:
        if cell.probe and cell.probe.packages and not self._scope.index:
            exact = replace(self._overrides, python=cell.probe.minor, requirements=self._pins(cell.probe), package=None)
            return ["reproof", "run", self._target, *override_words(exact)]
        # With no environment to name, or one from an index that `run` does not know.
        scope = replace(self._scope, first=cell.version, last=cell.version)
        shown = replace(self._overrides, requirements=tuple(map(self._location, self._overrides.requirements)))
        return ["reproof", "matrix", self._target, *scope_words(scope), "--out", "cell", *override_words(shown)]

    def _pins(self, probe: Probe) -> tuple[str, ...]:
        """All that the lock does not already give, and the release itself first."""
        experiment = self._row.experiment or resolve(self._row.repro, self._overrides)
        urls = {requirements.name_of(each) for each in experiment.spec.requirements if requirements.url_of(each)}
        urls, locked = urls - {self._row.package}, dict(experiment.spec.pins)
        names = sorted(probe.packages, key=lambda name: (name != self._row.package, name))
        versions = {name: requirements.public(probe.packages[name]) for name in names if name not in urls}
        pins = [f"{name}=={v}" for name, v in versions.items() if name == self._row.package or locked.get(name) != v]
        own = [each for each in experiment.added if requirements.url_of(each)]
        return (*pins, *(self._location(each) for each in own if requirements.name_of(each) != self._row.package))

    @functools.cached_property
    def _target(self) -> str:
        """As it is reached from the current folder, and without the user's name."""
        path = Path(word := target_word(self._row.repro))
        if not path.is_absolute():
            return word
        if path.is_relative_to(Path.home()) and not Path.cwd().is_relative_to(Path.home()):
            return short_path(path)
        return os.path.relpath(path) if path.drive == Path.cwd().drive else word

    def _location(self, text: str) -> str:
        return text if re.search("https?://", text) else public_text(text, self._row.repro.root)
