"""Decides whether a repro that must be isolated can be run, and what it then gets."""

from pathlib import Path

import reproof
from reproof.errors import Untestable
from reproof.execution.confinement.access import Isolation, outermost
from reproof.execution.confinement.readable import editable_packages, installed_paths
from reproof.processes.host import this_host
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment

HOW_TO_LIFT = "read its code, then add --no-isolated or delete `isolated = true`"


def check_isolation(experiment: Experiment) -> None:
    """Raises `Untestable` before anything of the repro's is built or run."""
    if not experiment.isolated:
        return
    if not this_host(for_isolation=True).can_isolate:
        raise Untestable(
            f"the repro must be isolated, which needs Linux with Landlock or namespaces; {HOW_TO_LIFT}",
            Obstacle.CANNOT_ISOLATE,
        )
    if experiment.setup.preload:
        raise Untestable(
            f"the repro is isolated, and its header wants {experiment.setup.preload[0]}; {HOW_TO_LIFT}",
            Obstacle.CONFINED,
        )


def isolation_for(environment: Environment, script: Path, trees: list[Path], ours: list[Path]) -> Isolation:
    """`ours` are folders in the cache that the run needs."""
    guest = Path(reproof.__file__).parent
    editable = list(editable_packages(environment))
    readable = [environment.executable, *installed_paths(environment), *editable, guest, *ours]
    sources = outermost(folder.resolve() for folder in (*trees, *editable) if folder.is_dir() and folder != guest)
    return Isolation(script, tuple(trees), tuple(readable), _withheld(sources, environment))


def _withheld(sources: tuple[Path, ...], environment: Environment) -> tuple[Path, ...]:
    if not sources:
        return ()
    from reproof.environments.cache.copies import Installed  # most repros have no tree
    from reproof.environments.checkout.private_files import counterparts_in, private_in

    private = [path for source in sources for path in private_in(source)]
    if environment.checkout is None or environment.replaced is None:  # nothing was installed from it
        return tuple(private)
    return (*private, *counterparts_in(Installed(environment).site.resolve(), environment.checkout.resolve(), private))
