"""A fixed repro guards the project that holds it: it runs against that tree, not the release that had the bug."""

from dataclasses import replace

from reproof.environments.checkout import trees
from reproof.repro.experiment import Experiment
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of, normalise


def against_own_tree(experiment: Experiment) -> Overrides:
    """Unchanged where the bug is not marked as fixed, the tree is not its subject, or the user chose other code."""
    repro, overrides, setup, root = experiment.repro, experiment.overrides, experiment.setup, experiment.repro.root
    if repro.expect != "absent" or overrides.checkout or overrides.patch or overrides.interpreter:
        return overrides
    if setup.checkout:
        own = all((root / name).exists() for name in setup.checkout.files)
        return replace(overrides, checkout=root) if own else overrides
    package = experiment.package
    named = [*filter(None, [package]), *map(name_of, setup.dependencies)]
    declared = trees.declared_name(root)
    project = (
        normalise(declared) if declared else next((name for name in named if trees.holds_package(root, name)), None)
    )
    if project is None or project in map(name_of, experiment.added):
        return overrides
    return replace(overrides, checkout=root, package=project) if project in named or not package else overrides
