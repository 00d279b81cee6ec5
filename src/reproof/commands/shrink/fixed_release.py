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
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, name_of, public

_LARGEST = 150 * 2**20  # installed bytes of a package of which another release is fetched unasked


def later_releases(seen: RunResult, context: Context) -> Iterator[tuple[str, Experiment]]:
    """The newest release of the package that failed, and then the next one, with all else as it is."""
    environment, spec, package = seen.environment, seen.experiment.spec, _suspect(seen)
    if not (environment and environment.spec and package in environment.packages) or environment.replaced:
        return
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
            pins=tuple((name, public(each)) for name, each in environment.packages.items() if name != package),
            pins_give_way=False,
        )
        yield f"{package} {version}", replace(seen.experiment, spec=same)


def _suspect(seen: RunResult) -> str:
    """The header's package, or the outermost one that the failure went through, or the only one."""
    asked = list(map(name_of, seen.experiment.spec.requirements))
    tops = [name_of(frame.path.partition("/site-packages/")[2].partition("/")[0]) for frame in seen.judgement.frames]
    own = max((place for place, top in enumerate(tops) if not top), default=0)  # the script's last frame
    return seen.experiment.package or next(
        (top for top in tops[own:] if top in asked), "".join(asked[:1] * (not asked[1:]))
    )
