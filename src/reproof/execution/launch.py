"""From an experiment and its environment to what a process is started with, and what it is held against."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reproof.environments.context import Context
from reproof.environments.install import preload
from reproof.environments.python.platforms import Platform, platform_named
from reproof.execution.files import Access
from reproof.execution.hubs import copy_named_models, hub_variables, models_folder
from reproof.execution.log import Log
from reproof.execution.transcript import DEFAULT_TIMEOUT
from reproof.execution.variables import variables_for
from reproof.guest.kinds.signature import ends_the_process, hang_limit
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.targets import NOTEBOOK
from reproof.repro.values import HOST
from reproof.verdict.judge import Criteria
from reproof.verdict.missing_inputs import hidden_variables

if TYPE_CHECKING:
    from reproof.execution.forks import Forks


@dataclass(frozen=True, kw_only=True)
class Mode:
    """How a command wants an experiment run. By default: as `python bug.py` would be."""

    job: Mapping[str, Any] = field(default_factory=dict)  # more for `guest.runner` to do: track, trace, values, fuzz
    confined: bool = False  # it can write nowhere but in its scratch space
    compiles: bool = False  # confined or not, it may leave bytecode in the environment
    edited: bool = False  # the repro's `source` runs in the place of its file
    keep: Path | None = None  # gets the files that it writes
    forks: "Forks | None" = None  # to run in, in place of new processes
    timeout: float | None = None
    log: Log | None = None
    debug: bool = False  # it gets our terminal, stops in pdb, and has no time limit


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
    job: Mapping[str, Any]  # for `guest.runner`. Paths in it are `Path`s
    checkout: Path | None = None  # an application's tree
    forks: "Forks | None" = None
    debug: bool = False


def launch_for(environment: Environment, experiment: Experiment, context: Context, mode: Mode = Mode()) -> Launch:
    repro, overrides, bug = experiment.repro, experiment.overrides, experiment.bug
    passed = {name: os.environ[name] for name in overrides.pass_env if name in os.environ}
    libraries = preload.libraries(repro, experiment.setup, experiment.platform, context)
    hang = hang_limit(bug.signatures)
    growth = min((each.grows for each in bug.signatures if each.grows), default=None)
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
    job = {
        "repro": repro.path,
        "root": repro.root,
        "folders": list(dict.fromkeys([repro.path.parent, repro.root])),
        "script": repro.outline.is_script,
        "arguments": experiment.arguments,
        "signatures": [signature.table for signature in bug.signatures],
        "isolate": ends_the_process(bug.signatures),
        "reach": [number for number, _ in bug.evidence.statements] if bug.evidence else [],
        "packages": None if overrides.interpreter else list(environment.packages),  # that one is used as it is
        "tree": environment.checkout,
        "work_tree": environment.work_tree,
        "untracked": [*trees, models],  # the environment's identity covers the trees
        "wanted": [*experiment.setup.dependencies, *overrides.requirements],  # their pytest plugins are loaded
        "pdb": mode.debug,
    }
    return Launch(
        python=environment.executable,
        variables=variables_for(environment, hubs | chosen, libraries, overrides.device),
        limits=Limits(timeout, experiment.memory, hang, growth),
        access=Access(
            experiment.folder,
            private=(experiment.folder, repro.path.parent, repro.root, *trees),
            shared=tuple(shared),
            confined=mode.confined,
            edits={repro.path: repro.source} if mode.edited or repro.path.suffix.lower() == NOTEBOOK else {},
        ),
        platform=platform_named(experiment.platform),
        context=context,
        job=job | dict(mode.job),
        checkout=environment.tree,
        forks=mode.forks,
        debug=mode.debug,
    )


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
