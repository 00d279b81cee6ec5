"""The script that runs before a repro, in an environment of its own, and saves files for it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reproof.errors import UsageError
from reproof.repro import requirements
from reproof.repro.overrides import Overrides
from reproof.repro.targets import LARGEST, NOTEBOOK
from reproof.repro.typed_requirements import read_requirements
from reproof.repro.values import Repro, Setup

ITSELF = "__file__"  # in a header: one file holds both steps, as an export does
STEP_VARIABLE = "REPROOF_BEFORE"  # tells such a file which step it is to run
RUNNING = "running"
DONE = "done"


@dataclass(frozen=True)
class Before:
    script: Path
    requirements: tuple[str, ...]  # the header's before-with, and then those of --before-with
    is_typed: bool  # the user named the script. A header that names one may be a stranger's


def before_of(repro: Repro, setup: Setup, overrides: Overrides, folder: Path) -> Before | None:
    """A flag's path starts in the working `folder`, and a header's beside the repro."""
    if overrides.before:
        script = folder / Path(overrides.before).expanduser()
    elif setup.before == ITSELF:
        script = repro.path
    elif setup.before:
        script = repro.path.parent / setup.before
    elif overrides.before_with or setup.before_with:
        raise UsageError(
            "--before-with: is for a script that runs first; add --before SCRIPT, or `before` in the header"
        )
    else:
        return None
    typed = read_requirements(overrides.before_with, "--before-with")
    wanted = requirements.replace(setup.before_with, typed)
    return Before(script.parent.resolve() / script.name, wanted, is_typed=bool(overrides.before))


def texts_run_before(repro: Repro, overrides: Overrides) -> Iterator[str]:
    """Of each script that a flag or one of the header's environments names. An error may quote a secret in it."""
    paths = []
    if not (repro.isolated or overrides.isolated):  # a stranger's header could name any file
        paths += [repro.path.parent / setup.before for setup in repro.setups.values() if setup.before]
    if overrides.before:
        paths.append(Path(overrides.before).expanduser())
    for path in dict.fromkeys(paths):
        with contextlib.suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size <= LARGEST:
                yield path.read_text("utf-8", "replace")


def check_script(before: Before, repro: Repro, is_isolated: bool) -> None:
    is_beside_the_repro = before.script.parent == repro.path.parent and not before.script.is_symlink()
    if is_isolated and not (before.is_typed or is_beside_the_repro or before.script == repro.path):
        raise UsageError(
            f"{repro.path}: before: an isolated repro may name only a file beside it; give it with --before"
        )
    where = "--before" if before.is_typed else f"{repro.path}: before"
    if not before.script.is_file():
        raise UsageError(f"{where}: there is no file {before.script}; give the path of the script that saves")
    if before.script.suffix.lower() not in (".py", NOTEBOOK):
        raise UsageError(f"{where}: {before.script.name} is no .py or .ipynb file; give the script that saves")
