"""The experiments by which a release that a signature names can be run."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro import requirements
from reproof.repro.environment import Dating, Environment, LockPins, OwnCode
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, name_of, public, python_range
from reproof.repro.typed_requirements import read_requirements


def experiments_for(
    reference: str, experiment: Experiment, here: Environment, context: Context, stack: contextlib.ExitStack
) -> Iterator[Experiment]:
    """The best one comes first. `stack` removes what one has put on the disk."""
    if experiment.overrides.interpreter:
        raise Untestable(
            f"a run under {reference} needs a second environment; use `reproof run` without --interpreter",
            Obstacle.UNSUPPORTED,
        )
    specs_of_the_search = [spec for name, spec in experiment.bug.references if name == reference]
    if specs_of_the_search:
        yield from (replace(experiment, spec=spec) for spec in specs_of_the_search)
    elif reference.startswith("@"):
        yield _at_revision(reference[1:], experiment, here, context, stack)
    else:
        yield from _with_release(reference, experiment, here)


def _with_release(reference: str, experiment: Experiment, here: Environment) -> Iterator[Experiment]:
    """With this side's Python and packages where the release allows them, and otherwise with those of its own date."""
    (wanted,) = read_requirements((reference,), "the signature")
    name = name_of(wanted)
    spec = replace(experiment.spec, constraints=(), dating=replace(experiment.spec.dating, subject=None))
    other_versions = tuple((other, public(version)) for other, version in here.packages.items() if other != name)
    other_pins = LockPins(other_versions, give_way=True)
    if name == "python":
        python = python_range(wanted.partition("==")[2])
        yield replace(experiment, spec=replace(spec, python=python, pins=other_pins))
        return
    if name not in here.packages:
        raise Untestable(
            f"{reference} is to be compared with, but the repro's environment has no {name}", Obstacle.CANNOT_INSTALL
        )
    if not requirements.url_of(wanted):
        wanted = requirements.retarget(spec.requirements, name, wanted[len(name) :])
    spec = replace(spec, requirements=requirements.replace(spec.requirements, (wanted,)))
    if here.replaced == name and not here.tree:
        experiment = replace(experiment, own_code=OwnCode())
    same_python = python_range(here.python)
    if experiment.spec.python != same_python:
        same_python = python_range(minor_of(here.python))
    of_its_date = replace(spec.dating, until=None, by_newest_of=(wanted,))
    for python in (same_python, ""):
        yield replace(experiment, spec=replace(spec, python=python, pins=other_pins, dating=Dating()))
        yield replace(experiment, spec=replace(spec, python=python, pins=LockPins(give_way=True), dating=of_its_date))


def _at_revision(
    revision: str, experiment: Experiment, here: Environment, context: Context, stack: contextlib.ExitStack
) -> Experiment:
    from reproof.environments.cache.copies import scratch_folder
    from reproof.environments.checkout import git

    repository = here.work_tree
    if repository is None:
        raise UsageError(f"@{revision}: is a revision of a repository; add --checkout or --git")
    clone = stack.enter_context(scratch_folder(context.cache)) / repository.name
    tree = git.clone(repository, clone)
    git.check_out(clone, git.commit_of(repository, revision, "the signature").sha, repository)
    spec = experiment.with_overrides().spec  # without what this side's own build added
    own_code = replace(experiment.own_code, checkout=tree, patch=None, work_tree=repository)
    return replace(experiment, spec=spec, own_code=own_code)
