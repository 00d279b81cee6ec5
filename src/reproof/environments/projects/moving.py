"""The test stays while the code moves: a commit, another tree or a patch takes the place of the project's own code."""

import contextlib
from dataclasses import replace
from pathlib import Path

from reproof.environments.cache.copies import scratch_folder
from reproof.environments.checkout import patches, trees
from reproof.environments.projects.dependencies import as_declared_in
from reproof.environments.projects.todays_files import laid_over
from reproof.environments.recipes import Recipe
from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import OwnCode
from reproof.repro.projects.reading import read_project
from reproof.repro.projects.states import root_in, top_of
from reproof.repro.projects.values import ProjectTest


def with_other_state(recipe: Recipe, own: OwnCode, test: ProjectTest, kept: contextlib.ExitStack) -> Recipe:
    """The recipe's `checkout` is then the project's folder in a private copy, which holds today's tests."""
    label = read_project(test.root).label
    if own.build_command:
        raise UsageError(f"--build-command: a project's test runs on the project's own build; use --build {label}")
    scratch = kept.enter_context(scratch_folder(recipe.context.cache))
    top, root = _private_copy(own, test, scratch / "tree", recipe.context.cache.root)
    if not root.is_dir():
        raise Untestable("the project's folder is not in this commit", Obstacle.BAD_CHECKOUT)
    source = f"checkout {own.checkout.resolve().name}" if own.checkout else "working tree"
    if own.patch:
        patches.patch_tree(patches.read_patch(own.patch), top)
        source += f" with {own.patch.name}"
    try:
        spec = as_declared_in(root, recipe.spec, test, recipe.context)
    except UsageError as mistake:  # an old commit's mistake is no reason to end a search
        raise Untestable(str(mistake), Obstacle.BAD_CHECKOUT) from None
    code = trees.fingerprint(top)
    todays_files = kept.enter_context(laid_over(top, root, test, scratch))
    identity = [code, todays_files]
    return replace(
        recipe, spec=spec, change_identity=identity, source=source, package=label, checkout=root, work_tree=test.root
    )


def _private_copy(own: OwnCode, test: ProjectTest, destination: Path, cache: Path) -> tuple[Path, Path]:
    """The top of a tree that may be changed, and the project's folder in it."""
    root = root_in(own, test)
    top = top_of(root)
    is_our_clone = own.work_tree is not None and top.is_relative_to(cache.resolve())
    if is_our_clone and not own.patch:
        return top, root
    return trees.copy_tree(top, destination).resolve(), destination.resolve() / root.relative_to(top)
