"""Tells another state of a test's own project from the checkout or the patch of a dependency."""

from pathlib import Path

from reproof.repro.environment import OwnCode
from reproof.repro.projects.values import ProjectTest


def moves_the_project(own: OwnCode, test: ProjectTest) -> bool:
    if own.checkout and is_the_tests_repository(own.work_tree or own.checkout, test):
        return True
    if own.package:
        return own.package in test.own_names and bool(own.checkout or own.patch)
    if own.checkout is None:
        return own.patch is not None
    from reproof.repro.projects.reading import read_project  # most runs have no checkout

    name = read_project(own.checkout).name
    if test.own_names or name:
        return name in test.own_names[:1]
    return (own.checkout / test.file.relative_to(test.root)).parent.is_dir()


def is_the_tests_repository(folder: Path, test: ProjectTest) -> bool:
    return top_of(folder.resolve()) == top_of(test.root)


def top_of(folder: Path) -> Path:
    """Of its repository. The folder itself, where it is in none."""
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), folder)
