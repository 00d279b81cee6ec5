"""What a project's build tells or makes: its metadata, and the files that its tree lacks.

The code itself always runs from the tree, so an edit or another commit needs no new build.
"""

import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from reproof.environments.cache.store import Entry, Manifest, digest
from reproof.environments.checkout import trees
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable, Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.projects.build_files import digest_of_build_files
from reproof.repro.projects.states import top_of
from reproof.repro.projects.values import MayBuild, Project, ProjectTest

_GENERATED = "generated"
_VERSION_FILE = re.compile(r"(\w*_)?version(_\w*)?", re.IGNORECASE)
_failures: dict[Path, str] = {}  # by entry. A build that has failed is not tried again in the same command


@dataclass(frozen=True)
class Built:
    project: Project  # with what the build has told
    generated: Path | None = None
    note: str | None = None


def build_identity(project: Project, test: ProjectTest, context: Context) -> str:
    """A version file follows from the build's settings. Any other file that it makes may follow from any source."""
    by_settings = digest("project", test.root, digest_of_build_files([project]))
    manifest = context.cache.entry("wheels", by_settings).manifest() or {}
    if trees.needs_compiling(project.root) or manifest.get("depends_on_sources"):
        return digest(by_settings, trees.fingerprint(project.root))
    return by_settings


def built(project: Project, test: ProjectTest, python: str, context: Context) -> Built:
    """`python` is a range. Where the build fails, what the project's files say may be enough."""
    if not project.needs_build:
        return Built(project)
    compiles = trees.needs_compiling(project.root)
    if compiles and test.may_build is MayBuild.PURE:
        reason = f"{project.label} needs compiling; add --build {project.label}, or use --interpreter"
        raise Untestable(reason, Obstacle.NEEDS_BUILD)
    try:
        entry = _entry_for(project, test, python, context)
    except Untestable as failure:
        if compiles or project.hides_dependencies:
            reason = f"{project.label} must be built, to tell its dependencies or to run: {failure}"
            raise Untestable(reason, failure.cause) from None
        return Built(project, note=f"{project.label} ran from its files alone, as it was not built: {failure}")
    with entry.in_use():  # this marks it as used just now
        manifest = entry.manifest() or {}
    generated = entry.path / _GENERATED
    return Built(_as_told(project, manifest), generated if generated.is_dir() else None)


def _entry_for(project: Project, test: ProjectTest, python: str, context: Context) -> Entry:
    if test.may_build is MayBuild.NOTHING:
        reason = "a build would run its code outside the isolation; if you trust it, leave out --isolated"
        raise Untestable(reason, Obstacle.CONFINED)
    identity = build_identity(project, test, context)
    name = digest(identity, python) if trees.needs_compiling(project.root) else identity
    entry = context.cache.entry("wheels", name)
    if entry.path in _failures:
        raise Untestable(_failures[entry.path], Obstacle.BUILD_FAILED)
    try:
        entry.ensure(lambda: _build(project, python, entry.path, context), context.progress)
    except (Untestable, IndexUnreachable) as failure:
        _failures[entry.path] = str(failure)
        raise Untestable(str(failure), Obstacle.BUILD_FAILED) from None
    if build_identity(project, test, context) != identity:  # the build has shown that it depends on the sources
        return _entry_for(project, test, python, context)
    return entry


def _build(project: Project, python: str, destination: Path, context: Context) -> Manifest:
    from reproof.environments.cache.copies import scratch_folder
    from reproof.environments.install.uv import AllowedBuilds, run_uv_with_builds
    from reproof.environments.python import interpreters

    context.progress(f"building {project.label}, for its metadata")
    executable, _ = interpreters.obtain(interpreters.candidates(python, context.cache)[0], context)
    destination.mkdir(parents=True, exist_ok=True)
    with scratch_folder(context.cache) as folder:
        top = top_of(project.root)  # builds ask git for the version, and may use files above the project
        copy = trees.copy_tree(top, folder / "tree") / project.root.relative_to(top)
        sources = {copy / name for name in trees.files_in(copy)}
        import_path = replace(project, root=copy).import_path
        command: list[str | Path] = ["build", "--wheel", "--python", executable, "--out-dir", folder / "dist", copy]
        run_uv_with_builds(command, AllowedBuilds(tree=copy), context)
        with zipfile.ZipFile(next((folder / "dist").glob("*.whl"))) as wheel:
            shipped = [name for name in wheel.namelist() if _is_installed_as_it_is(name)]
            generated = [name for name in shipped if not any(start / name in sources for start in import_path)]
            wheel.extractall(destination / _GENERATED, generated)
            depends_on_sources = not all(_VERSION_FILE.fullmatch(PurePosixPath(name).stem) for name in generated)
            return _metadata_in(wheel) | {"depends_on_sources": depends_on_sources}


def _is_installed_as_it_is(member: str) -> bool:
    return not member.endswith("/") and not member.partition("/")[0].endswith((".dist-info", ".data"))


def _metadata_in(wheel: zipfile.ZipFile) -> Manifest:
    from importlib.metadata import PathDistribution

    from packaging.markers import Marker
    from packaging.requirements import Requirement

    from reproof.repro.requirements import normalise, parse

    folder = next(path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    distribution = PathDistribution(folder)
    lists: dict[str, list[str]] = {"": []}
    for requirement in map(Requirement, distribution.requires or ()):
        extra, marker = _split_off_the_extra(str(requirement.marker or ""))
        requirement.marker = Marker(marker) if marker else None
        lists.setdefault(normalise(extra), []).append(parse(str(requirement)))
    entry_points: dict[str, dict[str, str]] = {}
    for point in distribution.entry_points:
        entry_points.setdefault(point.group, {})[point.name] = point.value
    return {
        "name": normalise(distribution.name),
        "version": distribution.version,
        "dependencies": lists.pop(""),
        "extras": lists,
        "entry_points": entry_points,
    }


def _split_off_the_extra(marker: str) -> tuple[str, str]:
    """("test", 'os_name == "nt"') for 'os_name == "nt" and extra == "test"'."""
    clause = re.search(r'extra == "([^"]*)" and |(?: and )?extra == "([^"]*)"', marker)
    if clause is None:
        return "", marker
    return clause[1] or clause[2], marker.replace(clause[0], "")


def _as_told(project: Project, manifest: Manifest) -> Project:
    told = replace(project, name=manifest["name"], version=manifest["version"], entry_points=manifest["entry_points"])
    if not project.hides_dependencies:
        return told
    extras = {name: tuple(listed) for name, listed in manifest["extras"].items()}
    return replace(told, dependencies=tuple(manifest["dependencies"]), extras=extras, hides_dependencies=False)
