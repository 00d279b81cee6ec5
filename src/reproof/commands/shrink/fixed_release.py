"""Looks for a later release without the bug, which tells a smaller bug from a smaller mistake."""

import contextlib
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
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, name_of, public

_LARGEST = 150 * 2**20  # installed bytes of a package of which another release is fetched unasked


def later_releases(seen: RunResult, context: Context) -> Iterator[tuple[str, Experiment]]:
    """The newest release of the package that failed, and then the next one, with all else as it is."""
    environment = seen.environment
    if environment and environment.spec and not environment.replaced:
        for package in _suspects(seen, environment)[:2]:
            yield from _later_of(package, seen, environment, context)


def _later_of(
    package: str, seen: RunResult, environment: Environment, context: Context
) -> Iterator[tuple[str, Experiment]]:
    spec = seen.experiment.spec
    if sizes_in(Installed(environment).site).get(package, 0) > _LARGEST:
        return
    present, later = Version(public(environment.packages[package])), []
    with contextlib.suppress(IndexUnreachable):
        for release in releases_of(package, context.sources, context, False, False, spec.platform):
            is_later = Version(public(release.version)) > present and not Version(release.version).is_prerelease
            if is_later and minor_of(environment.python) in release.pythons and 3 * release.size <= _LARGEST:
                later.append(release.version)
    for version in dict.fromkeys(later[-1:] + later[:1]):
        wanted = requirements.retarget(spec.requirements, package, f"=={version}")
        same = replace(
            spec,
            python=requirements.python_range(minor_of(environment.python)),
            requirements=requirements.replace(spec.requirements, (wanted,)),
            constraints=(),
            exclude_newer=None,
            dated_by=(),
            pins=tuple((name, public(each)) for name, each in environment.packages.items() if name != package),
            pins_give_way=False,
        )
        yield f"{package} {version}", replace(seen.experiment, spec=same)


def _suspects(seen: RunResult, environment: Environment) -> list[str]:
    """The header's package, or else the first that the script's last call went into, or else the pinned ones."""
    wanted = [each for each in seen.experiment.spec.requirements if name_of(each) in environment.packages]
    owners = {path: name_of(each) for each in wanted for path in Installed(environment).files_of(name_of(each))}
    paths = [frame.path.partition("/site-packages/")[2] for frame in seen.judgement.frames]
    last = max((place for place, path in enumerate(paths) if not path), default=0)
    called = [owners[path] for path in paths[last:] if path in owners][:1]
    named = [seen.experiment.package] if seen.experiment.package in environment.packages else []
    return [*filter(None, named)] or called or list(map(name_of, [*filter(requirements.is_exact, wanted)] or wanted))
