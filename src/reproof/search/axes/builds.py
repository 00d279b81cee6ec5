"""The builds that spare a search of commits its compiling: a wheel for each commit, and published releases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.cache.copies import Installed
from reproof.environments.checkout.built_from import built_from
from reproof.environments.context import Context
from reproof.environments.index.commit_wheels import Wheel, WheelTemplate
from reproof.environments.index.release import minor_number
from reproof.environments.index.wheel_tags import fits
from reproof.environments.python import interpreters
from reproof.environments.python.platforms import platform_named
from reproof.environments.recipes import Recipe, with_build
from reproof.errors import Untestable, UsageError
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import python_range
from reproof.search.axes.commit_range import commit_named
from reproof.search.axes.releases import read_version


@dataclass(frozen=True, repr=False)  # the target may hold credentials
class Build:
    commit: str
    package: str
    target: str  # what follows the package's name in a requirement: "==1.2", or " @ URL"
    python: str = ""  # the X.Y that it is for, if that is known

    def recipe(self, spec: EnvironmentSpec, context: Context, refresh: bool) -> Recipe:
        if self.python:
            spec = replace(spec, python=f"{python_range(self.python)},{spec.python}".rstrip(","))
        if spec.dating.until:
            spec = replace(spec, dating=spec.dating.exempting([self.package]))
        recipe = Recipe(spec.with_own_code_for(self.package), context, refresh, source=f"commit {self.commit[:10]}")
        return with_build(recipe, self.package, self.target)


def wheel_builds(template: str, commits: Sequence[str], experiment: Experiment, context: Context) -> list[Build]:
    """Those that can be installed here, all on one Python where they allow that."""
    wheel_template = WheelTemplate(template)
    context.progress(f"looking for the wheels of {len(commits)} commits")
    found = wheel_template.wheels_of(commits, experiment.package, context.sources)
    if not any(found.values()):
        example = wheel_template.example(commits[-1])
        raise UsageError(f"--wheels: none of the {len(commits)} commits has one; for the last, nothing is at {example}")
    package = _package_of([wheel for wheels in found.values() for wheel in wheels], experiment.package)

    platform = platform_named(experiment.spec.platform)
    candidates = interpreters.candidates(experiment.spec.python, context.cache, platform.conda_subdir)
    on_each_python = [
        _builds_on(candidate.minor, platform.wheel_tags() | {"any"}, package, found) for candidate in candidates
    ]
    builds: dict[str, Build] = {}
    for on_one_python in sorted(on_each_python, key=len, reverse=True):
        builds = on_one_python | builds
    if not builds:
        tags = sorted({str(tag) for wheels in found.values() for wheel in wheels for tag in wheel.tags})
        raise UsageError(
            f"--wheels: none fits this platform and the repro's Python; they are for {', '.join(tags[:4])};"
            " choose others, or add --python"
        )
    return list(builds.values())


def release_build(version: str, repository: Path, experiment: Experiment, context: Context) -> Build:
    """The release is installed to see which commit it was built from."""
    read_version(version, "--release")
    package = experiment.package
    if package is None:
        raise UsageError("--release: it is not clear of which package; name it after the target")
    release = Build("", package, f"=={version}")
    try:
        with release.recipe(experiment.spec, context, experiment.overrides.refresh).opened() as environment:
            origin = built_from(Installed(environment), package)
    except Untestable as reason:
        raise UsageError(f"--release: {package} {version}: {reason}") from None
    if origin is None:
        raise UsageError(f"--release: {package} {version} does not say which commit it was built from; leave it out")
    return replace(release, commit=commit_named(repository, origin.commit, f"--release {version}").sha)


def _package_of(wheels: Sequence[Wheel], wanted: str | None) -> str:
    names = sorted({wheel.package for wheel in wheels})
    if wanted in names:
        return wanted
    if wanted is None and len(names) == 1:
        return names[0]
    problem = f"not of {wanted}" if wanted else "so it is not clear which to take"
    raise UsageError(f"--wheels: they are of {', '.join(names)}, {problem}; name the package after the target")


def _builds_on(python: str, platforms: frozenset[str], package: str, found: dict[str, list[Wheel]]) -> dict[str, Build]:
    builds = {}
    for commit, wheels in found.items():
        of_the_package = [wheel for wheel in wheels if wheel.package == package]
        fitting = [wheel for wheel in of_the_package if fits(wheel.tags, minor_number(python), platforms)]
        if not fitting:
            continue
        wheel = _only_build_among(fitting, commit)
        is_tied = any(tag.abi.startswith("cp") for tag in wheel.tags)
        builds[commit] = Build(commit, package, f" @ {wheel.url}", python if is_tied else "")
    return builds


def _only_build_among(wheels: Sequence[Wheel], commit: str) -> Wheel:
    """A search that mixed a project's CPU and CUDA builds could blame a commit for the difference between them."""
    if len({wheel.version for wheel in wheels}) > 1 or len({wheel.name for wheel in wheels}) < len(wheels):
        names = " and ".join(wheel.name for wheel in wheels[:2])
        raise UsageError(f"--wheels: {commit[:10]} has several that fit, such as {names}; make it name only one")
    return max(wheels, key=lambda wheel: any(tag.platform != "any" for tag in wheel.tags))
