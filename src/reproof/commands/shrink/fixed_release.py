"""Looks for a later release without the bug, which tells a smaller bug from a smaller mistake."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from reproof.environments.cache.copies import Installed
from reproof.environments.cache.eviction import sizes_in
from reproof.environments.context import Context
from reproof.environments.index.releases import releases_of
from reproof.errors import IndexUnreachable
from reproof.execution.result import RunResult
from reproof.repro import requirements
from reproof.repro.environment import Dating, Environment, LockPins
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, name_of, public

_LARGEST = 150 * 2**20  # installed bytes of a package of which another release is fetched unasked
_UNPACKED_SIZE = 3  # times a wheel's own size, roughly


def later_releases(original: RunResult, context: Context) -> Iterator[tuple[str, Experiment]]:
    """The newest release of the package that failed, and then the next one, each with its name and version."""
    environment = original.environment
    if environment is None or environment.spec is None or environment.replaced:
        return
    for package in _suspects(original, environment)[:2]:
        if sizes_in(Installed(environment).site).get(package, 0) > _LARGEST:
            continue
        versions = _later_versions(package, original, environment, context)
        for version in dict.fromkeys(versions[-1:] + versions[:1]):
            yield f"{package} {version}", _with_release(original.experiment, environment, package, version)


def _later_versions(package: str, original: RunResult, environment: Environment, context: Context) -> list[str]:
    """Those that are small, and run on the same Python."""
    try:
        releases = releases_of(package, context.sources, context, False, False, original.experiment.spec.platform)
    except IndexUnreachable:
        return []
    installed = Version(public(environment.packages[package]))
    versions = []
    for release in releases:
        version = Version(public(release.version))
        is_small = release.size * _UNPACKED_SIZE <= _LARGEST
        has_this_python = minor_of(environment.python) in release.pythons
        if version > installed and not version.is_prerelease and is_small and has_this_python:
            versions.append(release.version)
    return versions


def _with_release(experiment: Experiment, environment: Environment, package: str, version: str) -> Experiment:
    """Python and all other packages stay as they are."""
    spec = experiment.spec
    requirement = requirements.retarget(spec.requirements, package, f"=={version}")
    others = {name: public(installed) for name, installed in environment.packages.items() if name != package}
    spec = replace(
        spec,
        python=requirements.python_range(minor_of(environment.python)),
        requirements=requirements.replace(spec.requirements, (requirement,)),
        constraints=(),
        dating=Dating(subject=spec.dating.subject),
        pins=LockPins(tuple(others.items())),
    )
    return replace(experiment, spec=spec)


def _suspects(original: RunResult, environment: Environment) -> list[str]:
    """The header's package, or else the first that the script's last call went into, or else the pinned ones."""
    experiment = original.experiment
    if experiment.package and experiment.package in environment.packages:
        return [experiment.package]
    installed = [line for line in experiment.spec.requirements if name_of(line) in environment.packages]
    if called := _called_package(original, environment, list(map(name_of, installed))):
        return [called]
    pinned = list(filter(requirements.is_exact, installed))
    return list(map(name_of, pinned or installed))


def _called_package(original: RunResult, environment: Environment, packages: list[str]) -> str | None:
    owners = {path: package for package in packages for path in Installed(environment).files_of(package)}
    called = None
    for frame in original.judgement.frames:
        installed_path = frame.path.partition("/site-packages/")[2]
        if not installed_path:  # the call is back in the script
            called = None
        elif called is None:
            called = owners.get(installed_path)
    return called
