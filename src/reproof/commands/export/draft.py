"""The exported file before it is handed over: alone in a folder, where it is tried with and without Reproof."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproof.commands.export import prelude
from reproof.commands.export.before_step import BeforeStep
from reproof.commands.export.contents import Contents
from reproof.commands.export.local_modules import LocalModules
from reproof.commands.export.user_files import UserFiles
from reproof.commands.source_text import SourceText
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.launch import Mode, launch_for, saving_before
from reproof.execution.log import Log
from reproof.execution.observing import run_unwatched
from reproof.execution.result import RunResult
from reproof.execution.variables import THREAD_COUNTS
from reproof.guest.kinds.exception import describing
from reproof.guest.kinds.signature import Signature, growth_limit
from reproof.protocol.failure import Raised
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.repro.requirements import name_of, public
from reproof.repro.targets import LARGEST, load
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import confirming


class ExportDraft:
    def __init__(
        self,
        experiment: Experiment,
        environment: Environment,
        modules: LocalModules,
        user_files: UserFiles,
        folder: Path,
        context: Context,
    ) -> None:
        self.path = folder / f"{experiment.repro.path.stem}.py"
        self._experiment = experiment
        self._environment = environment
        self._modules = modules
        self._user_files = user_files
        self._context = context
        self._own_notes: list[str] = []

        self._contents = Contents(experiment, modules, user_files)
        self._output = self._contents.output
        self._before = self._before_step()
        if self._before:
            self._contents.add_module(self._before.script, modules.before_script)

    @property
    def file_names(self) -> tuple[str, ...]:
        return tuple(self._contents.files)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._contents.notes, *self._own_notes)

    def lacking(self, read_by_the_original: Iterable[Path]) -> set[Path]:
        """Of the files that the original read or named, those that the draft does not hold."""
        held = {self._experiment.repro.path, *self._modules.paths.values(), *self._user_files.embedded}
        wanted = {*read_by_the_original, *self._user_files.named, *self._modules.ignored}
        return {path for path in wanted if path not in held and not self._user_files.is_embedded_folder(path)}

    def write(self, seed: int = 0, shown: str | None = None) -> Experiment:
        """`seed` is that of a repeat which showed the bug. `shown` is for `prelude.restart`."""
        opening = prelude.Prelude(
            restart=prelude.restart(variables_of_repeat(self._output.variables, seed), self._output.arguments, shown),
            secrets=self._output.supplying_code(),
            runs_pytest=not self._experiment.repro.outline.is_script,
            has_files=bool(self._contents.files),
            plugins=self._modules.inlined.plugins,
            script_among_data=self._user_files.script_name if self._contents.data_files or self._before else None,
            before=self._before,
        )
        body = SourceText(self._contents.script).with_first_statements(opening.text())
        text = self._header() + body + prelude.appendix(self._contents.files)
        if len(text.encode()) > LARGEST:
            raise UsageError("export: the file would be larger than 1 MB, the limit for a repro; embed less")
        self.path.write_text(text, encoding="utf-8")
        written = self._output.experiment_of(load(self.path))
        overrides = replace(written.overrides, before=None, before_with=())
        return replace(written, overrides=overrides, folder=self.path.parent)

    def text_that_works_without_reproof(self, check: RunResult) -> str:
        """Raises `Untestable` unless plain Python bears out the `check`, which reproduced the bug."""
        self._context.progress("running the file without Reproof")
        seed = check.repeats.index(Verdict.REPRODUCED)
        failure = check.judgement.failure
        if failure and failure.noticed_by:
            kind = failure.noticed_by
            self._own_notes.append(
                f"the bug raises nothing, so only `reproof run` checks the `{kind}` in the header of the file"
            )
            return self._text_that_runs_to_its_end(seed)
        return self._text_that_fails(check, seed)

    def _text_that_runs_to_its_end(self, seed: int) -> str:
        written = self.write(seed)
        if growth_limit(self._experiment.bug.signatures):  # nothing would stop the leak
            return written.repro.source
        exit_code, log = self._run_without_reproof(written)
        if exit_code != 0:
            raise Untestable(
                f"without Reproof the file does not run to its end; its output is in {log}", Obstacle.NOT_STANDALONE
            )
        return written.repro.source

    def _text_that_fails(self, check: RunResult, seed: int) -> str:
        raised = check.judgement.raised
        hung = check.judgement.failure is not None and check.judgement.failure.hung
        pattern = raised and pattern_for(raised, self._contents.secrets)
        bug = confirming(self._experiment.bug, [check]) or self._experiment.bug
        shown = None
        for _ in range(bug.repeats + 1):
            written = self.write(seed, shown)
            exit_code, log = self._run_without_reproof(written, timeout=check.seconds if hung else None)
            output = log.read_text("utf-8", "replace")
            has_the_message = bool(pattern and re.search(pattern, output))
            if hung and exit_code is None:
                return written.repro.source
            if not hung and exit_code and (has_the_message or _is_borne_out(raised, output)):
                return written.repro.source
            if exit_code == 0 and has_the_message:  # as after an exception in a thread
                shown = pattern
        raise Untestable(
            f"without Reproof the file does not fail with the bug; its output is in {log}", Obstacle.NOT_STANDALONE
        )

    def _run_without_reproof(self, written: Experiment, timeout: float | None = None) -> tuple[int | None, Path]:
        """The exit code, or None at the time limit, and the file that has the output."""
        launch = launch_for(self._environment, written, self._context, Mode(timeout=timeout))
        log = Log(self._context.cache.folder("logs"), self.path.stem)
        return run_unwatched(launch, self.path, log), log.path

    def _before_step(self) -> BeforeStep | None:
        saving = saving_before(self._experiment, self._context)
        if saving is None:
            return None
        saver = saving.saver
        if any(Secrets.of(saver).spots_in(argument) for argument in saver.arguments):
            raise UsageError(f"{saver.repro.path}: args: has a secret, which cannot be exported; use a variable")
        name = self._user_files.name_of(saver.repro.path.with_suffix(".py"))
        if name == self._user_files.script_name:
            name = f"before_{saver.repro.name}.py"
        return BeforeStep.of(saving, name, self._environment.python)

    def _header(self) -> str:
        requirements = list(dict.fromkeys(self._experiment.spec.requirements))
        if not self._experiment.repro.outline.is_script and "pytest" not in requirements:
            requirements.append("pytest")
        own_keys = self._before.header_keys if self._before else None
        uv_table = self._uv_table(requirements)
        return self._output.header(self._environment, requirements, self.path.parent, uv_table, own_keys)

    def _uv_table(self, requirements: list[str]) -> dict[str, Any]:
        spec = self._experiment.spec
        versions = {name: public(version) for name, version in self._environment.packages.items()}
        if versions != self._environment.packages:  # others get the index's own build, which needs more than a +cpu one
            versions = dict(spec.pins.versions) | versions
        indirect = sorted(versions.keys() - set(map(name_of, requirements)))
        without_dependencies = [name for name in spec.no_deps if name in versions]
        return {
            "constraint-dependencies": [f"{name}=={versions[name]}" for name in indirect],
            "dependency-metadata": [{"name": name, "version": versions[name]} for name in without_dependencies],
        }


def variables_of_repeat(chosen: Mapping[str, str], seed: int) -> dict[str, str]:
    """Those that Reproof gave the repeat with that seed. `chosen` are the header's and those of --pass-env."""
    threads = dict.fromkeys(THREAD_COUNTS[:3], chosen.get("OMP_NUM_THREADS", "1"))
    hash_seed = (int(chosen.get("PYTHONHASHSEED", 0)) + seed) % 2**32
    return {"TZ": "UTC", **threads, **chosen, "PYTHONHASHSEED": str(hash_seed), "REPROOF_SEED": str(seed)}


def pattern_for(raised: Raised, secrets: Secrets) -> str:
    """A regex for its message, or else the name of its class."""
    signature = Signature(match=describing(raised, "").get("match"))
    pattern = hide_in_signature(signature, secrets).match
    return pattern if pattern and re.search(r"\w\w", pattern) else raised.name


def _is_borne_out(raised: Raised | None, output: str) -> bool:
    """A crash and an exit print no class."""
    return raised is None or raised.name == "SystemExit" or raised.name in output
