"""A spec together with the user's own code: known by an identity before it is built, and then opened.

The modules of checkout/ are imported only where they are used, since a plain warm run needs none of them.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from reproof.environments.cache.store import digest
from reproof.environments.context import Context
from reproof.environments.install.installing import identify, provide
from reproof.errors import IndexUnreachable, Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro import requirements
from reproof.repro.environment import Environment, EnvironmentSpec, OwnCode
from reproof.repro.projects.states import moves_the_project
from reproof.repro.values import Application

if TYPE_CHECKING:
    from reproof.environments.cache.copies import Copy

_NOT_BUILT = "the checkout could not be built, so its files were laid over the release, whose dependencies stay"


@dataclass(frozen=True)
class Recipe:
    spec: EnvironmentSpec
    context: Context
    refresh: bool = False
    change: Callable[["Copy"], tuple[str, ...]] | None = None  # it is made in a private copy, and gives notes
    change_identity: object = None
    source: str = ""  # where the user's code is from, in words
    package: str | None = None  # that the user's code replaces
    tree: Path | None = None  # an application's, which is not installed
    checkout: Path | None = None  # the tree that `package` comes from
    work_tree: Path | None = None  # the user's own, where `checkout` is a commit or a patched copy of it
    is_prebuilt: bool = False  # `checkout` holds the files of the installed build, and so needs none of its own
    opener: Callable[[], contextlib.AbstractContextManager[Environment]] | None = None  # a quicker way to the same

    def identity(self) -> str:
        """Equal for equal environments. It may resolve, but installs nothing."""
        from reproof.environments.checkout import trees

        tree = trees.fingerprint(self.tree) if self.tree else None
        return digest(identify(self.spec, self.context, self.refresh), self.change_identity, tree)

    def opened(self) -> contextlib.AbstractContextManager[Environment]:
        return self.opener() if self.opener else self._made()

    @contextlib.contextmanager
    def _made(self) -> Iterator[Environment]:
        with provide(self.spec, self.context, self.refresh) as shared:
            environment = replace(
                shared,
                source=self.source,
                replaced=self.package,
                tree=self.tree,
                checkout=self.checkout,
                work_tree=self.work_tree,
                is_prebuilt=self.is_prebuilt,
            )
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
    with contextlib.ExitStack() as kept:  # a patched copy of the tree, and its wheel, last as long as the recipe
        if own.test and moves_the_project(own, own.test):
            from reproof.environments.projects.moving import with_other_state

            recipe = with_other_state(recipe, own, own.test, kept)
        elif own.checkout:
            recipe = _with_checkout(recipe, own.checkout, own, kept)
        elif own.patch:
            recipe = _with_patch(recipe, own.patch, own.package)
        yield recipe


def _with_patch(recipe: Recipe, path: Path, package: str | None) -> Recipe:
    from reproof.environments.checkout import patches

    patch = patches.read_patch(path)
    name = package or _only_requirement(recipe.spec)
    if name is None:
        raise UsageError("--patch: it is not clear which package to patch; add --package NAME")

    def change(copy: "Copy") -> tuple[str, ...]:
        return patches.patch_package(patch, copy, name)

    source = f"patched with {path.name}"
    return replace(recipe, change=change, change_identity=[name, patch.changes], source=source, package=name)


def _with_checkout(recipe: Recipe, checkout: Path, own: OwnCode, kept: contextlib.ExitStack) -> Recipe:
    if not checkout.is_dir():
        raise UsageError(f"--checkout: there is no folder {checkout}; give the root of a source tree")
    tree = checkout.resolve()
    recipe = replace(recipe, source=f"checkout {tree.name}", work_tree=(own.work_tree or tree).resolve())
    if own.application:
        _require_files(own.application, tree)  # before a patch is blamed for their absence
    if own.patch:
        tree = kept.enter_context(_patched_copy(tree, own.patch, recipe.context))
        recipe = replace(recipe, source=f"{recipe.source} with {own.patch.name}")
    if own.application:
        return replace(recipe, tree=tree, package=own.application.name)
    return _with_package_from(tree, replace(recipe, checkout=tree), own, kept)


def _require_files(application: Application, tree: Path) -> None:
    for name in application.files:
        if not (tree / name).exists():
            raise Untestable(f"the checkout is not {application.name}: it has no {name}", Obstacle.BAD_CHECKOUT)


@contextlib.contextmanager
def _patched_copy(tree: Path, patch: Path, context: Context) -> Iterator[Path]:
    from reproof.environments.cache.copies import scratch_folder
    from reproof.environments.checkout import patches, trees

    with scratch_folder(context.cache) as folder:
        copy = trees.copy_tree(tree, folder / tree.name)
        patches.patch_tree(patches.read_patch(patch), copy)
        yield copy


def _with_package_from(tree: Path, recipe: Recipe, own: OwnCode, kept: contextlib.ExitStack) -> Recipe:
    from reproof.environments.checkout import building, trees

    spec = recipe.spec
    name = own.package or trees.declared_name(tree) or _only_requirement(spec) or tree.name
    package = requirements.normalise(name)
    if own.build_command and spec.platform:
        raise Untestable(
            "--build-command builds for this machine; give a Windows wheel with --with instead", Obstacle.UNSUPPORTED
        )
    if own.build_command or not trees.build_settings(tree):
        return _with_files_of(tree, recipe, package, own.build_command)

    compiles = trees.needs_compiling(tree)
    if compiles and package not in spec.allowance.builds:
        raise Untestable(
            f"the checkout needs compiling; add --build {package}, or --build-command", Obstacle.NEEDS_BUILD
        )
    try:
        wheel = kept.enter_context(building.wheel_of(tree, spec.python, recipe.context))
    except (Untestable, IndexUnreachable):
        if compiles:
            raise
        return _with_files_of(tree, recipe, package, None, notes=(_NOT_BUILT,))
    return _with_wheel(wheel, recipe, own.package)


def _with_files_of(
    tree: Path, recipe: Recipe, package: str, build_command: str | None, notes: tuple[str, ...] = ()
) -> Recipe:
    """The release is installed for its dependencies, and its files are swapped in a private copy."""
    from reproof.environments.checkout import building, trees

    def change(copy: "Copy") -> tuple[str, ...]:
        if build_command:
            building.build_with(build_command, tree, copy, package, recipe.context)
        else:
            building.lay_over(tree, copy, package)
        return notes

    spec = recipe.spec.with_own_code_for(package)
    identity = [package, build_command, trees.fingerprint(tree)]
    return replace(recipe, spec=spec, change=change, change_identity=identity, package=package)


def _with_wheel(wheel: Path, recipe: Recipe, wanted: str | None) -> Recipe:
    """The wheel goes through the resolver, so the tree's own dependencies count."""
    name = requirements.normalise(wheel.name.partition("-")[0])
    if wanted and name != wanted:
        raise Untestable(
            f"the checkout builds {name}, not {wanted}; give {wanted}'s tree, or add --package {name}",
            Obstacle.BAD_CHECKOUT,
        )
    return with_build(recipe, name, f" @ {wheel.as_uri()}")


def with_build(recipe: Recipe, name: str, target: str) -> Recipe:
    """With one build of the package in the place of any other. `target` is "==1.2", or " @ URL"."""
    spec = recipe.spec
    requirement = requirements.retarget(spec.requirements, name, target)
    other_builds = tuple(other for other in spec.allowance.builds if other != name)
    spec = replace(
        spec,
        requirements=requirements.replace(spec.requirements, (requirement,)),
        constraints=tuple(other for other in spec.constraints if requirements.name_of(other) != name),
        allowance=replace(spec.allowance, builds=other_builds),
        pins=spec.pins.loosened(without=[name]),
    )
    return replace(recipe, spec=spec, package=name)


def _only_requirement(spec: EnvironmentSpec) -> str | None:
    """The one package that is asked for, or else the one that is pinned."""
    if len(spec.requirements) == 1:
        return requirements.name_of(spec.requirements[0])
    return spec.exact_names[0] if len(spec.exact_names) == 1 else None
