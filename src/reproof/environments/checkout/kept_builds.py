"""Keeps what a search has compiled, so that a commit which changes only Python files need not be compiled again."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from reproof.environments.cache.copies import Copy, Installed, private_copy
from reproof.environments.checkout import trees
from reproof.environments.checkout.python_only import BuiltCommit, NeedsCompiling, Overlay
from reproof.environments.context import Context
from reproof.environments.recipes import Recipe, recipe_for
from reproof.repro.environment import Environment, EnvironmentSpec, OwnCode

_MOST_KEPT = 4  # each may take gigabytes
_NOTE = "a commit that differs from a compiled one only in Python files ran over that one's binaries"


@dataclass(frozen=True)
class _Kept:
    built: BuiltCommit
    spec: EnvironmentSpec  # that was asked for
    recipe: Recipe
    environment: Environment  # it stays where it was built, since binaries may hold its path
    stack: contextlib.ExitStack


class KeptBuilds:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._kept: list[_Kept] = []  # the one that served last comes first

    def close(self) -> None:
        while self._kept:
            self._kept.pop().stack.close()

    @contextlib.contextmanager
    def recipe(self, commit: str, spec: EnvironmentSpec, own: OwnCode, refresh: bool) -> Iterator[Recipe]:
        """As `recipe_for`, where the checkout is a clone at that commit."""
        tree = own.checkout
        is_a_package = not own.application and not own.test
        if tree and is_a_package and not own.build_command and spec.allowance.builds and trees.needs_compiling(tree):
            yield self._from_a_wheel(commit, tree, spec, own, refresh)
            return
        with recipe_for(spec, own, self._context, refresh) as recipe:
            if tree and own.build_command:
                yield replace(recipe, opener=partial(self._by_the_command, commit, tree, recipe, own.build_command))
            else:
                yield recipe

    def _from_a_wheel(self, commit: str, tree: Path, spec: EnvironmentSpec, own: OwnCode, refresh: bool) -> Recipe:
        found = self._find(commit, spec)
        if found is None:
            with contextlib.ExitStack() as stack:
                recipe = stack.enter_context(recipe_for(spec, own, self._context, refresh))
                return self._keep(commit, tree, spec, recipe, "", stack).recipe
        kept, overlay = found
        if kept.built.commit == commit:
            return kept.recipe

        def change(copy: Copy) -> tuple[str, ...]:
            overlay.lay_over(copy)
            return (_NOTE,)

        return replace(kept.recipe, change=change, change_identity=[overlay.blobs, trees.fingerprint(tree)])

    @contextlib.contextmanager
    def _by_the_command(self, commit: str, tree: Path, recipe: Recipe, command: str) -> Iterator[Environment]:
        """This waits until the environment is wanted, so a stored verdict costs no build."""
        found = self._find(commit, recipe.spec)
        if found is None:
            with contextlib.ExitStack() as stack:
                environment = self._keep(commit, tree, recipe.spec, recipe, command, stack).environment
            yield environment
            return
        kept, overlay = found
        if kept.built.commit == commit:
            yield kept.environment
            return
        with private_copy(kept.environment, self._context.cache) as copy:
            overlay.lay_over(copy)
            yield replace(copy.environment, notes=(*copy.environment.notes, _NOTE))

    def _find(self, commit: str, spec: EnvironmentSpec) -> tuple[_Kept, Overlay] | None:
        for kept in self._kept:
            if kept.spec != spec:
                continue
            try:
                overlay = Overlay.between(kept.built, commit)
            except NeedsCompiling:
                continue
            self._kept = [kept, *(other for other in self._kept if other is not kept)]
            return kept, overlay
        return None

    def _keep(
        self, commit: str, tree: Path, spec: EnvironmentSpec, recipe: Recipe, command: str, stack: contextlib.ExitStack
    ) -> _Kept:
        """It takes over what `stack` holds."""
        environment = stack.enter_context(recipe.opened())
        installed = Installed(environment)
        files = installed.files_of(recipe.package or "") or _built_in_place(installed)
        built = BuiltCommit(commit, tree, installed.site, frozenset(files), command)
        self._kept.insert(0, _Kept(built, spec, recipe, environment, stack.pop_all()))
        if len(self._kept) > _MOST_KEPT:
            self._kept.pop().stack.close()
        return self._kept[0]


def _built_in_place(installed: Installed) -> list[str]:
    """Such a build leaves no record, so its files are those of no other package."""
    others = {path for name in installed.environment.packages for path in installed.files_of(name)}
    return [path for path in trees.walk(installed.site) if path not in others and "-info/" not in path]
