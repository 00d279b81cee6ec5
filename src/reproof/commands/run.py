"""Is this the reported bug?"""

from pathlib import Path

from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import run_experiment
from reproof.progress import Progress, quiet
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target


def run(
    target: Target,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    *,
    keep_files: Path | str | None = None,
) -> RunResult:
    """Run a repro in its environment, and judge it. Raises `ReproofError` only for errors of the run itself.

    `keep_files` is a new or empty folder, which gets the files that the run writes.
    """
    keep = Path(keep_files).expanduser().absolute() if keep_files else None
    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise UsageError(f"--keep-files: {keep_files} is not empty, and nothing is overwritten; name a new folder")
    return run_experiment(resolve(target, overrides), Context.default(progress), Mode(keep=keep))
