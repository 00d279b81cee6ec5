"""Runs a repro for a search, and reuses a verdict only where nothing that it rested on has changed."""

import dataclasses
import functools
import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

import reproof
from reproof.environments.cache.store import digest, read_record, write_atomically
from reproof.environments.recipes import Recipe
from reproof.environments.context import Context
from reproof.repro.environment import Environment
from reproof.repro.overrides import Overrides
from reproof.search.probe import Probe
from reproof.repro.values import Repro
from reproof.verdict.judge import Verdict
from reproof.search.used_files import files_used, mark_of
from reproof.execution.running import experiment_for, run_in


@dataclass(frozen=True)
class Prober:
    repro: Repro
    overrides: Overrides
    context: Context
    fresh: bool = False
    crowded: bool = False  # other runs share the machine, so a time-out or a kill is not remembered
    confined: bool = False

    def probe(self, version: str, recipe: Recipe) -> Probe:
        """Raises `Untestable` where the environment cannot be made, which is never remembered."""
        record = self._record(recipe)
        if earlier := self._read(record):
            return replace(earlier, version=version)
        with recipe.opened() as environment:
            started = time.time_ns()
            result = run_in(environment, self.repro, self.overrides, self.context, {"track": True}, self.confined)
        probe, files = Probe.of(version, result), files_used(self.repro, Path.cwd(), result.observations)
        marks = {path: mark_of(path) for path in files or ()}
        edited = files is None or any(
            mark and path[0] != "?" and Path(path).stat().st_mtime_ns >= started for path, mark in marks.items()
        )
        if probe.verdict != Verdict.UNTESTABLE and not edited and not (self.crowded and probe.strained):
            write_atomically(record, json.dumps({"files": marks, "probe": dataclasses.asdict(probe)}))
        return probe

    def remembers(self, recipe: Recipe) -> bool:
        return self._read(self._record(recipe)) is not None

    def missed(self, recipe: Recipe) -> list[str]:
        """The files that the remembered run looked for, and did not find."""
        record = read_record(self._record(recipe))
        return [file for file, mark in record["files"].items() if mark is None] if record else []

    def _record(self, recipe: Recipe) -> Path:
        return self.context.cache.folder("verdicts") / f"{digest(self._conditions, recipe.identity())}.json"

    def _read(self, path: Path) -> Probe | None:
        record = None if self.fresh else read_record(path)
        if record is None or any(mark_of(file) != mark for file, mark in record["files"].items()):
            return None
        return Probe.remembered(record["probe"])

    @functools.cached_property
    def _conditions(self) -> str:
        """All that a verdict depends on, but for the environment and the files that the repro reads."""
        experiment = experiment_for(Environment(Path(), "", {}), self.repro, self.overrides, self.context)
        variables = {name: value for name, value in experiment.variables.items() if name != "PATH"}
        package = Path(reproof.__file__).parent
        judges = [
            mark_of(str(path))
            for layer in ("guest", "model", "running")
            for path in sorted(package.glob(f"{layer}/**/*.py"))
        ]
        signatures, repeats = self.overrides.signatures_of(self.repro), self.overrides.repeat or self.repro.repeat or 1
        return digest(
            Path.cwd(),
            self.overrides.arguments,
            self.repro.path,
            mark_of(str(self.repro.path)),
            signatures,
            repeats,
            experiment.limits,
            variables,
            judges,
        )
