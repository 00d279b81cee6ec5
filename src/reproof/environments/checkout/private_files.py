"""The files of a user's tree that are theirs and not the project's, such as `.env`. A stranger's code gets none."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from reproof.environments.checkout import git, trees
from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro.projects.states import top_of

_BYTECODE = "__pycache__"
_HARMLESS = re.compile(rf"{_BYTECODE}|\.DS_Store|.*\.(egg-info|dist-info)")
_GENERATED_MODULE = re.compile(r"__\w+__|\w*version\w*|\w+_pb2\w*")
# In git's settings: a login in a remote's address, or a header that CI has put there.
_CREDENTIAL = re.compile(r"(?i)https?://[^\s/]+@|extraheader|password")


def private_in(tree: Path) -> list[Path]:
    """What git ignores, apart from built code, and each hidden file or folder that it does not track."""
    tracked: set[Path] = set()
    ignored: set[Path] = set()
    top = top_of(tree)
    if (top / ".git").exists():
        tracked = _listed(tree, "--cached")
        if tracked or top == tree:  # otherwise it only lies inside a repository, such as one for a home folder
            ignored = _listed(tree, "--others", "--ignored", "--exclude-standard", "--directory")
    tracked |= {folder for file in tracked for folder in file.parents}
    return list(_private_under(tree, tracked, ignored, is_in_a_package=False))


def counterparts_in(site: Path, tree: Path, private: Iterable[Path]) -> Iterator[Path]:
    """The copies that an install of the tree's packages has made of their private files."""
    for path in private:
        for source_folder in trees.SOURCE_FOLDERS:
            if tree / source_folder in path.parent.parents:
                copy = site / path.relative_to(tree / source_folder)
                if copy.exists():
                    yield copy


def _listed(tree: Path, *options: str) -> set[Path]:
    try:
        names = git.git(tree, "ls-files", "-z", *options).split("\0")
    except UsageError as error:
        raise Untestable(f"your private files cannot be told from the rest: {error}", Obstacle.CANNOT_ISOLATE) from None
    return {tree / name for name in names if name}


def _private_under(folder: Path, tracked: set[Path], ignored: set[Path], is_in_a_package: bool) -> Iterator[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return
    is_in_a_package = is_in_a_package or _is_a_package(folder)
    is_in_an_ignored_folder = not ignored.isdisjoint([folder, *folder.parents])
    for path in folder.iterdir():
        if _HARMLESS.fullmatch(path.name):
            continue
        if path.name == ".git":
            if _holds_a_credential(path):
                yield path
            continue
        is_hidden = path.name.startswith(".") and path not in tracked
        is_ignored = is_in_an_ignored_folder or path in ignored
        if is_hidden or (is_ignored and not _may_be_built_code(path, is_in_a_package, is_in_an_ignored_folder)):
            yield path
            if path.suffix == ".py" and (folder / _BYTECODE).exists():
                yield folder / _BYTECODE
        elif path.is_symlink() or not path.is_dir():
            continue
        elif os.path.lexists(path / ".git"):  # a submodule, or another repository
            yield from private_in(path)
        else:
            yield from _private_under(path, tracked, ignored, is_in_a_package)


def _may_be_built_code(path: Path, is_in_a_package: bool, is_in_an_ignored_folder: bool) -> bool:
    """Such as `_version.py`. A module with an ordinary name that is ignored alone is more often the user's settings."""
    if trees.is_compiled(path.name):
        return True
    if path.is_dir():
        return is_in_a_package or _is_a_package(path)
    if not is_in_a_package:
        return False
    if path.suffix == ".py":
        return is_in_an_ignored_folder or _GENERATED_MODULE.fullmatch(path.stem) is not None
    return path.suffix == ".pyi" or trees.is_native(path.name)


def _is_a_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")  # noqa: PTH113


def _holds_a_credential(git_folder: Path) -> bool:
    """Otherwise the folder stays, since packages ask git for their version."""
    settings = [*git_folder.glob("config"), *git_folder.glob("modules/**/config")]
    return any(_CREDENTIAL.search(file.read_text("utf-8", "replace")) for file in settings if file.is_file())
