"""A spec together with the user's own code: known by an identity before it is built, and then opened."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from reproof.environments.cache.store import digest
from reproof.environments.context import Context
from reproof.environments.install.installing import identify, provide
from reproof.errors import IndexUnreachable, Untestable, UsageError
from reproof.repro import requirements
from reproof.repro.environment import Environment, EnvironmentSpec, OwnCode
from reproof.repro.values import Application

if TYPE_CHECKING:
    from reproof.environments.cache.copies import Copy


@dataclass(frozen=True)
class Recipe:
    spec: EnvironmentSpec
    context: Context
    refresh: bool = False
    change: Callable[["Copy"], tuple[str, ...]] | None = None  # made in a private copy; gives notes
    change_identity: object = None
    source: str = ""
    package: str | None = None
    tree: Path | None = None  # an application's, which is not installed
    checkout: Path | None = None
    work_tree: Path | None = None

    def identity(self) -> str:
        """Equal for equal environments. It may resolve, but installs nothing."""
        from reproof.environments.checkout import trees

        tree = self.tree and trees.fingerprint(self.tree, trees.files_in(self.tree))
        return digest(identify(self.spec, self.context, self.refresh), self.change_identity, tree)

    @contextlib.contextmanager
    def opened(self) -> Iterator[Environment]:
        with provide(self.spec, self.context, self.refresh) as shared:
            environment = replace(shared, source=self.source, replaced=self.package, tree=self.tree)
            environment = replace(environment, checkout=self.checkout, work_tree=self.work_tree)
            if self.change is None:
                yield environment
                return
            from reproof.environments.cache.copies import private_copy
            from reproof.environments.python.existing import packages_in

            self.context.progress("making a private copy of the environment")
            with private_copy(environment, self.context.cache) as copy:
                notes = self.change(copy)
                yield replace(copy.environment, packages=packages_in([copy.site]), notes=environment.notes + notes)


@contextlib.contextmanager
def recipe_for(spec: EnvironmentSpec, own: OwnCode, context: Context, refresh: bool) -> Iterator[Recipe]:
    recipe = Recipe(spec, context, refresh)
    if own.checkout is None:
        yield _patched(recipe, own.patch, own.package) if own.patch else recipe
        return
    if not own.checkout.is_dir():
        raise UsageError(f"--checkout: there is no folder {own.checkout}; give the root of a source tree")
    recipe = replace(recipe, source=f"checkout {own.checkout.resolve().name}")
    recipe = replace(recipe, work_tree=(own.work_tree or own.checkout).resolve())
    if own.application:  # before a patch is blamed for it
        require_files(own.application, own.checkout)
    if own.patch is None:
        yield _from_tree(recipe, own.checkout.resolve(), own)
        return
    from reproof.environments.cache import copies
    from reproof.environments.checkout import patches, trees

    with copies.scratch_folder(context.cache) as folder:
        tree = trees.copy_tree(own.checkout.resolve(), folder / own.checkout.resolve().name)
        patches.patch_tree(patches.read_patch(own.patch), tree)
        yield _from_tree(replace(recipe, source=f"{recipe.source} with {own.patch.name}"), tree, own)


def require_files(application: Application, tree: Path) -> None:
    if missing := [name for name in application.files if not (tree / name).exists()]:
        raise Untestable(f"the checkout is not {application.name}: it has no {missing[0]}")


def _patched(recipe: Recipe, path: Path, package: str | None) -> Recipe:
    from reproof.environments.checkout import patches

    patch, name = patches.read_patch(path), package or _only_requirement(recipe.spec)
    if name is None:
        raise UsageError("--patch: it is not clear which package to patch; add --package NAME")

    def change(copy: "Copy") -> tuple[str, ...]:
        return patches.patch_package(patch, copy, name)

    source = f"patched with {path.name}"
    return replace(recipe, change=change, change_identity=[name, patch.changes], source=source, package=name)


def _from_tree(recipe: Recipe, tree: Path, own: OwnCode) -> Recipe:
    if own.application:
        return replace(recipe, tree=tree, package=own.application.name)
    from reproof.environments.checkout import building, trees

    recipe = replace(recipe, checkout=tree)
    spec, notes = recipe.spec, tuple[str, ...]()
    settings = trees.build_settings(tree) or ""
    name = own.package or trees.declared_name(tree) or _only_requirement(spec)
    package = requirements.normalise(name or tree.name)
    if own.build_command and spec.platform:
        raise Untestable("--build-command builds for this machine; give a Windows wheel with --with instead")
    if settings and not own.build_command:
        compiles = trees.needs_compiling(tree)
        if compiles and package not in spec.build:
            raise Untestable(f"the checkout needs compiling; add --build {package}, or --build-command")
        try:
            return _with_wheel(recipe, building.wheel_of(tree, spec.python, recipe.context), own.package)
        except (Untestable, IndexUnreachable) as error:
            if compiles or isinstance(error, _OtherProject):
                raise
            notes = (
                "the checkout could not be built, so its files were laid over the release, whose dependencies stay",
            )

    def change(copy: "Copy") -> tuple[str, ...]:
        if own.build_command:
            building.build_with(own.build_command, tree, copy, package, recipe.context)
        else:
            building.lay_over(tree, copy, package)
        return notes

    identity = [package, own.build_command, trees.fingerprint(tree, trees.files_in(tree))]
    return replace(recipe, change=change, change_identity=identity, package=package)


class _OtherProject(Untestable):
    pass


def _with_wheel(recipe: Recipe, wheel: Path, wanted: str | None) -> Recipe:
    """The wheel goes through the resolver, so the tree's own dependencies count."""
    spec, name = recipe.spec, requirements.normalise(wheel.name.partition("-")[0])
    if wanted and name != wanted:
        raise _OtherProject(f"the checkout builds {name}, not {wanted}; give {wanted}'s tree, or add --package {name}")
    requirement = requirements.retarget(spec.requirements, name, f" @ {wheel.as_uri()}")
    spec = replace(
        spec,
        requirements=requirements.replace(spec.requirements, (requirement,)),
        build=tuple(each for each in spec.build if each != name),
        pins=tuple(pin for pin in spec.pins if pin[0] != name),
        pins_give_way=True,
    )
    return replace(recipe, spec=spec, package=name)


def _only_requirement(spec: EnvironmentSpec) -> str | None:
    """The one package that is asked for, or the one that is pinned."""
    for chosen in (spec.requirements, list(filter(requirements.is_exact, spec.requirements))):
        if len(chosen) == 1:
            return requirements.name_of(chosen[0])
    return None
