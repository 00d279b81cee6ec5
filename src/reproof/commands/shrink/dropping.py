"""Drops the requirements that the shrunk script can do without."""

from dataclasses import replace

from reproof.commands.shrink.trials import Trials
from reproof.environments.cache.copies import Installed
from reproof.errors import Untestable
from reproof.repro.environment import Environment
from reproof.repro.files import imports_in
from reproof.repro.requirements import minor_of, name_of, public, python_range
from reproof.search.delta_debugging import minimise


def fewest_requirements(text: str, trials: Trials) -> tuple[str, ...]:
    """A requirement goes only if its package does: the pin of a package that another one needs still matters."""
    experiment = trials.bad.experiment
    environment = trials.bad.environment
    spec = environment.spec
    if spec is None:  # it is the user's own environment
        return experiment.spec.requirements
    spare = [line for line in spec.requirements if not _is_needed(name_of(line), text, environment)]
    pins = {name: public(version) for name, version in environment.packages.items() if name != environment.replaced}
    same_pins = replace(spec.pins, versions=tuple(pins.items()))
    same_versions = replace(spec, python=python_range(minor_of(environment.python)), pins=same_pins)
    fewest = spec.requirements

    def suffice(kept: list[str]) -> bool:
        nonlocal fewest
        requirements = tuple(line for line in spec.requirements if line not in spare or line in kept)
        try:
            smaller = trials.open(replace(experiment, spec=replace(same_versions, requirements=requirements)))
            if trials.failure_in(smaller, text) is None:
                return False
        except Untestable:
            return False
        fewest = tuple(line for line in spec.requirements if name_of(line) in smaller.environment.packages)
        return True

    if spare and not suffice([]):
        minimise(spare, suffice)
    return fewest


def _is_needed(package: str, text: str, environment: Environment) -> bool:
    imported = {name.partition(".")[0] for name in imports_in(text)}
    modules = {path.partition("/")[0].partition(".")[0] for path in Installed(environment).files_of(package)}
    return package == environment.replaced or bool(imported & modules)
