"""Resolves a reporter's list, which may name what cannot exist here, and whose pins may contradict each other."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from packaging.requirements import Requirement

from reproof.environments.context import Context
from reproof.environments.index.releases import releases_of
from reproof.environments.install.uv import NoSolution
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of, public, retarget, url_of, version_of

Answer = TypeVar("Answer")


class Listed:
    def __init__(self, spec: EnvironmentSpec, pythons: Collection[str], context: Context) -> None:
        self._spec, self._pythons, self._context = spec, set(pythons), context
        self._missing: dict[str, bool] = {}  # for each requirement that was looked up
        self._conflict = ""

    def resolve(self, spec: EnvironmentSpec, solve: Callable[[EnvironmentSpec, Sequence[str]], Answer]) -> Answer:
        """`solve` also gets the requirements that are to hold whatever other packages ask for."""
        forced: Sequence[str] = ()
        self._conflict, first = "", None
        while True:
            wanted = tuple(each for each in spec.requirements if not self._missing.get(each))
            try:
                return solve(replace(spec, requirements=wanted), forced)
            except NoSolution as refusal:
                named = [each for each in wanted if name_of(each) in refusal.named]
                if [each for each in named if self._is_missing(each)]:
                    continue
                pins = {
                    each: version for each in wanted if name_of(each) in spec.listed and (version := version_of(each))
                }
                if first or pins.keys().isdisjoint(named):
                    raise first or refusal from None
                first = refusal
            if spec.pins_give_way:  # to the release or the Python that a flag asks for
                bare = tuple(_unpinned(each) if each in pins and not self._fixed(each) else each for each in wanted)
                kept = dict(spec.pins) | {name_of(each): version for each, version in pins.items()}
                spec = replace(spec, requirements=bare, pins=tuple(kept.items()))
            else:
                forced, self._conflict = list(pins), str(first)

    def notes(self, pins: Mapping[str, str]) -> list[str]:
        missing = [each for each, is_missing in self._missing.items() if is_missing]
        asked = {name_of(each): version_of(each) for each in self._spec.requirements if ";" not in each}
        moved = [
            f"{name} {got} for {asked[name]}"
            for name in self._spec.listed
            if asked.get(name) and name in pins and not url_of(pins[name])
            if (got := pins[name].partition("==")[2]) not in Requirement(f"x=={asked[name]}").specifier
        ]
        said = {
            "left out of the list (the index has nothing to install here): ": ", ".join(missing),
            "other releases than the list's are installed: ": ", ".join(moved),
            "the list's pins are installed although they conflict: ": self._conflict,
        }
        return [lead + text for lead, text in said.items() if text]

    def _fixed(self, requirement: str) -> bool:
        """Whether it is the release under test, or one that the repro names."""
        return name_of(requirement) == self._spec.subject or name_of(requirement) not in self._spec.optional

    def _is_missing(self, requirement: str) -> bool:
        name, spec, context = name_of(requirement), self._spec, self._context
        if name not in spec.optional or name == spec.subject or url_of(requirement):
            return False
        if requirement not in self._missing:
            offered = releases_of(name, context.sources, context, name in spec.build, False, spec.platform)
            limits = Requirement(requirement).specifier
            fitting = [each for each in offered if limits.contains(public(each.version), True)]
            self._missing[requirement] = not any(self._pythons.intersection(each.pythons) for each in fitting)
        return self._missing[requirement]


def _unpinned(requirement: str) -> str:
    return retarget((requirement,), name_of(requirement), re.sub(r"^[^;]*", "", requirement))
