"""Runs a test under plain pytest, confined, as if it were already at its place in the user's project."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.commands.export.as_test.demands import Demand
from reproof.environments.context import Context
from reproof.errors import Untestable
from reproof.execution.confinement.access import nearest_folder
from reproof.execution.launch import launch_for
from reproof.execution.log import Log
from reproof.execution.observing import run_unwatched
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment

_TESTS_FAILED = 1
_NO_PYTEST = 77
# The project's tree is kept off the path, where it could take the place of the release that is to fail.
_DRIVER = f"""\
import importlib.util, os, subprocess, sys

folder = sys.path.pop(0)
if not importlib.util.find_spec("pytest"):
    sys.exit({_NO_PYTEST})
start = "import sys; del sys.path[0]; import pytest; sys.exit(pytest.main())"
options = ["-c", os.devnull, "--rootdir", folder, "--noconftest", "--import-mode=importlib", "-p", "no:cacheprovider"]
command = [sys.executable, "-c", start, os.path.join(folder, {{name!r}}), *options, "--tb=native", "-rfE"]
sys.exit(subprocess.call(command, env=dict(os.environ, PYTHONHASHSEED="{{seed}}")))
"""


@dataclass(frozen=True)
class PytestRun:
    exit_code: int | None
    output: str
    log: Path

    @property
    def has_passed(self) -> bool:
        return self.exit_code == 0 and re.search(r"\b\d+ passed", self.output[-500:]) is not None

    def fails_as(self, demand: Demand, controls: tuple[str, ...]) -> bool:
        """Whether it fails for the bug's sake, and for nothing else."""
        of_controls = [rf"(?m)^FAILED \S+::{re.escape(control)}(?!\w)" for control in controls]
        unwanted = [r"(?m)^ERROR \S+\.py", *of_controls, *demand.counter_evidence]
        if self.exit_code != _TESTS_FAILED or any(re.search(pattern, self.output) for pattern in unwanted):
            return False
        return all(re.search(pattern, self.output) for pattern in demand.evidence)


def run_test(
    text: str, path: Path, experiment: Experiment, environment: Environment, context: Context, seed: int = 1
) -> PytestRun:
    """It gets none of the repro's variables, and none of --pass-env."""
    bare = replace(
        experiment,
        setup=replace(experiment.setup, variables=()),
        overrides=replace(experiment.overrides, pass_env=(), allow_write=()),
    )
    launch = launch_for(environment, bare, context)
    path = path.parent.resolve() / path.name
    driver = path.with_name("run-the-exported-test.py")
    edits = {path: text, driver: _DRIVER.format(name=path.name, seed=seed)}
    access = replace(launch.access, edits=edits, private=(*launch.access.private, nearest_folder(path.parent)))
    log = Log(context.cache.folder("logs"), path.stem)
    exit_code = run_unwatched(replace(launch, access=access), driver, log)
    if exit_code == _NO_PYTEST:
        raise Untestable("that environment has no pytest to try the test with; install it there", Obstacle.MISSING_TOOL)
    return PytestRun(exit_code, log.path.read_text("utf-8", "replace"), log.path)
