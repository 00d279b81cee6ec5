"""Resolves a reporter's list, which may name what cannot exist here, and whose pins may contradict each other."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from reproof.environments.context import Context
from reproof.environments.index.releases import releases_of
from reproof.environments.install.resolution import Pins, Resolution, version_in
from reproof.environments.install.uv_messages import NoSolution
from reproof.repro.environment import EnvironmentSpec, LockPins
from reproof.repro.requirements import name_of, public, retarget, url_of, version_of

# It gets a spec, and the requirements that are to hold whatever other packages ask for.
Choose = Callable[[EnvironmentSpec, Sequence[str]], Resolution]


class ListResolver:
    """For a spec with no list, it only calls `choose`."""

    def __init__(self, spec: EnvironmentSpec, pythons: Collection[str], context: Context) -> None:
        self._spec = spec
        self._pythons = set(pythons)
        self._context = context
        self._is_missing: dict[str, bool] = {}  # for each requirement that was looked up

    def resolve(self, spec: EnvironmentSpec, choose: Choose) -> Resolution:
        try:
            return self._without_the_missing(spec, (), choose)
        except NoSolution as refusal:
            conflict = refusal
        pinned = [
            wanted for wanted in self._present(spec) if name_of(wanted) in spec.listing.names and version_of(wanted)
        ]
        if not any(name_of(wanted) in conflict.named for wanted in pinned):
            raise conflict
        try:
            if spec.pins.give_way:  # to the release or the Python that a flag asks for
                return self._without_the_missing(self._giving_way(spec, pinned), (), choose)
            resolution = self._without_the_missing(spec, pinned, choose)
        except NoSolution:
            raise conflict from None
        note = f"the list's pins are installed although they conflict: {conflict}"
        return replace(resolution, notes=(*resolution.notes, note))

    def _without_the_missing(self, spec: EnvironmentSpec, overrides: Sequence[str], choose: Choose) -> Resolution:
        """Only the requirements that uv blames are looked up, since a list has hundreds."""
        while True:
            present = self._present(spec)
            try:
                resolution = choose(replace(spec, requirements=present), overrides)
            except NoSolution as refusal:
                missing = [wanted for wanted in present if name_of(wanted) in refusal.named and self._look_up(wanted)]
                if not missing:
                    raise
            else:
                return replace(resolution, notes=(*resolution.notes, *self._notes(resolution.pins)))

    def _present(self, spec: EnvironmentSpec) -> tuple[str, ...]:
        return tuple(wanted for wanted in spec.requirements if not self._is_missing.get(wanted))

    def _look_up(self, requirement: str) -> bool:
        """Whether it may be left out, and the index has nothing for it on any of the Pythons."""
        name = name_of(requirement)
        if not self._is_optional(name) or url_of(requirement):
            return False
        if requirement not in self._is_missing:
            spec, context = self._spec, self._context
            may_build = name in spec.allowance.builds
            offered = releases_of(name, context.sources, context, may_build, refresh=False, platform=spec.platform)
            allowed = Requirement(requirement).specifier
            fitting = [release for release in offered if allowed.contains(public(release.version), prereleases=True)]
            self._is_missing[requirement] = all(self._pythons.isdisjoint(release.pythons) for release in fitting)
        return self._is_missing[requirement]

    def _is_optional(self, name: str) -> bool:
        """The release under test is not, and neither is one that the repro names."""
        return name in self._spec.listing.optional and name != self._spec.dating.subject

    def _giving_way(self, spec: EnvironmentSpec, pinned: list[str]) -> EnvironmentSpec:
        """The list's optional pins become a lock's, which are kept only where they can be."""
        requirements = []
        pins = dict(spec.pins.versions)
        for wanted in self._present(spec):
            if wanted in pinned:
                pins[name_of(wanted)] = version_of(wanted) or ""
            is_loosened = wanted in pinned and self._is_optional(name_of(wanted))
            requirements.append(_unpinned(wanted) if is_loosened else wanted)
        return replace(spec, requirements=tuple(requirements), pins=LockPins(tuple(pins.items()), give_way=True))

    def _notes(self, pins: Pins) -> list[str]:
        notes = []
        missing = [requirement for requirement, is_missing in self._is_missing.items() if is_missing]
        if missing:
            notes.append(f"left out of the list (the index has nothing to install here): {', '.join(missing)}")
        moved = self._moved(pins)
        if moved:
            notes.append(f"other releases than the list's are installed: {', '.join(moved)}")
        return notes

    def _moved(self, pins: Pins) -> list[str]:
        unconditional = [wanted for wanted in self._spec.requirements if ";" not in wanted]
        listed_versions = {name_of(wanted): version_of(wanted) for wanted in unconditional}
        moved = []
        for name in self._spec.listing.names:
            listed_version = listed_versions.get(name)
            if not listed_version or name not in pins or url_of(pins[name]):
                continue
            installed_version = version_in(pins[name])
            if installed_version not in SpecifierSet(f"=={listed_version}"):
                moved.append(f"{name} {installed_version} for {listed_version}")
        return moved


def _unpinned(requirement: str) -> str:
    """With its extras and its marker, but no version."""
    _, semicolon, marker = requirement.partition(";")
    return retarget((requirement,), name_of(requirement), semicolon + marker)
