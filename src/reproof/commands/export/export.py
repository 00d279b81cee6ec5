"""One pinned file that shows the bug under `uv run`, with no Reproof."""

import ast
import importlib.util
import itertools
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reproof.commands.export.inlining import KIT, Bundle, bundle, imports_of
from reproof.commands.shrink.code import Code
from reproof.environments.cache.store import write_atomically
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.commands.export import prelude
from reproof.repro.environment import Environment, EnvironmentSpec
from reproof.verdict.learning import signature_for
from reproof.repro.overrides import Overrides
from reproof.progress import Progress, quiet
from reproof.repro.values import Repro
from reproof.repro.requirements import name_of, public, url_of
from reproof.execution.result import RunResult
from reproof.verdict.judge import Verdict
from reproof.repro.header_writer import render_header
from reproof.repro.experiment import plan
from reproof.execution.running import environment_for, run_in, untestable
from reproof.commands.output_file import body_of, check_destination, header_for
from reproof.repro.targets import Target, load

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
    """Write the file only after it has been seen to fail with the bug."""
    repro, overrides, context = load(target), overrides or Overrides(), Context.default(progress)
    path, spec = check_destination(repro, output, force), plan(repro, overrides)[0]
    _refuse_what_cannot_travel(repro, overrides, spec)
    bundled = _bundle(repro)
    try:
        with environment_for(repro, overrides, context, None) as environment:

            def render(chosen: Overrides, seed: int | None = None) -> str:
                return _text(repro, chosen, environment, bundled, seed)

            check = _check(render(overrides), repro, overrides, environment, context)
            offered = (
                signature_for(check.judgement.failure) if check.judgement.failure and check.bug_test_failed else None
            )
            if offered and not check.signatures and "No module named" not in str(check.judgement.failure):
                overrides = replace(overrides, signature=offered)
                check = _check(render(overrides), repro, overrides, environment, context)
    except Untestable as reason:
        return Export(untestable(repro, overrides, reason))
    if check.verdict != Verdict.REPRODUCED:
        return Export(check)
    write_atomically(
        path, render(overrides, check.repeats.index(Verdict.REPRODUCED) if len(check.repeats) > 1 else None)
    )
    return Export(check, path, tuple(bundled.files))


def _refuse_what_cannot_travel(repro: Repro, overrides: Overrides, spec: EnvironmentSpec) -> None:
    if overrides.interpreter or overrides.checkout or overrides.patch:
        raise UsageError("export: the file must run on other machines; leave out --interpreter, --checkout and --patch")
    for requirement in filter(url_of, spec.requirements):
        raise UsageError(f"export: {name_of(requirement)} is a file or a URL, which others cannot get; pin a release")
    if repro.setup(overrides.env).preload:
        others = [f"; use --env {env}" for env, setup in repro.setups.items() if not setup.preload]
        raise UsageError(f"{repro.path}: preload: `uv run` cannot preload a library{''.join(others[:1])}")


def _bundle(repro: Repro) -> Bundle:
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
        bundled = bundle(body_of(repro), [] if repro.outline.is_script else conftests, read)
    except (SyntaxError, UnicodeError) as error:
        raise UsageError(f"{repro.path}: it or a file that it imports cannot be parsed: {error}; mend it") from None
    names = imports_of(bundled)
    if any(name.startswith(KIT) for name in names):
        raise UsageError(f"{repro.path}: uses the fuzz kit outside campaign(); write the calls out as a plain script")
    if any(name.startswith("reproof.") for name in names):
        bundled = replace(bundled, files=bundled.files | {"reproof/guest.py": prelude.GUEST})
    if any(isinstance(node, ast.arg) and node.arg == "checkout" for node in ast.walk(Code(bundled.text).tree)):
        files = bundled.files | {"no_checkout.py": prelude.CHECKOUT_FIXTURE}
        bundled = replace(bundled, files=files, plugins=(*bundled.plugins, "no_checkout"))
    return bundled


def _text(repro: Repro, overrides: Overrides, environment: Environment, bundled: Bundle, seed: int | None) -> str:
    """`seed` is that of a repeat which showed a flaky bug."""
    variables = dict(repro.setup(overrides.env).variables)
    if variables or seed is not None:
        hash_seed = (int(variables.get("PYTHONHASHSEED", 0)) + (seed or 0)) % 2**32
        variables |= {"PYTHONHASHSEED": str(hash_seed), "REPROOF_SEED": str(seed or 0)}
    code = Code(bundled.text)
    first = list(itertools.takewhile(lambda node: _MUST_BE_FIRST.match(code.of(node)), code.tree.body))
    cut = code.text.index("\n", code.end(first[-1])) + 1 if first else 0
    prelude = prelude.prelude(variables, bool(bundled.files), bundled.plugins, repro.outline.is_script)
    parts = [
        code.text[:cut] + "\n" * bool(cut),
        prelude,
        code.text[cut:].lstrip("\n"),
        prelude.appendix(bundled.files),
    ]
    return render_header(_header(repro, overrides, environment)) + "".join(parts)


def _header(repro: Repro, overrides: Overrides, environment: Environment) -> dict[str, Any]:
    spec = environment.spec or EnvironmentSpec()
    wanted = spec.requirements + ("pytest",) * (not repro.outline.is_script)
    table = header_for(repro, overrides, environment, dict.fromkeys(wanted), repro.path)
    versions = {name: public(version) for name, version in environment.packages.items()}
    if versions != environment.packages:  # others get the index's own build, which needs more than a +cpu one
        versions = dict(spec.pins) | versions
    named = set(map(name_of, wanted))
    own = {
        "constraint-dependencies": [f"{name}=={versions[name]}" for name in sorted(versions.keys() - named)],
        "dependency-metadata": [{"name": name, "version": versions[name]} for name in spec.no_deps if name in versions],
    }
    table["tool"] = {"uv": {key: value for key, value in own.items() if value} or None} | table["tool"]
    return table


def _check(text: str, repro: Repro, overrides: Overrides, environment: Environment, context: Context) -> RunResult:
    with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
        path = Path(folder).resolve() / repro.path.name
        path.write_text(text, encoding="utf-8")
        result = run_in(environment, load(path), replace(overrides, env=None), context)
    return replace(result, repro=repro, overrides=overrides)
