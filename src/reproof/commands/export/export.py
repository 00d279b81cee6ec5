"""One pinned file that shows the bug under `uv run`, with no Reproof."""

import ast
import importlib.util
import itertools
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reproof.commands.export import prelude
from reproof.commands.export.inlining import KIT, Inlined, imports_of, inline
from reproof.commands.output_file import body_of, check_destination, header_for
from reproof.commands.shrink.code import Code
from reproof.environments.cache.store import write_atomically
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.files import run_folder
from reproof.execution.launch import Mode, launch_for
from reproof.execution.log import Log
from reproof.execution.observing import run_unwatched
from reproof.execution.result import RunResult
from reproof.execution.running import environment_for, run_in, untestable
from reproof.execution.variables import THREAD_COUNTS
from reproof.guest.kinds.exception import describing
from reproof.guest.kinds.signature import growth_limit
from reproof.progress import Progress, quiet
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.header_writer import render_header
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of, public, url_of
from reproof.repro.targets import Target, load
from reproof.repro.values import Repro
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import confirming, establish

_MUST_BE_FIRST = re.compile(r"""[rRuU]?["']|from __future__""")


@dataclass(frozen=True)
class Export:
    check: RunResult  # of the exported text, alone in a folder
    path: Path | None = None  # None unless that reproduced the bug
    files: tuple[str, ...] = ()  # that it holds


def export(
    target: Target,
    output: Path | str,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    *,
    force: bool = False,
) -> Export:
    """Write the file only after it has been seen to fail with the bug, under Reproof and without."""
    experiment, context = resolve(target, overrides), Context.default(progress)
    path = check_destination(experiment.repro, output, force)
    _refuse_what_cannot_travel(experiment)
    inlined = _inline(experiment.repro)
    try:
        with environment_for(experiment, context) as environment, run_folder() as folder:
            if not experiment.bug.signatures:  # from the original, where all its files are
                bug, seen = establish(
                    lambda b: run_in(environment, replace(experiment, bug=b), context), experiment.bug
                )
                if seen.verdict != Verdict.REPRODUCED:
                    return Export(seen)
                experiment = replace(experiment, bug=replace(bug, evidence=None))
            draft = _Draft(experiment, environment, inlined, folder / f"{experiment.repro.path.stem}.py", context)
            check = replace(run_in(environment, draft.written(), context), repro=experiment.repro)
            if check.verdict != Verdict.REPRODUCED:
                return Export(check)
            if kind := check.judgement.failure and check.judgement.failure.noticed_by:
                write_atomically(path, draft.running_by_itself(check))
                note = f"the bug raises nothing, so only `reproof run` checks the `{kind}` in the header of the file"
                return Export(replace(check, notes=(*check.notes, note)), path, tuple(inlined.files))
            write_atomically(path, draft.failing_by_itself(check))
    except Untestable as reason:
        return Export(untestable(experiment, reason))
    return Export(check, path, tuple(inlined.files))


@dataclass(frozen=True)
class _Draft:
    experiment: Experiment
    environment: Environment
    inlined: Inlined
    path: Path  # alone in a folder
    context: Context

    def written(self, seed: int = 0, shown: str | None = None) -> Experiment:
        """`seed` is that of a repeat which showed the bug."""
        variables = dict(self.experiment.setup.variables)
        fixed = {"TZ": "UTC"} | dict.fromkeys(THREAD_COUNTS[:3], variables.get("OMP_NUM_THREADS", "1"))
        seeds = {
            "PYTHONHASHSEED": str((int(variables.get("PYTHONHASHSEED", 0)) + seed) % 2**32),
            "REPROOF_SEED": str(seed),
        }
        restart = prelude.restart(fixed | variables | seeds, self.experiment.arguments, shown)
        code, files = Code(self.inlined.text), self.inlined.files
        first = list(itertools.takewhile(lambda node: _MUST_BE_FIRST.match(code.of(node)), code.tree.body))
        cut = code.text.index("\n", code.end(first[-1])) + 1 if first else 0
        parts = [
            render_header(_header(self.experiment, self.environment)),
            code.text[:cut] + "\n" * bool(cut),
            prelude.prelude(restart, bool(files), self.inlined.plugins, self.experiment.repro.outline.is_script),
            code.text[cut:].lstrip("\n"),
            prelude.appendix(files),
        ]
        self.path.write_text("".join(parts), encoding="utf-8")
        return replace(self.experiment, repro=load(self.path), folder=self.path.parent)

    def running_by_itself(self, check: RunResult) -> str:
        """The text, for a bug that raises nothing. A leak that had to be stopped is not let loose."""
        written = self.written(check.repeats.index(Verdict.REPRODUCED))
        if not growth_limit(check.signatures):
            launch = launch_for(self.environment, written, self.context)
            if run_unwatched(launch, self.path, log := Log(self.context.cache.folder("logs"), self.path.stem)) != 0:
                raise Untestable(f"without Reproof the file does not run to its end; its output is in {log.path}")
        return written.repro.source

    def failing_by_itself(self, check: RunResult) -> str:
        """The text, once plain Python has run it and shown the same failure with an exit code other than 0."""
        raised, hung = check.judgement.raised, bool(check.judgement.failure and check.judgement.failure.hung)
        pattern = raised and (describing(raised, "").get("match") or raised.name)
        bug, shown = confirming(self.experiment.bug, [check]) or self.experiment.bug, None
        self.context.progress("running the file without Reproof")
        for _ in range(bug.repeats + 1):
            written = self.written(check.repeats.index(Verdict.REPRODUCED), shown)
            launch = launch_for(self.environment, written, self.context, Mode(timeout=check.seconds if hung else None))
            code = run_unwatched(launch, self.path, log := Log(self.context.cache.folder("logs"), self.path.stem))
            said = log.path.read_text("utf-8", "replace")
            is_shown = (
                not raised or raised.name in said or raised.name == "SystemExit" or re.search(pattern or "", said)
            )
            if code is None if hung else code and is_shown:
                return written.repro.source
            shown = pattern if code == 0 and pattern and re.search(pattern, said) else shown
        raise Untestable(f"without Reproof the file does not fail with the bug; its output is in {log.path}")


def _refuse_what_cannot_travel(experiment: Experiment) -> None:
    repro, overrides = experiment.repro, experiment.overrides
    if overrides.interpreter or overrides.checkout or overrides.patch:
        raise UsageError("export: the file must run on other machines; leave out --interpreter, --checkout and --patch")
    for requirement in filter(url_of, experiment.spec.requirements):
        raise UsageError(f"export: {name_of(requirement)} is a file or a URL, which others cannot get; pin a release")
    if experiment.setup.preload:
        others = [f"; use --env {env}" for env, setup in repro.setups.items() if not setup.preload]
        raise UsageError(f"{repro.path}: preload: `uv run` cannot preload a library{''.join(others[:1])}")


def _inline(repro: Repro) -> Inlined:
    folders = list(dict.fromkeys([repro.path.parent, repro.root]))

    def text_of(file: Path) -> str:
        return importlib.util.decode_source(file.read_bytes())

    def read(path: str) -> str | None:
        """An installed package hides a folder of its name, as the pinned one hides its source tree."""
        files = (folder / path for folder in folders)
        hidden = name_of(path.partition("/")[0].removesuffix(".py")) in pinned
        return None if hidden else next((text_of(file) for file in files if file.is_file()), None)

    pinned = {"reproof", *(name_of(each) for setup in repro.setups.values() for each in setup.dependencies)}
    conftests = [text_of(file) for folder in folders[::-1] if (file := folder / "conftest.py").is_file()]
    try:
        inlined = inline(body_of(repro), [] if repro.outline.is_script else conftests, read)
    except (SyntaxError, UnicodeError) as error:
        raise UsageError(f"{repro.path}: it or a file that it imports cannot be parsed: {error}; mend it") from None
    names = imports_of(inlined)
    if any(name.startswith(KIT) for name in names):
        raise UsageError(f"{repro.path}: uses the fuzz kit outside campaign(); write the calls out as a plain script")
    if any(name.startswith("reproof.") for name in names):
        inlined = replace(inlined, files=inlined.files | {"reproof/guest.py": prelude.GUEST})
    if any(isinstance(node, ast.arg) and node.arg == "checkout" for node in ast.walk(Code(inlined.text).tree)):
        files = inlined.files | {"no_checkout.py": prelude.CHECKOUT_FIXTURE}
        inlined = replace(inlined, files=files, plugins=(*inlined.plugins, "no_checkout"))
    return inlined


def _header(experiment: Experiment, environment: Environment) -> dict[str, Any]:
    spec = experiment.spec
    wanted = spec.requirements + ("pytest",) * (not experiment.repro.outline.is_script)
    table = header_for(experiment, environment, dict.fromkeys(wanted), experiment.repro.path)
    versions = {name: public(version) for name, version in environment.packages.items()}
    if versions != environment.packages:  # others get the index's own build, which needs more than a +cpu one
        versions = dict(spec.pins) | versions
    named = set(map(name_of, wanted))
    own = {
        "constraint-dependencies": [f"{name}=={versions[name]}" for name in sorted(versions.keys() - named)],
        "dependency-metadata": [{"name": name, "version": versions[name]} for name in spec.no_deps if name in versions],
    }
    table["tool"] = table["tool"] | {"uv": {key: value for key, value in own.items() if value} or None}
    return table
