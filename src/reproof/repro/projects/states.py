"""Tells another state of a test's own project from the checkout or the patch of a dependency."""

import os
from pathlib import Path

from reproof.repro.environment import OwnCode
from reproof.repro.projects.files import up_to_the_repository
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


def root_in(own: OwnCode, test: ProjectTest) -> Path:
    """The project's folder in the other state. The user may have named any folder of its repository."""
    given = (own.checkout or test.root).resolve()
    users = own.work_tree.resolve() if own.work_tree else given
    if not is_the_tests_repository(users, test):
        return given
    return Path(os.path.normpath(given / os.path.relpath(test.root, users)))


def is_the_tests_repository(folder: Path, test: ProjectTest) -> bool:
    return top_of(folder.resolve()) == top_of(test.root)


def top_of(folder: Path) -> Path:
    """Of its repository. The folder itself, where it is in none."""
    return next((top for top in up_to_the_repository(folder) if (top / ".git").exists()), folder)
