"""The experiment by which the script of --before runs. It does not move with the release that a probe tries."""

import sys
from dataclasses import replace

from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro.before import RUNNING, STEP_VARIABLE, Before
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import is_exact, name_of, url_of, version_of
from reproof.repro.targets import load
from reproof.repro.values import DEFAULT_ENV, Outline, Repro, Setup

_OUR_PYTHON = f"=={sys.version_info.major}.{sys.version_info.minor}.*"


def savers_for(experiment: Experiment) -> list[Experiment]:
    """The best comes first. An old release may need a Python of its own time."""
    before = experiment.before
    assert before is not None
    script = load(before.script)
    _refuse_a_strangers_choice(before, script, experiment)
    setup = _setup_for(script, before, experiment)
    overrides = _overrides_for(setup, before, experiment)
    pythons = [setup.requires_python]
    if before.requirements and not overrides.python:
        pythons = [setup.requires_python or _OUR_PYTHON, ""]
    savers = []
    for python in pythons:
        repro = Repro(
            path=script.path,
            source=script.source,
            outline=Outline(added_lines=script.outline.added_lines),
            timeout=script.timeout,
            memory=script.memory or experiment.repro.memory,
            isolated=experiment.isolated,
            setups={DEFAULT_ENV: replace(setup, requires_python=python)},
        )
        savers.append(replace(resolve(repro, overrides, locked=False), folder=experiment.folder))
    return savers


def _refuse_a_strangers_choice(before: Before, script: Repro, experiment: Experiment) -> None:
    name = script.path.name
    if script.isolated and not experiment.isolated and experiment.overrides.isolated is None:
        # Loading a pickle runs the code of whoever wrote it.
        raise Untestable(
            f"{name} is isolated, so the repro that loads its files must be too; add --isolated", Obstacle.CONFINED
        )
    is_declared = before.is_typed or script.isolated or script.path == experiment.repro.path
    if experiment.isolated and not is_declared:
        raise Untestable(
            f"the repro is isolated, and its header wants to run your file {name} first;"
            " name that file with --before, or write `isolated = true` in its header too",
            Obstacle.CONFINED,
        )


def _setup_for(script: Repro, before: Before, experiment: Experiment) -> Setup:
    """The script's own header counts where it names packages, and otherwise the repro's."""
    own = script.setup()
    is_itself = script.path == experiment.repro.path
    setup = own if own.dependencies and not is_itself else experiment.setup
    variables = dict(experiment.setup.variables) | dict(own.variables) | {STEP_VARIABLE: RUNNING}
    setup = replace(
        setup,
        variables=tuple(variables.items()),
        args=() if is_itself else own.args,
        platform=experiment.setup.platform,
        checkout=None,
        before=None,
        before_with=(),
    )
    if is_itself and before.requirements:  # the header's dependencies are those of the second step
        setup = replace(setup, dependencies=())
    return replace(setup, constraints=()) if before.requirements else setup


def _overrides_for(setup: Setup, before: Before, experiment: Experiment) -> Overrides:
    flags = experiment.overrides
    running = Overrides(
        platform=flags.platform,
        device="cpu" if flags.device == "cpu" else "auto",
        timeout=flags.timeout,
        memory=flags.memory,
        pass_env=flags.pass_env,
        allow_write=flags.allow_write,
        isolated=flags.isolated,
        max_download=flags.max_download,
    )
    is_unsaid = not before.requirements and not setup.dependencies
    if is_unsaid and flags.interpreter:
        return replace(running, interpreter=flags.interpreter)
    if is_unsaid and any(wanted != name_of(wanted) for wanted in experiment.added):
        raise UsageError(f"--before: it is not clear which release is to run {before.script.name}; add --before-with")

    packages = [wanted for wanted in before.requirements if name_of(wanted) != "python"]
    named = set(map(name_of, [*setup.dependencies, *packages]))
    # The script may need what --with adds. The version is the probe's, so only the name is taken.
    added = [
        wanted if url_of(wanted) else name_of(wanted) for wanted in experiment.added if name_of(wanted) not in named
    ]
    pins = [wanted for wanted in packages if is_exact(wanted)]
    return replace(
        running,
        requirements=(*packages, *added),
        package=name_of(pins[0]) if pins else None,
        deps="dated" if any(wanted != name_of(wanted) for wanted in packages) else None,
        python=_python_in(before),
        build=flags.build,
        refresh=flags.refresh,
    )


def _python_in(before: Before) -> str | None:
    for wanted in before.requirements:
        if name_of(wanted) == "python":
            if not version_of(wanted):
                raise UsageError(f"--before-with: {wanted} names no one Python; write for example python==3.9")
            return version_of(wanted)
    return None
