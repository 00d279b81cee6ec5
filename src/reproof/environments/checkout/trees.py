"""A user's source tree: what it holds, and private copies of it. The tree itself is only ever read."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from reproof.environments.cache.store import digest
from reproof.environments.checkout import git
from reproof.environments.index.locations import stamp

SOURCE_FOLDERS = ("src", "", "lib", "python")
_NATIVE = {".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh", ".pyx", ".pxd", ".rs", ".f", ".f90", ".go", ".mm"}
_NATIVE_BUILDS = {"CMakeLists.txt", "meson.build", "Cargo.toml", "configure"}
_COMPILING = re.compile(r"Extension\(|ext[_-]modules|cythonize|maturin|scikit.build|mesonpy|rust_extensions")
_LITTER = re.compile(r"\..*|__pycache__|node_modules|.*\.egg-info")
_BUILD_TABLE = re.compile(r"^\W*\[(project|build-system)\]", re.MULTILINE)
_NAME_SETTING = re.compile(r"""^\s*(?:(?:setuptools\.)?setup\()?name\s*=\s*["']([\w.-]+)["']""", re.MULTILINE)
_LARGEST_HASHED = 5_000_000  # bytes. A larger file is known by its size and time


def is_native(path: str) -> bool:
    """Whether the file is a compiler's input."""
    return PurePosixPath(path).suffix.lower() in _NATIVE or PurePosixPath(path).name in _NATIVE_BUILDS


def is_compiled(path: str) -> bool:
    return re.search(r"\.(so(\.[\d.]+)?|pyd|dll|dylib)$", path) is not None


def build_settings(tree: Path) -> str | None:
    """The text of the files that say how to build the tree. None where there are none."""
    setup_script = _text_of(tree / "setup.py")
    pyproject = _text_of(tree / "pyproject.toml")
    if (tree / "setup.py").is_file() or _BUILD_TABLE.search(pyproject):
        return f"{setup_script}\n{pyproject}"
    return None


def declared_name(tree: Path) -> str | None:
    settings = build_settings(tree) or ""
    if "[project]" in settings:
        settings = settings[settings.index("[project]") :]
    setting = _NAME_SETTING.search(settings)
    return setting[1] if setting else None


def holds_package(tree: Path, package: str) -> bool:
    module = package.replace("-", "_")
    return any(
        (tree / folder / name).is_file()
        for folder in SOURCE_FOLDERS
        for name in (f"{module}.py", f"{module}/__init__.py")
    )


def needs_compiling(tree: Path) -> bool:
    return _COMPILING.search(build_settings(tree) or "") is not None


def files_in(tree: Path) -> list[str]:
    """What git does not ignore. Outside a repository, all but build output and hidden folders."""
    if not (tree / ".git").exists():
        return sorted(path for path in walk(tree) if path.partition("/")[0] not in ("build", "dist"))
    paths = set()
    listed = git.git(tree, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    for path in filter(None, listed):
        if (tree / path).is_dir():  # a submodule, or a link
            paths |= {f"{path.rstrip('/')}/{inner}" for inner in walk(tree / path)}
        elif (tree / path).is_file() and not path.startswith((".venv/", ".nox/")) and "__pycache__" not in path:
            paths.add(path)
    # setuptools would take a stale build/lib over the sources.
    return sorted(path for path in paths if not path.startswith("build/lib"))


def walk(folder: Path) -> Iterator[str]:
    """The paths of the files under it, without hidden folders, caches and virtual environments."""
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not _is_litter(Path(parent, name))]
        for name in names:
            file = Path(parent, name)
            if file.is_file():
                yield file.relative_to(folder).as_posix()


def fingerprint(tree: Path) -> str:
    """It changes when any of the tree's files does."""
    return digest([(path, _mark(tree / path)) for path in files_in(tree)])


def copy_tree(tree: Path, destination: Path) -> Path:
    if (tree / ".git").exists():  # builds often ask git for the version
        git.clone(tree, destination)
        has_commits = git.git(tree, "rev-list", "--all", "-1")
        if has_commits:
            git.git(destination, "reset", "--quiet")
    destination.mkdir(exist_ok=True)
    for name in files_in(tree):
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tree / name, destination / name)
        (destination / name).chmod((tree / name).stat().st_mode | 0o600)
    return destination


def _text_of(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""


def _is_litter(folder: Path) -> bool:
    return bool(_LITTER.fullmatch(folder.name)) or (folder / "pyvenv.cfg").exists()


def _mark(file: Path) -> object:
    if file.stat().st_size >= _LARGEST_HASHED:
        return stamp(file)
    return hashlib.sha256(file.read_bytes()).hexdigest()
