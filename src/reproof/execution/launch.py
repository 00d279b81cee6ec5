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
from reproof.execution.log import Log
from reproof.execution.variables import variables_for
from reproof.guest.kinds.signature import ends_the_process, growth_limit, hang_limit
from reproof.protocol.job import CodeUnderTest, Extras, Job, Selection, Target
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.targets import NOTEBOOK
from reproof.repro.values import HOST
from reproof.verdict.judge import Criteria
from reproof.verdict.missing_inputs import hidden_variables

if TYPE_CHECKING:
    from reproof.execution.forks import Forks

DEFAULT_TIMEOUT = 900.0  # seconds, on top of the signature's `hang`


@dataclass(frozen=True)
class PytestSession:
    """What plain pytest has chosen for a repro that it asks us to run."""

    root: Path
    import_path: tuple[str, ...]
    only: tuple[str, ...] | None  # the tests to run, where that is not all
    application: Path | None = None  # the tree that REPROOF_CHECKOUT names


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
    job = _job_for(environment, experiment, mode)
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


def _job_for(environment: Environment, experiment: Experiment, mode: Mode) -> Job:
    repro, bug, session = experiment.repro, experiment.bug, mode.pytest
    requirements = (*experiment.setup.dependencies, *experiment.overrides.requirements)
    target = Target(str(repro.path), str(repro.root), repro.outline.is_script, experiment.arguments, requirements)
    selection = Selection(one_bug_test=ends_the_process(bug.signatures) or mode.extras.campaign is not None)
    code = CodeUnderTest(
        package=environment.replaced or experiment.package,
        installed=None if experiment.overrides.interpreter else tuple(environment.packages),
        application=_text(environment.tree),
        checkout=_text(environment.checkout),
        work_tree=_text(environment.work_tree),
    )
    if session:
        target = target._replace(root=str(session.root), import_path=session.import_path)
        selection = selection._replace(only=session.only)
        code = code._replace(application=_text(session.application))
    signatures = tuple(signature.table for signature in bug.signatures)
    reach = tuple(number for number, _ in bug.evidence.statements) if bug.evidence else ()
    return Job(target, signatures, code, selection, mode.extras, reach=reach)


def _text(path: Path | None) -> str | None:
    return str(path) if path else None


def criteria_for(environment: Environment, experiment: Experiment, launch: Launch) -> Criteria:
    wanted, here = experiment.overrides.platform or experiment.setup.platform, experiment.platform
    mismatch = f"it passes on {here}, but the header's platform is {wanted}; --platform {HOST} accepts that"
    return Criteria(
        experiment.bug.signatures,
        experiment.bug.evidence,
        needs_cuda=experiment.overrides.device == "cuda",
        needs_checkout=environment.tree is not None,
        wrong_platform=None if wanted in (None, here) else mismatch,
        source=experiment.repro.source,
        variables=frozenset({*launch.variables, "HOME", "TMPDIR", "PYTHONHASHSEED", "REPROOF_SEED"}),
    )


def notes_on(criteria: Criteria, through: str | None) -> list[str]:
    hidden = hidden_variables(criteria.source, os.environ, criteria.variables)
    notes = [f"the repro looks up {name}, which a run gets only with --pass-env {name}" for name in hidden]
    return [f"Windows builds ran under {through}, not on Windows itself"] * bool(through) + notes
