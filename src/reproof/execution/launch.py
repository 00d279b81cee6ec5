"""From an experiment and its environment to what a process is started with, and what it is held against."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reproof.environments.context import Context
from reproof.environments.install import preload
from reproof.environments.python.platforms import Platform, platform_named
from reproof.execution.files import Access
from reproof.execution.hubs import copy_named_models, hub_variables, models_folder
from reproof.execution.jobs import PytestSession, job_for
from reproof.execution.log import Log
from reproof.execution.variables import variables_for
from reproof.guest.kinds.signature import growth_limit, hang_limit
from reproof.protocol.job import Extras, Job
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.targets import NOTEBOOK

if TYPE_CHECKING:
    from reproof.execution.forks import Forks

DEFAULT_TIMEOUT = 900.0  # seconds, on top of the signature's `hang`


@dataclass(frozen=True, kw_only=True)
class Mode:
    """How a command wants an experiment run. By default: as `python bug.py` would be."""

    extras: Extras = Extras()
    pytest: PytestSession | None = None
    confined: bool = False  # it can write nowhere but in its scratch space
    compiles: bool = False  # confined or not, it may leave bytecode in the environment
    edited: bool = False  # the repro's `source` runs in the place of its file
    keep: Path | None = None  # gets the files that it writes
    forks: "Forks | None" = None  # to run in, in place of new processes
    timeout: float | None = None
    log: Log | None = None

    @property
    def debug(self) -> bool:
        """The run gets our terminal, stops in pdb, and has no time limit."""
        return self.extras.debugger


@dataclass(frozen=True)
class Limits:
    timeout: float
    memory: float | None = None  # gigabytes; None for half of the machine's
    hang: float | None = None
    growth: float | None = None  # megabytes, at which a signature has matched


@dataclass(frozen=True, kw_only=True)
class Launch:
    python: Path
    variables: Mapping[str, str]
    limits: Limits
    access: Access
    platform: Platform
    context: Context
    job: Job  # with our own paths, and without what differs from process to process
    checkout: Path | None = None  # an application's tree
    forks: "Forks | None" = None
    debug: bool = False


def launch_for(environment: Environment, experiment: Experiment, context: Context, mode: Mode = Mode()) -> Launch:
    repro, overrides, bug = experiment.repro, experiment.overrides, experiment.bug
    passed = {name: os.environ[name] for name in overrides.pass_env if name in os.environ}
    libraries = preload.libraries(repro, experiment.setup, experiment.platform, context)
    hang = hang_limit(bug.signatures)
    growth = growth_limit(bug.signatures)
    trees = [tree for tree in (environment.tree, environment.checkout) if tree]
    chosen = dict(experiment.setup.variables) | passed
    models = models_folder(context.cache)
    text = " ".join([repro.source, *experiment.arguments, *(f"{name}=" for name in chosen)])
    hubs = hub_variables(models, environment.packages, text)
    shared = [environment.root.resolve()] * (mode.compiles or not mode.confined)
    shared += [models] * (mode.compiles or not mode.edited)
    if environment.packages:
        copy_named_models(models, text, context)
    timeout = math.inf if mode.debug else mode.timeout or experiment.timeout or DEFAULT_TIMEOUT + (hang or 0)
    job = job_for(environment, experiment, mode.extras, mode.pytest)
    application = Path(job.code.application) if job.code.application else None
    return Launch(
        python=environment.executable,
        variables=variables_for(environment, hubs | chosen, libraries, overrides.device),
        limits=Limits(timeout, experiment.memory, hang, growth),
        access=Access(
            experiment.folder,
            private=(experiment.folder, repro.path.parent, Path(job.target.root), *trees),
            shared=tuple(shared),
            confined=mode.confined,
            edits={repro.path: repro.source} if mode.edited or repro.path.suffix.lower() == NOTEBOOK else {},
        ),
        platform=platform_named(experiment.platform),
        context=context,
        job=job._replace(untracked=tuple(map(str, [*trees, models]))),  # the environment's identity covers the trees
        checkout=application,
        forks=mode.forks,
        debug=mode.debug,
    )
