"""A project's test runs on a build that was made elsewhere, as if the commit had been built in place."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reproof.environments.cache.copies import Installed, link_or_copy, scratch_folder
from reproof.environments.checkout import git
from reproof.environments.projects.todays_files import counterpart, laid_over
from reproof.environments.recipes import Recipe
from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import EnvironmentSpec, OwnCode
from reproof.repro.projects.needs import needs_of
from reproof.repro.projects.reading import read_project
from reproof.repro.projects.states import is_the_tests_repository, moves_the_project, top_of
from reproof.repro.projects.values import ProjectTest
from reproof.repro.projects.workspaces import with_local_projects
from reproof.repro.requirements import name_of

_TEST_EXTRAS = "test,tests,testing"


def own_test(own: OwnCode, package: str) -> ProjectTest | None:
    """None where the target is no test, or where `package` is only a dependency of the test's project."""
    test = own.test
    if test is None or not moves_the_project(replace(own, package=package), test):
        return None
    if test.own_names and package != test.own_names[0]:
        raise UsageError(f"the builds are of {package}, and the test is of {test.own_names[0]}; give that one's")
    return test


def for_a_build(spec: EnvironmentSpec, test: ProjectTest, package: str) -> EnvironmentSpec:
    """The build names its own dependencies, so only the test's needs stay."""
    today = needs_of(with_local_projects(read_project(test.root)), test)
    only_for_the_code = set(today.runtime) - set(today.for_tests)
    kept = [wanted for wanted in spec.requirements if wanted not in only_for_the_code or name_of(wanted) in test.chosen]
    if test.hides_dependencies:  # reading the project could not tell what its tests need
        kept.append(f"{package}[{_TEST_EXTRAS}]")
    return replace(spec, requirements=tuple(kept), hidden=None)


@contextlib.contextmanager
def with_todays_test(build: Recipe, commit: str, clone: Path, repository: Path, test: ProjectTest) -> Iterator[Recipe]:
    """`clone` is the folder of a private clone that corresponds to the user's `repository`."""
    top = top_of(clone).resolve()
    git.check_out(top, commit, repository)
    root = clone.resolve()
    if is_the_tests_repository(repository, test):
        root = counterpart(test.root, root, replace(test, root=repository))
    if not root.is_dir():
        raise Untestable("the project's folder is not in this commit", Obstacle.BAD_CHECKOUT)
    try:
        with build.opened() as environment:
            _put_in_place(Installed(environment), build.package or "", root, top)
        with scratch_folder(build.context.cache) as aside, laid_over(top, root, test, aside) as todays_files:
            identity = [build.change_identity, commit, todays_files]
            yield replace(build, change_identity=identity, checkout=root, work_tree=test.root, is_prebuilt=True)
    finally:
        git.git(top, "clean", "-ffdxq")


def _put_in_place(installed: Installed, package: str, root: Path, top: Path) -> None:
    """Where the tree's own package would be imported. If it has none there, the installed one is."""
    files = installed.files_of(package)
    folder = max(read_project(root).import_path, key=lambda folder: _count_in(folder, files))
    if not _count_in(folder, files):
        return
    for file in files:
        place = folder / file
        if not place.parent.resolve().is_relative_to(top):  # a commit's link could lead to the user's files
            raise Untestable(f"the build's {file} would lie outside this commit", Obstacle.BAD_CHECKOUT)
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise Untestable(f"this commit has no room for the build's {file}", Obstacle.BAD_CHECKOUT) from None
        link_or_copy(str(installed.site / file), str(place))


def _count_in(folder: Path, files: list[str]) -> int:
    return sum((folder / file).is_file() for file in files)
