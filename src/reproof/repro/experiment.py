"""A repro, its lock and the overrides, resolved once into the value that every command works from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.repro.before import Before, before_of, check_script
from reproof.repro.bug import AGAINST_LUCK, KnownBug
from reproof.repro.environment import EnvironmentSpec, OwnCode
from reproof.repro.lock import recorded_evidence
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of, normalise, version_of
from reproof.repro.specifying import SpecRequest, specify
from reproof.repro.targets import Target, load
from reproof.repro.typed_requirements import read_requirements
from reproof.repro.values import HOST, Application, Repro, Setup


@dataclass(frozen=True, kw_only=True)
class Experiment:
    repro: Repro
    overrides: Overrides  # as given, for the command that repeats it
    setup: Setup
    added: tuple[str, ...]  # the requirements of --with
    spec: EnvironmentSpec
    own_code: OwnCode
    bug: KnownBug
    platform: str  # that it runs on
    folder: Path  # the working directory
    edits: tuple[tuple[Path, str], ...] = ()  # texts that stand in the place of the project's files
    notes: tuple[str, ...] = ()
    reference_runs: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)  # kept for one command

    @property
    def package(self) -> str | None:
        return self.own_code.package

    @property
    def deps(self) -> str | None:
        return self.overrides.deps or self.setup.deps

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.overrides.arguments or self.setup.args

    @property
    def timeout(self) -> float | None:
        return self.overrides.timeout or self.repro.timeout

    @property
    def memory(self) -> float | None:
        return self.overrides.memory or self.repro.memory

    @property
    def isolated(self) -> bool:
        return self.repro.isolated if self.overrides.isolated is None else self.overrides.isolated

    @property
    def before(self) -> Before | None:
        return before_of(self.repro, self.setup, self.overrides, self.folder)

    def without_before(self) -> "Experiment":
        setup = replace(self.setup, before=None, before_with=())
        return replace(self, setup=setup, overrides=replace(self.overrides, before=None, before_with=()))

    def with_overrides(self, **changes: Any) -> "Experiment":
        """The same bug under other flags."""
        other = resolve(self.repro, replace(self.overrides, **changes))
        return replace(other, bug=self.bug, folder=self.folder, edits=self.edits)

    def pinned(self, package: str) -> str | None:
        """The release that the header, --with or the lock has."""
        for requirement in self.spec.requirements:
            if name_of(requirement) == package and version_of(requirement):
                return version_of(requirement)
        return dict(self.spec.pins.versions).get(package)


def resolve(target: Target, overrides: Overrides | None = None, locked: bool = True) -> Experiment:
    repro = load(target)
    overrides = overrides or Overrides()
    setup = repro.setup(overrides.env)
    own_code = _own_code(setup, overrides)
    _refuse_what_does_not_apply(repro, overrides, own_code)
    if before := before_of(repro, setup, overrides, Path.cwd()):
        check_script(before, repro, repro.isolated if overrides.isolated is None else overrides.isolated)
    added = read_requirements(overrides.requirements)
    platform = "windows" if overrides.platform_in(setup) == "windows" else HOST  # Wine runs no other

    request = SpecRequest(
        repro=repro, setup=setup, overrides=overrides, added=added, own_code=own_code, platform=platform
    )
    spec, notes = specify(request, locked)
    experiment = Experiment(
        repro=repro,
        overrides=overrides,
        setup=setup,
        added=added,
        spec=spec,
        own_code=own_code,
        bug=_known_bug(repro, overrides),
        platform=platform,
        folder=Path.cwd(),
        notes=notes,
    )
    if repro.test:
        from reproof.repro.projects.experiments import for_the_project

        return for_the_project(experiment, repro.test)
    return experiment


def _own_code(setup: Setup, overrides: Overrides) -> OwnCode:
    return OwnCode(
        package=overrides.package_in(setup),
        checkout=Path(overrides.checkout).expanduser() if overrides.checkout else None,
        patch=Path(overrides.patch).expanduser() if overrides.patch else None,
        build_command=overrides.build_command,
        application=_application(setup, overrides),
    )


def _application(setup: Setup, overrides: Overrides) -> Application | None:
    """What the checkout is, unless --package says that it takes a package's place."""
    if not overrides.checkout or not setup.checkout:
        return None
    if overrides.package and normalise(overrides.package) != normalise(setup.checkout.name):
        return None
    return setup.checkout


def _refuse_what_does_not_apply(repro: Repro, overrides: Overrides, own_code: OwnCode) -> None:
    if overrides.build_command and not overrides.checkout:
        raise UsageError("--build-command: builds a source tree; add --checkout, or use it with `bisect --git`")
    if overrides.build_command and own_code.application:
        raise UsageError("--build-command: this repro runs the checkout's files as they are; build it beforehand")
    if overrides.arguments and not repro.outline.is_script:
        raise UsageError(f"{repro.path}: is a pytest module, which takes no arguments; leave out those after `--`")


def _known_bug(repro: Repro, overrides: Overrides) -> KnownBug:
    is_as_recorded = not (overrides.signature or overrides.arguments)
    return KnownBug(
        signatures=overrides.signatures_of(repro),
        repeats=overrides.repeat or repro.repeat or 1,
        least_repeats=overrides.repeat or AGAINST_LUCK,
        recorded=recorded_evidence(repro) if is_as_recorded else None,
    )
