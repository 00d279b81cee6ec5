"""Lays today's tests over a private copy of another state of the project, and takes them away again."""

import contextlib
import itertools
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from reproof.environments.checkout import git, trees
from reproof.environments.index.locations import stamp
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.projects.files import is_named_for_tests, is_test_file
from reproof.repro.projects.states import top_of
from reproof.repro.projects.values import ProjectTest

_LARGEST_COPIED = 5_000_000  # bytes. A larger file is linked
_MOST_STAMPED = 20_000  # files
_NO_DATA = ("build", "dist", "node_modules", "__pycache__", "htmlcov", "uv.lock", "poetry.lock", "pdm.lock")
_BUILD_SETTINGS = ("pyproject.toml", "setup.cfg")


def settings_in(root: Path, test: ProjectTest) -> Path | None:
    """Where today's pytest settings go. A file that also says how to build the project gets a name of its own."""
    file = test.settings.file
    if file is None:
        return None
    place = counterpart(file, root, test)
    return place.with_name(f"reproof-today{file.suffix}") if file.name in _BUILD_SETTINGS else place


def counterpart(path: Path, root: Path, test: ProjectTest) -> Path:
    """`root` is the project's folder in the copy."""
    return Path(os.path.normpath(root / os.path.relpath(path, test.root)))


@contextlib.contextmanager
def laid_over(top: Path, root: Path, test: ProjectTest, aside: Path) -> Iterator[object]:
    """Gives what identifies today's files. `top` is the whole copy, and `aside` keeps what they replace."""
    copied = {counterpart(path, root, test): path for path in _of_the_tests(test, root)}
    if (settings := settings_in(root, test)) and test.settings.file:
        copied[settings] = test.settings.file
    data = [path for path in _untracked_data(test) if not any(map(path.is_relative_to, copied.values()))]
    linked = {counterpart(path, root, test): path for path in data}
    linked = {place: path for place, path in linked.items() if not os.path.lexists(place)}
    identity = _stamps([*copied.values(), *linked.values()])
    with contextlib.ExitStack() as undo:
        for number, (place, source) in enumerate((copied | linked).items()):
            _make_room(place, top, aside / str(number), undo)
            if place in linked:
                place.symlink_to(source)
            elif source.is_dir():
                ignore = shutil.ignore_patterns("__pycache__")
                shutil.copytree(source, place, symlinks=True, ignore=ignore, copy_function=_copy_or_link)
            elif source.exists():
                shutil.copy(source, place)
        yield identity


def _of_the_tests(test: ProjectTest, root: Path) -> list[Path]:
    """The folder of tests, or else the test with what lies beside it. A conftest.py that is gone today counts too."""
    above = [folder for folder in reversed(test.file.parents) if test.root in folder.parents]
    named = [folder for folder in above if folder.name.lower() in ("test", "tests")]
    folder = next((folder for folder in (*named, *above) if _holds_tests_alone(folder, test)), None)
    if folder is None and not is_test_file(test.file):
        reason = f"{test.file.name} is a part of the code, so it cannot stay while the code moves"
        raise Untestable(reason, Obstacle.WRONG_CODE)
    top = min(test.root, test.settings.file.parent) if test.settings.file else test.root
    conftests = [parent / "conftest.py" for parent in (folder or test.file).parents if parent.is_relative_to(top)]
    if folder:
        return [folder, *conftests]
    beside = [path for path in sorted(test.file.parent.iterdir()) if path.is_file() and is_test_file(path)]
    folders = [path for path in sorted(test.file.parent.iterdir()) if path.is_dir() and _is_for_test_data(path)]
    return [*beside, *folders, *conftests]


def _holds_tests_alone(folder: Path, test: ProjectTest) -> bool:
    if folder.name.replace("_", "-").lower() in test.own_names:
        return False
    # Inside a package, a name such as stat_tests or testing is that of code.
    is_named_so = is_named_for_tests(folder) or folder.name == "testing"
    if folder.name.lower() in ("test", "tests") or (is_named_so and folder.parent == test.root):
        return True
    modules = [Path(name) for name in trees.walk(folder) if name.endswith(".py")]
    is_a_package = (folder / "__init__.py").is_file() and (folder / "__init__.py").stat().st_size > 0
    return not is_a_package and all(is_test_file(file) or file.stem in ("conftest", "__init__") for file in modules)


def _is_for_test_data(folder: Path) -> bool:
    return folder.name in ("testdata", "test_data", "__snapshots__")


def _untracked_data(test: ProjectTest) -> list[Path]:
    """Data that git does not track belongs to no commit, so every commit gets it. Code never does."""
    if not (top_of(test.root) / ".git").exists():
        return []
    listed = git.git(test.root, "ls-files", "-z", "--others", "--directory", "--no-empty-directory").split("\0")
    new = git.git(test.root, "ls-files", "-z", "--others", "--directory", "--exclude-standard").split("\0")
    paths = []
    for name in filter(None, listed):
        path = test.root / name
        may_be_the_fix = name in new and any((folder / "__init__.py").exists() for folder in path.parents)
        if not may_be_the_fix and _is_data(path):
            paths.append(path)
    return paths


def ignored_modules(test: ProjectTest) -> frozenset[str]:
    """The last part of each name. No commit has them, as they are made by a build or a script."""
    if not (top_of(test.root) / ".git").exists():
        return frozenset()
    listed = git.git(top_of(test.root), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = [Path(name) for name in listed.split("\0") if name.endswith((".py", "/")) or trees.is_compiled(name)]
    return frozenset(path.name.partition(".")[0] for path in paths)


def _is_data(path: Path) -> bool:
    is_litter = path.name in _NO_DATA or path.name.endswith(".egg-info")
    if is_litter or (path.is_dir() and path.name.startswith(".")) or (path / "pyvenv.cfg").exists():
        return False
    names = itertools.islice(trees.walk(path), _MOST_STAMPED) if path.is_dir() else [path.name]
    return not any(name.endswith((".py", ".pyc")) or trees.is_compiled(name) for name in names)


def _stamps(paths: list[Path]) -> object:
    """Where there are too many files to look at, no stored verdict is to be reused."""
    files = (file for path in paths for file in _files_under(path))
    stamps = [(str(file), stamp(file)) for file in itertools.islice(files, _MOST_STAMPED)]
    return sorted(stamps) if len(stamps) < _MOST_STAMPED else uuid.uuid4().hex


def _files_under(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for parent, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        yield from (Path(parent, name) for name in names if Path(parent, name).is_file())


def _make_room(place: Path, top: Path, aside: Path, undo: contextlib.ExitStack) -> None:
    if not place.parent.resolve().is_relative_to(top.resolve()):  # a commit's link could lead to the user's files
        raise Untestable(f"today's {place.name} would lie outside this state of the project", Obstacle.BAD_CHECKOUT)
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        reason = f"this state of the project has a file where today's {place.name} needs a folder"
        raise Untestable(reason, Obstacle.BAD_CHECKOUT) from None
    if os.path.lexists(place):
        place.rename(aside)
        undo.callback(aside.rename, place)
    undo.callback(_remove, place)


def _remove(place: Path) -> None:
    if place.is_dir() and not place.is_symlink():
        shutil.rmtree(place)
    else:
        place.unlink(missing_ok=True)


def _copy_or_link(source: str, destination: str) -> None:
    if Path(source).stat().st_size > _LARGEST_COPIED:
        Path(destination).symlink_to(source)
    elif Path(source).is_file():
        shutil.copy(source, destination)
