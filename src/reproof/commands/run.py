"""Is this the reported bug?"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.execution.launch import Mode
from reproof.execution.log import Log
from reproof.execution.result import RunResult
from reproof.progress import Progress, quiet
from reproof.protocol.job import Extras
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target
from reproof.repro.values import HOST
from reproof.search.failing_side import run_and_compare


def run(
    target: Target,
    overrides: Overrides | None = None,
    *,
    progress: Progress = quiet,
    keep_files: Path | str | None = None,
    output: Callable[[bytes], None] | None = None,
    pdb: bool = False,
) -> RunResult:
    """Run a repro in its environment, and judge it. Raises `ReproofError` only for errors of the run itself.

    `keep_files` is a new or empty folder, which gets the files that the run writes. `output` gets what the run
    prints, as it comes. With `pdb`, the run has our standard input and error, and stops at a failure or a breakpoint.
    """
    keep = Path(keep_files).expanduser().absolute() if keep_files else None
    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise UsageError(f"--keep-files: {keep_files} is not empty, and nothing is overwritten; name a new folder")
    if pdb and HOST == "windows":
        raise UsageError("--pdb: needs Linux or macOS; use `reproof shell TARGET -- python -m pdb FILE`")
    experiment = resolve(target, overrides)
    context = Context.default(progress)
    log = Log(context.cache.folder("logs"), experiment.repro.name, output) if output else None
    mode = Mode(keep=keep, log=log, extras=Extras(debugger=pdb))
    result = run_and_compare(_with_own_files_patched(experiment), context, mode)
    return replace(result, overrides=experiment.overrides)


def _with_own_files_patched(experiment: Experiment) -> Experiment:
    """It stays as it is where there is no patch, or the patch is for a package."""
    patch = experiment.own_code.patch
    if not patch or not experiment.repro.seen_in or experiment.own_code.checkout:
        return experiment
    from reproof.commands.own_files import with_the_patch  # most runs do without git and patches

    return with_the_patch(experiment, patch) or experiment
