"""Lists of packages, as reporters send them: requirements files, pip's and conda's output, and lock files."""

import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from reproof.errors import UsageError
from reproof.repro import requirements
from reproof.repro.credentials import redact
from reproof.repro.environment import EnvironmentSpec, Listing
from reproof.repro.files import imports_in
from reproof.repro.list_reader import ListReader, WhyLeftOut
from reproof.repro.lock_lists import LockedList
from reproof.repro.origins import Origin, Unavailable
from reproof.repro.requirements import name_of, normalise
from reproof.repro.values import Repro, Setup

if TYPE_CHECKING:
    from reproof.repro.uv_locks import UvLock

# Packages that were left out for these reasons may come from the index as dependencies, unless the repro names them.
_REPLACEABLE = (WhyLeftOut.CONDA_BUILD, WhyLeftOut.CONDAS_OWN, WhyLeftOut.UNDER_EXTRA)


@dataclass(frozen=True)
class PackageList:
    requirements: tuple[str, ...] = ()  # without labels such as +cu121. With markers, a name may come twice
    python: str = ""  # a range, such as "==3.11.*"; empty where the list does not say
    left_out: tuple[tuple[str, WhyLeftOut], ...] = ()
    constraints: tuple[str, ...] = ()
    python_release: str | None = None  # "3.11.5", where the list is that exact
    repositories: tuple[str, ...] = ()  # "name @ git+...", for those of `left_out` that could be built
    origins: tuple[Origin, ...] = ()
    ambiguous: tuple[Unavailable, ...] = ()  # the packages on whose release a lock's extras disagree
    chosen_extras: tuple[str, ...] = ()  # in words
    uv_locks: tuple["UvLock", ...] = field(default=(), compare=False)

    def building(self, names: Collection[str]) -> "PackageList":
        """With these packages among the requirements, where the list has them as repositories or under an extra."""
        taken = {name_of(repository): repository for repository in self.repositories if name_of(repository) in names}
        left_out = tuple((entry, why) for entry, why in self.left_out if entry not in taken)
        listed = replace(self, requirements=(*self.requirements, *taken.values()), left_out=left_out)
        for lock in self.uv_locks:
            listed = _with_extras_for(names, lock, listed)
        return listed

    @property
    def notes(self) -> tuple[str, ...]:
        entries_by_reason: dict[WhyLeftOut, list[str]] = {}
        for entry, why in self.left_out:
            entries_by_reason.setdefault(why, []).append(entry)
        notes = [f"left out of the list ({why.value}): {', '.join(names)}" for why, names in entries_by_reason.items()]
        if self.chosen_extras:
            notes.append(f"the lock is installed with {' and '.join(self.chosen_extras)}, which the repro needs")
        if unchecked := self._unchecked():
            notes.append(f"taken from your indexes unchecked, as the lock records no files: {', '.join(unchecked)}")
        if not self.requirements:
            notes.append("the list names no package to install")
        return tuple(notes)

    def _unchecked(self) -> list[str]:
        without_files = {name for lock in self.uv_locks for name in lock.without_files()}
        return sorted(without_files.intersection(map(name_of, self.requirements)))


def read_list(*paths: Path | str, flag: str = "-r") -> PackageList:
    """Several files are read as one."""
    files = [Path(path).expanduser() for path in paths]
    reader = ListReader(named_files={file.resolve() for file in files})
    try:
        for file in files:
            reader.read_file(file, reader.wanted)
    except ValueError as error:
        raise UsageError(f"{flag}: {redact(str(error))}") from None
    return _collected(reader)


def with_list(spec: EnvironmentSpec, listed: PackageList, needed: Collection[str] = ()) -> EnvironmentSpec:
    """The list in place of the spec's own versions. The `needed` names are never left out for want of a release."""
    names = set(map(name_of, listed.requirements))
    from_list = tuple(_with_extras_of(spec.requirements, requirement) for requirement in listed.requirements)
    # A bare name in the list takes nothing from the header's pin.
    kept_pins = tuple(requirement for requirement in spec.requirements if name_of(requirement) in listed.requirements)
    kept_constraints = tuple(constraint for constraint in spec.constraints if name_of(constraint) not in names)
    # The repro needs an ambiguous package, so its absence must not pass for an answer.
    asked = set(map(name_of, spec.requirements))
    from_list += tuple(package.name for package in listed.ambiguous if package.name not in asked)
    listed_origins = [origin for origin in listed.origins if origin.name in names]
    listing = Listing(
        names=tuple(sorted(names)),
        optional=tuple(sorted(names - set(needed))),
        origins=(*spec.listing.without_origins_of(names).origins, *listed_origins),
        unavailable=(*listed.ambiguous, *_unavailable(listed, needed)),
    )
    return replace(
        spec,
        python=listed.python or spec.python,
        requirements=requirements.replace(spec.requirements, requirements.replace(from_list, kept_pins)),
        constraints=requirements.replace(kept_constraints, listed.constraints),
        dating=spec.dating.exempting(names) if spec.dating.until else spec.dating,
        listing=listing,
    )


def needed_by(repro: Repro, setup: Setup, package: str | None) -> set[str]:
    """The packages that the repro names. With another release of one, a verdict would not be about the list."""
    modules = {name.partition(".")[0] for name in imports_in(repro.source)} - {""}
    imported = {normalise(module) for module in modules if not Path(module).is_dir()}
    in_header = set(map(name_of, setup.dependencies))
    return imported | in_header | {package or ""}


def _collected(reader: ListReader) -> PackageList:
    python = reader.python
    left_out = dict(reader.left_out)
    try:
        SpecifierSet(python)
    except InvalidSpecifier:
        left_out[f"python{python}"] = WhyLeftOut.NOT_UNDERSTOOD
        python = ""
    # A list's Python stands for its X.Y: few machines have that very patch release.
    python_release = None
    if exact := re.fullmatch(r"==(?P<minor>3\.\d+)(?P<patch>\.\d+)?", python):
        python_release = python.removeprefix("==") if exact["patch"] else None
        python = f"=={exact['minor']}.*"
    return PackageList(
        requirements=tuple(dict.fromkeys(reader.wanted)),
        python=python,
        left_out=tuple(left_out.items()),
        constraints=tuple(dict.fromkeys(reader.constraints)),
        python_release=python_release,
        repositories=tuple(reader.repositories),
        origins=tuple(reader.all_origins()),
        uv_locks=tuple(reader.uv_locks),
    )


def _with_extras_of(others: tuple[str, ...], requirement: str) -> str:
    if "[" in requirement:
        return requirement
    name = name_of(requirement)
    return requirements.retarget(others, name, requirement.removeprefix(name))


def _unavailable(listed: PackageList, needed: Collection[str]) -> list[Unavailable]:
    installed_anyway = set(map(name_of, listed.requirements))
    packages = []
    for entry, why in listed.left_out:
        name = normalise(entry)
        if name in installed_anyway or (why in _REPLACEABLE and name not in needed):
            continue
        reason = (
            f"{name} was left out of the list ({why.value}), and the index's may be another release or project;"
            f" to choose one, add --with {name}==VERSION"
        )
        packages.append(Unavailable(name, reason))
    return packages


def _with_extras_for(names: Collection[str], lock: "UvLock", listed: PackageList) -> PackageList:
    """A project often has torch only under its extras `cpu` and `gpu`, and the lock does not say which was used."""
    undecided = [name for name in sorted(names) if _depends_on_extras(name, lock, listed)]
    if not undecided:
        return listed
    options = _list_of_each_extra(lock)
    for name in undecided:
        offers = {extra: option for extra, option in options.items() if _releases_of(name, option)}
        if len({_releases_of(name, option) for option in offers.values()}) > 1:
            listed = _as_ambiguous(name, offers, listed)
        elif offers and not _releases_of(name, listed):
            # Of `cpu` and `gpu`, this is the one without CUDA's libraries.
            smallest = min(offers, key=lambda extra: len(offers[extra].requirements))
            listed = _with_extra(smallest, offers[smallest], listed)
    return listed


def _depends_on_extras(name: str, lock: "UvLock", listed: PackageList) -> bool:
    if name in dict(listed.left_out):
        return False
    return lock.count_of(name) > len(_releases_of(name, listed))


def _list_of_each_extra(lock: "UvLock") -> dict[str, PackageList]:
    """By words such as "the extra gpu". Dependency groups count as extras here."""
    options = {}
    for selection in lock.selections():
        reader = ListReader()
        with contextlib.suppress(ValueError):  # it may conflict with the dev group
            reader.read_lock(LockedList(lock.lines(selection), "", lock.origins()), lock.folder, reader.wanted)
            options[str(selection)] = _collected(reader)
    return options


def _releases_of(name: str, listed: PackageList) -> frozenset[str]:
    """Its requirements, without their markers."""
    of_that_name = [requirement for requirement in listed.requirements if name_of(requirement) == name]
    return frozenset(requirement.partition(";")[0].strip() for requirement in of_that_name)


def _as_ambiguous(name: str, offers: dict[str, PackageList], listed: PackageList) -> PackageList:
    choices = [f"{' or '.join(sorted(_releases_of(name, option)))} with {extra}" for extra, option in offers.items()]
    reason = f"the lock has {', and '.join(choices)}; to say which the reporter had, add --with {name}==VERSION"
    return replace(
        listed,
        requirements=tuple(requirement for requirement in listed.requirements if name_of(requirement) != name),
        ambiguous=(*listed.ambiguous, Unavailable(name, reason)),
    )


def _with_extra(extra: str, option: PackageList, listed: PackageList) -> PackageList:
    """The extra may change the release of a package that the list has already."""
    undecided = {package.name for package in listed.ambiguous}
    decided = tuple(requirement for requirement in option.requirements if name_of(requirement) not in undecided)
    names = set(map(name_of, decided))
    other_origins = [origin for origin in listed.origins if origin.name not in names]
    return replace(
        listed,
        requirements=requirements.replace(listed.requirements, decided),
        origins=(*other_origins, *option.origins),
        left_out=tuple(dict.fromkeys([*listed.left_out, *option.left_out])),
        chosen_extras=(*listed.chosen_extras, extra),
    )
