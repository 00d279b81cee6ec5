"""The command that runs one cell of a matrix again."""

import functools
import os
import re
from dataclasses import replace
from pathlib import Path

from reproof.cli.arguments import override_words, shell_line
from reproof.cli.scopes import scope_words
from reproof.cli.summary import target_word
from reproof.cli.text import short_path
from reproof.commands.matrix.results import Cell, Row
from reproof.commands.publishing import without_paths
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.requirements import name_of, public, url_of
from reproof.search.probe import Probe
from reproof.search.scope import Scope


class CellCommands:
    """For the cells of one row."""

    def __init__(self, row: Row, overrides: Overrides, scope: Scope, secrets: Secrets) -> None:
        self._row = row
        self._secrets = secrets
        self._overrides = replace(overrides, signature=row.learned or overrides.signature, refresh=False)
        self._scope = replace(scope, index=scope.index and self._public_location(scope.index))

    def repeating(self, cell: Cell) -> str:
        """`run` will do where the cell had an environment, and its release is not from the index of --index."""
        if cell.probe and cell.probe.packages and not self._scope.index:
            return shell_line(self._run_command(cell.probe))
        return shell_line(self._matrix_command(cell.version))

    def _run_command(self, probe: Probe) -> list[str]:
        overrides = replace(self._overrides, python=probe.minor, requirements=self._requirements(probe), package=None)
        return ["reproof", "run", self._target, *override_words(overrides, self._secrets)]

    def _matrix_command(self, version: str) -> list[str]:
        scope = replace(self._scope, first=version, last=version)
        requirements = tuple(map(self._public_location, self._overrides.requirements))
        flags = override_words(replace(self._overrides, requirements=requirements), self._secrets)
        return ["reproof", "matrix", self._target, *scope_words(scope), "--out", "cell", *flags]

    def _requirements(self, probe: Probe) -> tuple[str, ...]:
        """The release itself, and then every other package that the header and the lock do not already give."""
        package = self._row.package
        experiment = self._row.experiment or resolve(self._row.repro, self._overrides)
        from_urls = {name_of(requirement) for requirement in experiment.spec.requirements if url_of(requirement)}
        locked = dict(experiment.spec.pins.versions)
        requirements: list[str] = []
        for name in sorted(probe.packages):
            version = public(probe.packages[name])
            if name == package:
                requirements.insert(0, f"{name}=={version}")
            elif name not in from_urls and locked.get(name) != version:
                requirements.append(f"{name}=={version}")
        for requirement in experiment.added:
            if url_of(requirement) and name_of(requirement) != package:
                requirements.append(self._public_location(requirement))
        return tuple(requirements)

    @functools.cached_property
    def _target(self) -> str:
        """The repro as it is reached from the current folder, without the user's name."""
        word = target_word(self._row.repro)
        path = Path(word)
        if not path.is_absolute():
            return word
        if path.is_relative_to(Path.home()) and not Path.cwd().is_relative_to(Path.home()):
            return short_path(path)
        return os.path.relpath(path) if path.drive == Path.cwd().drive else word

    def _public_location(self, text: str) -> str:
        """A URL is left to `override_words` and `scope_words`, which redact it."""
        return text if re.search("https?://", text) else without_paths(text, self._row.repro.root)
