"""The exported file before it is handed over: alone in a folder, where it is tried with and without Reproof."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproof.commands.export import prelude
from reproof.commands.export.before_step import BeforeStep
from reproof.commands.export.local_modules import LocalModules
from reproof.commands.export.user_files import UserFiles
from reproof.commands.output_file import OutputFile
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

        self._secrets = Secrets.of(experiment)
        self._secrets.collect_from(*modules.users_own().values())
        self._output = OutputFile(user_files.relocated_experiment(), experiment.bug, self._secrets)
        self._script = self._output.clean_script(user_files.relocated_source(modules.inlined.script))
        sources = dict(modules.inlined.files)
        for name, text in modules.users_own().items():
            sources[name] = self._output.clean_module(user_files.relocated_source(text))
        self._before = self._before_step()
        if self._before:
            sources[self._before.script] = self._output.clean_module(user_files.relocated_source(modules.before_script))
        self._files = {name: (text.rstrip("\n") + "\n").encode() for name, text in sources.items()}
        self._data_files = [path for path in user_files.embedded if path not in modules.paths.values()]
        for path in self._data_files:
            self._files[user_files.name_of(path)] = self._clean_data(path)

    @property
    def file_names(self) -> tuple[str, ...]:
        return tuple(self._files)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._output.notes, *self._own_notes)

    def lacking(self, read_by_the_original: Iterable[Path]) -> set[Path]:
        """Of the files that the original read or named, those that the draft does not hold."""
        held = {self._experiment.repro.path, *self._modules.paths.values(), *self._user_files.embedded}
        wanted = {*read_by_the_original, *self._user_files.named, *self._modules.ignored}
        return {path for path in wanted if path not in held and not self._user_files.is_embedded_folder(path)}

    def write(self, seed: int = 0, shown: str | None = None) -> Experiment:
        """`seed` is that of a repeat which showed the bug. `shown` is for `prelude.restart`."""
        opening = prelude.Prelude(
            restart=prelude.restart(self._variables(seed), self._output.arguments, shown),
            secrets=self._output.supplying_code(),
            runs_pytest=not self._experiment.repro.outline.is_script,
            has_files=bool(self._files),
            plugins=self._modules.inlined.plugins,
            script_among_data=self._user_files.script_name if self._data_files or self._before else None,
            before=self._before,
        )
        body = SourceText(self._script).with_first_statements(opening.text())
        text = self._header() + body + prelude.appendix(self._files)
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
        pattern = raised and self._pattern_for(raised)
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

    def _pattern_for(self, raised: Raised) -> str:
        signature = Signature(match=describing(raised, "").get("match"))
        pattern = hide_in_signature(signature, self._secrets).match
        return pattern if pattern and re.search(r"\w\w", pattern) else raised.name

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

    def _clean_data(self, path: Path) -> bytes:
        content = path.read_bytes()
        try:
            text = content.decode()
        except UnicodeDecodeError:
            values = [value.encode(errors="replace") for value in self._secrets.values.values()]
            if any(len(value) > 5 and value in content for value in values):
                raise UsageError(f"--embed: {path} holds a secret, and is not text; make one without it") from None
            return content
        hidden = self._secrets.hide(text)
        if hidden != text:
            self._own_notes.append(f"in {path.name}, a placeholder stands for each secret")
        return hidden.encode()

    def _variables(self, seed: int) -> dict[str, str]:
        """Those that Reproof gave the repeat with that seed."""
        variables = self._output.variables
        threads = dict.fromkeys(THREAD_COUNTS[:3], variables.get("OMP_NUM_THREADS", "1"))
        hash_seed = (int(variables.get("PYTHONHASHSEED", 0)) + seed) % 2**32
        return {"TZ": "UTC"} | threads | variables | {"PYTHONHASHSEED": str(hash_seed), "REPROOF_SEED": str(seed)}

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


def _is_borne_out(raised: Raised | None, output: str) -> bool:
    """A crash and an exit print no class."""
    return raised is None or raised.name == "SystemExit" or raised.name in output
