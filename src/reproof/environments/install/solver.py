"""Asks uv for versions on one Python, and learns from its refusals which packages need special care."""

import copy
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from reproof.environments.context import Context
from reproof.environments.index import pytorch
from reproof.environments.index.releases import releases_of
from reproof.environments.install import dating, uv_messages
from reproof.environments.install.resolution import Pins
from reproof.environments.install.uv import AllowedBuilds, run_uv_with_builds, write_requirements
from reproof.environments.install.uv_messages import BuildFailed, NoSolution
from reproof.environments.python import interpreters
from reproof.environments.python.interpreters import Interpreter
from reproof.environments.python.platforms import platform_named
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of, public

NO_DATE = "false"  # as uv spells it


@dataclass(frozen=True)
class Query:
    requirements: Sequence[str]
    constraints: Mapping[str, str] = field(default_factory=dict)  # versions that must hold
    preferences: Mapping[str, str] = field(default_factory=dict)  # versions that hold where they can
    # None where the spec's date does not apply. Otherwise, the packages that have a date of their own.
    dates: Mapping[str, str] | None = None


class Solver:
    def __init__(
        self, spec: EnvironmentSpec, interpreter: Interpreter, overrides: Sequence[str], context: Context
    ) -> None:
        """`overrides` are requirements that hold whatever other packages ask for."""
        self._spec = spec
        self._interpreter = interpreter
        self._overrides = overrides
        self._context = context
        self.dateless: set[str] = set()  # the packages that turned out to be on an index with no dates
        self._pure: list[str] = []  # the pure-Python packages that turned out to have no wheel
        self._dead_ends: set[str] = set()  # the pure-Python packages whose source led nowhere

    @property
    def builds(self) -> AllowedBuilds:
        return AllowedBuilds(
            asked=self._spec.allowance.builds, pure=tuple(self._pure), isolated=self._spec.allowance.isolates_builds
        )

    def past_the_first_index(self) -> "Solver":
        """A solver that looks in more indexes, and shares what this one has learned."""
        return self.within(self._context.past_the_first_index())

    def within(self, context: Context) -> "Solver":
        other = copy.copy(self)
        other._context = context
        return other

    def solve(self, query: Query) -> Pins:
        """Ask again for as long as an answer teaches something new. Raises `NoSolution`."""
        last_refusal = None
        just_allowed: list[str] = []
        while True:
            dateless_before = set(self.dateless)
            try:
                pins = self._compile_both_kinds(query)
            except NoSolution as refusal:
                last_refusal = refusal
                self.dateless.update(refusal.undated & refusal.named)
                self._distrust_dates(query, refused=refusal.too_new)
                just_allowed = [name for name in refusal.without_wheels if self._may_build(name, query)]
                self._pure.extend(just_allowed)
                if not just_allowed and self.dateless == dateless_before:
                    raise
            except BuildFailed:
                # Beside the package at fault, uv names each one whose oldest releases have no wheel, and then goes back
                # to build those. The refusal is the better answer: a later date may bring the missing wheel.
                if not just_allowed or last_refusal is None or len(last_refusal.without_wheels) == 1:
                    raise
                self._dead_ends.update(just_allowed)
                del self._pure[-len(just_allowed) :]
                raise last_refusal from None
            else:
                if self.dateless == dateless_before:
                    return pins

    def newest_by(self, name: str, moment: str | None) -> str | None:
        if not moment or moment == NO_DATE:
            return None
        return dating.newest_by(name, moment, self._spec, self._context)

    def may_have_files(self, name: str, after: str, until: str) -> bool:
        """False only where the index's dates show that no release became installable on this Python in that time."""
        if until == NO_DATE or name in self.builds.names:
            return True
        offered = releases_of(
            name, self._context.sources, self._context, build=False, refresh=False, platform=self._spec.platform
        )
        minor = self._interpreter.minor
        uploads = {release.version: release.pythons[minor] for release in offered if minor in release.pythons}
        if name not in self.dateless:
            start, end = map(datetime.fromisoformat, (after, until))
            return any(day is None or start < datetime.fromisoformat(day) <= end for day in uploads.values())
        # Such a package is held to versions, in the place of dates.
        oldest = self.newest_by(name, after)
        newest = self.newest_by(name, until)
        if oldest is None or newest is None:
            return True
        return any(Version(oldest) < Version(public(version)) <= Version(newest) for version in uploads)

    def _may_build(self, name: str, query: Query) -> bool:
        """Whether it is a pure-Python package whose source has not been tried."""
        from reproof.environments.install.source_releases import is_pure  # few resolutions need the HTTP client

        if name in self.builds.names or name in self._dead_ends or name in self._spec.without_stand_in():
            return False
        if name in query.constraints:
            requirement = f"{name}=={query.constraints[name]}"
        else:
            requirement = next((wanted for wanted in query.requirements if name_of(wanted) == name), name)
        return is_pure(Requirement(requirement), self._context.sources)

    def _compile_both_kinds(self, query: Query) -> Pins:
        """First the packages that are installed without their dependencies, and then the others around them."""
        alone = [wanted for wanted in query.requirements if name_of(wanted) in self._spec.no_deps]
        others = [wanted for wanted in query.requirements if wanted not in alone]
        pins = self._compile(replace(query, requirements=alone), no_deps=True)
        return pins | self._compile(replace(query, requirements=others), excluded=list(pins))

    def _compile(self, query: Query, no_deps: bool = False, excluded: Sequence[str] = ()) -> Pins:
        if not query.requirements:
            return {}
        with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
            wanted = write_requirements(Path(folder, "wanted.in"), query.requirements)
            # uv prefers the versions that its output file already has.
            output = write_requirements(Path(folder, "pins.txt"), _as_requirements(query.preferences))
            arguments: list[str | Path] = ["pip", "compile", wanted, "-o", output]
            arguments += ["--no-header", "--no-annotate", "--no-sources", "--emit-index-annotation"]
            if no_deps:
                arguments.append("--no-deps")
            lists = {"constraints": self._constraints(query), "overrides": self._overrides, "excludes": excluded}
            for option, requirements in lists.items():
                if requirements:  # as a URL, because uv splits these options' values at spaces
                    arguments += [f"--{option}", write_requirements(Path(folder, option), requirements).as_uri()]
            arguments += self.python_options() + self._date_options(query)

            self._context.progress(f"resolving for Python {self._interpreter.minor}")
            messages = run_uv_with_builds(arguments, self.builds, self._context)
            lines = output.read_text(encoding="utf-8").splitlines()
        self.dateless.update(uv_messages.undated_in(messages, "+"))  # a +cpu build was passed over
        self._distrust_dates(query, indexes=uv_messages.indexes_in(lines))
        return {name_of(line): line.removesuffix("\\").strip() for line in lines if line[:1].isalnum()}

    def _distrust_dates(self, query: Query, indexes: Mapping[str, str] = {}, refused: Sequence[str] = ()) -> None:
        """uv believes the dates of PyTorch's indexes, so a package that may come from one counts as having none.

        `indexes` has the one that each pin came from, and `refused` the packages that uv found too new.
        """
        if query.dates is None:
            return
        sources = self._context.sources
        names = {name for name, index in indexes.items() if pytorch.has_storage_dates(index)}
        if pytorch.may_meet_storage_dates(sources):
            names.update(refused)
        if sources.extra_indexes:  # uv may have passed over a CPU build for its date, and taken the plain one
            names.update({*indexes, *refused}.intersection(pytorch.BUILT_TOGETHER))
        self.dateless.update(name for name in names if query.dates.get(name) != NO_DATE)

    def _constraints(self, query: Query) -> list[str]:
        constraints = _as_requirements(query.constraints)
        if query.dates is not None:
            # uv passes over a file with no date. So such a package is held to the versions that another index had then.
            for name in sorted(self.dateless):
                if version := self.newest_by(name, query.dates.get(name, self._spec.dating.until)):
                    constraints.append(f"{name}<={version}")
        return [*constraints, *self._spec.constraints]

    def _date_options(self, query: Query) -> list[str]:
        if query.dates is None:
            return []
        dates = {**query.dates, **dict.fromkeys(sorted(self.dateless), NO_DATE)}
        options = [f"--exclude-newer-package={name}={date}" for name, date in dates.items()]
        return [f"--exclude-newer={self._spec.dating.until}", *options]

    def python_options(self) -> list[str]:
        """A Python that is not installed yet is only pretended, unless a build needs it."""
        target = platform_named(self._spec.platform).uv_target
        if not target and (self._interpreter.path or self.builds.names):
            python, _ = interpreters.obtain(self._interpreter, self._context)
            return ["--python", str(python)]
        stand_in = interpreters.installed(self._context.cache)[0]
        return ["--python", str(stand_in.path), "--python-version", self._interpreter.newest_allowed, *target]


def _as_requirements(versions: Mapping[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in versions.items()]
