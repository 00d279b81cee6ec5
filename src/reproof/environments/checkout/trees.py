"""A user's source tree: what it holds, and private copies of it. The tree itself is only ever read."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from reproof.environments.cache.store import digest
from reproof.environments.checkout import git
from reproof.environments.index.sources import stamp

SOURCE_FOLDERS = ("src", "", "lib", "python")
_NATIVE = {".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh", ".pyx", ".pxd", ".rs", ".f", ".f90", ".go", ".mm"}
_NATIVE_BUILDS = {"CMakeLists.txt", "meson.build", "Cargo.toml", "configure"}
_COMPILING = re.compile(r"Extension\(|ext[_-]modules|cythonize|maturin|scikit.build|mesonpy|rust_extensions")
_LITTER = re.compile(r"\..*|__pycache__|node_modules|.*\.egg-info")


def is_native(path: str) -> bool:
    """Whether the file is a compiler's input."""
    return PurePosixPath(path).suffix.lower() in _NATIVE or PurePosixPath(path).name in _NATIVE_BUILDS


def is_compiled(path: str) -> bool:
    return re.search(r"\.(so(\.[\d.]+)?|pyd|dll|dylib)$", path) is not None


def build_settings(tree: Path) -> str | None:
    """The text of the files that say how to build the tree; None where there are none."""
    texts = {
        name: (tree / name).read_text("utf-8", "replace")
        for name in ("setup.py", "pyproject.toml")
        if (tree / name).is_file()
    }
    if "setup.py" in texts or re.search(
        r"^\W*\[(project|build-system)\]", texts.get("pyproject.toml", ""), re.MULTILINE
    ):
        return "\n".join(texts.values())
    return None


def declared_name(tree: Path) -> str | None:
    settings = build_settings(tree) or ""
    project = settings[max(0, settings.find("[project]")) :]
    found = re.search(r"""^\s*(?:(?:setuptools\.)?setup\()?name\s*=\s*["']([\w.-]+)["']""", project, re.MULTILINE)
    return found[1] if found else None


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
    """What git does not ignore; outside a repository, all but build output and hidden folders."""
    if not (tree / ".git").exists():
        return sorted(path for path in walk(tree) if path.partition("/")[0] not in ("build", "dist"))
    found = set()
    for name in git.git(tree, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if name and (tree / name).is_dir():  # a submodule, or a link
            found |= {f"{name.rstrip('/')}/{inner}" for inner in walk(tree / name)}
        elif (tree / name).is_file() and not name.startswith((".venv/", ".nox/")) and "__pycache__" not in name:
            found.add(name)
    # setuptools would take a stale build/lib over the sources.
    return sorted(name for name in found if not name.startswith("build/lib"))


def walk(folder: Path) -> Iterator[str]:
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [
            n for n in subfolders if not _LITTER.fullmatch(n) and not Path(parent, n, "pyvenv.cfg").exists()
        ]
        yield from (file.relative_to(folder).as_posix() for name in names if (file := Path(parent, name)).is_file())


def fingerprint(tree: Path, files: list[str]) -> str:
    def mark(file: Path) -> object:
        return hashlib.sha256(file.read_bytes()).hexdigest() if file.stat().st_size < 5_000_000 else stamp(file)

    return digest([(name, mark(tree / name)) for name in files])


def copy_tree(tree: Path, destination: Path) -> Path:
    if (tree / ".git").exists():  # builds often ask git for the version
        git.clone(tree, destination)
        if git.git(tree, "rev-list", "--all", "-1"):
            git.git(destination, "reset", "--quiet")
    destination.mkdir(exist_ok=True)
    for name in files_in(tree):
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tree / name, destination / name)
        (destination / name).chmod((tree / name).stat().st_mode | 0o600)
    return destination
