"""The experiment by which an environment is run in another way."""

from dataclasses import replace

from reproof.errors import Untestable
from reproof.guest.ways.compiling import COMPILERS
from reproof.protocol.obstacles import Obstacle
from reproof.protocol.ways import Way, WayKind
from reproof.repro.experiment import Experiment


def in_the_way(experiment: Experiment, way: Way) -> Experiment:
    if way.kind is WayKind.EAGER:
        switches = {name: value for compiler in COMPILERS for name, value in compiler.variables.items()}
        return _with_variables(experiment, switches)
    if way.kind is WayKind.VARIABLE:
        return _with_variables(experiment, {way.variable: way.value})
    if way.kind is WayKind.CPU:
        return replace(experiment, overrides=replace(experiment.overrides, device="cpu"))
    if not experiment.repro.outline.is_script:
        raise Untestable("a pytest module takes no arguments; use env:NAME=VALUE as the way", Obstacle.UNSUPPORTED)
    arguments = (*experiment.arguments, *way.arguments)
    return replace(experiment, overrides=replace(experiment.overrides, arguments=arguments))


def _with_variables(experiment: Experiment, variables: dict[str, str]) -> Experiment:
    """They win over the header's, and over those of --pass-env."""
    setup = replace(experiment.setup, variables=tuple((dict(experiment.setup.variables) | variables).items()))
    passed = tuple(name for name in experiment.overrides.pass_env if name not in variables)
    return replace(experiment, setup=setup, overrides=replace(experiment.overrides, pass_env=passed))
