"""From an experiment and its environment to what a process is started with, and what it is held against."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from reproof.environments.context import Context
from reproof.environments.install import preload
from reproof.environments.python.platforms import Platform, platform_named
from reproof.errors import UsageError
from reproof.execution import variables
from reproof.execution.confinement.access import Access, Lessons, outermost
from reproof.execution.confinement.bytecode import Bytecode
from reproof.execution.confinement.isolation import check_isolation, isolation_for
from reproof.execution.forking import Forks
from reproof.execution.jobs import PytestSession, job_for
from reproof.execution.log import Log
from reproof.execution.models.settings import hub_folders, hub_settings, users_hub_cache
from reproof.execution.models.stores import ModelStores
from reproof.guest.kinds.signature import growth_limit, hang_limit
from reproof.protocol.job import Extras, Job
from reproof.repro.before import DONE, STEP_VARIABLE
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.targets import NOTEBOOK
from reproof.repro.values import HOST

if TYPE_CHECKING:
    from reproof.execution.saving import Saving

DEFAULT_TIMEOUT = 900.0  # seconds, on top of the signature's `hang`


@dataclass(frozen=True, kw_only=True)
class Mode:
    """How a command wants an experiment run. By default: as `python bug.py` would be."""

    extras: Extras = Extras()
    pytest: PytestSession | None = None
    edited: bool = False  # the repro's `source` runs in the place of its file
    keep: Path | None = None  # gets the files that it writes
    forks: Forks | None = None  # to run in, in place of new processes
    timeout: float | None = None
    log: Log | None = None
    next_step: Callable[[Experiment, Context], object] | None = None  # after a pass. It may start on a spare core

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
    bytecode: Bytecode
    models: ModelStores | None = None  # an isolated run gets none
    model_variables: tuple[str, ...] = ()  # their values are relative to a run's mirror of the models
    checkout: Path | None = None  # an application's tree
    forks: Forks | None = None
    debug: bool = False
    saving: "Saving | None" = None  # the run of --before, whose files this one gets
    lessons: Lessons = field(default_factory=Lessons, compare=False)  # shared by the repeats


def launch_for(environment: Environment, experiment: Experiment, context: Context, mode: Mode = Mode()) -> Launch:
    check_isolation(experiment)
    overrides = experiment.overrides
    platform = platform_named(experiment.platform)
    job = job_for(environment, experiment, mode.extras, mode.pytest)
    if experiment.repro.test:
        from reproof.execution.suites import with_suite

        job = with_suite(job, environment, experiment, experiment.repro.test, context)
    bytecode = Bytecode.of(environment, not overrides.interpreter, platform, context)
    passed = {name: os.environ[name] for name in overrides.pass_env if name in os.environ}
    chosen = dict(experiment.setup.variables) | passed
    saving = saving_before(experiment, context)
    if saving:
        chosen[STEP_VARIABLE] = DONE
    repro_text = " ".join([experiment.repro.source, *experiment.arguments, *(f"{name}=" for name in chosen)])

    models = None
    model_folders = {}
    if experiment.isolated:
        inherited = variables.for_a_stranger()
    else:
        models = ModelStores.of(context.cache, experiment.repro.path, mode.edited)
        model_folders = hub_folders(environment.packages, repro_text)
        inherited = variables.from_the_user() | hub_settings() | model_folders
        if environment.packages:
            models.copy_named_models(users_hub_cache(), repro_text, context.progress)
    libraries = preload.libraries(experiment.repro, experiment.setup, experiment.platform, context)
    # The environment's identity covers its trees, so their files need no tracking.
    untracked = [*_trees_of(environment), context.cache.folder("models").resolve()]
    access = _access_for(experiment, mode, job, bytecode)
    return Launch(
        python=environment.executable,
        variables=variables.variables_for(environment, inherited, chosen, libraries, overrides.device),
        limits=_limits_for(experiment, mode),
        access=access,
        platform=platform,
        context=context,
        job=job._replace(untracked=tuple(map(str, untracked))),
        bytecode=bytecode,
        models=models,
        model_variables=tuple(name for name in model_folders if name not in chosen),
        checkout=Path(job.code.application) if job.code.application else None,
        forks=mode.forks,
        debug=mode.debug,
        saving=saving,
        lessons=saving.lessons_for(access) if saving else Lessons(),
    )


def saving_before(experiment: Experiment, context: Context) -> "Saving | None":
    """The first call of a command runs the script of --before."""
    if experiment.before is None:
        return None
    from reproof.execution.saving import saving_for  # it runs an experiment of its own

    return saving_for(experiment, context)


def _limits_for(experiment: Experiment, mode: Mode) -> Limits:
    hang = hang_limit(experiment.bug.signatures)
    timeout = mode.timeout or experiment.timeout or DEFAULT_TIMEOUT + (hang or 0)
    if mode.debug:
        timeout = math.inf
    return Limits(timeout, experiment.memory, hang, growth_limit(experiment.bug.signatures))


def _trees_of(environment: Environment) -> list[Path]:
    return [tree for tree in (environment.tree, environment.checkout) if tree]


def _access_for(experiment: Experiment, mode: Mode, job: Job, bytecode: Bytecode) -> Access:
    repro = experiment.repro
    environment = bytecode.environment
    cache = bytecode.context.cache
    trees = _trees_of(environment)
    if job.code.application:  # plain pytest names one without an environment of ours
        trees.append(Path(job.code.application))
    if job.target.suite:
        trees += map(Path, job.target.suite.trees)
    allowed = _allowed_paths(experiment)
    isolation = None
    if experiment.isolated:
        ours = [bytecode.store, cache.folder("wine")]
        if job.target.suite:
            ours += map(Path, job.target.suite.code.folders)
        isolation = isolation_for(environment, repro.path, trees, ours)
    elif experiment.platform != HOST:
        from reproof.environments.python.platforms.wine import server_folders

        allowed += server_folders()
    edits = dict(experiment.edits)
    if mode.edited or repro.path.suffix.lower() == NOTEBOOK:
        edits[repro.path] = repro.source
    return Access(
        folder=experiment.folder,
        private=(experiment.folder, repro.path.parent, Path(job.target.root), *trees),
        edits=edits,
        allowed=outermost(allowed),
        environment=environment.root,
        cache=cache.root.resolve(),
        isolation=isolation,
    )


def _allowed_paths(experiment: Experiment) -> list[Path]:
    paths = []
    for typed in experiment.overrides.allow_write:
        path = (experiment.folder / Path(typed).expanduser()).resolve()
        if not path.exists():
            raise UsageError(f"--allow-write: there is no {typed}; make it first, or give the folder that it goes in")
        paths.append(path)
    return paths
