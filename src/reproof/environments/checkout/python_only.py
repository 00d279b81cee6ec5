"""A commit that differs from a built one only in Python files can run over that build's binaries.

The rule errs on the side of a refusal. Each changed file must be one that the build copied as it is, or one that no
build reads, such as a test.
"""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from reproof.environments.cache.copies import Copy
from reproof.environments.checkout import git, trees
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.projects.states import top_of

_PYTHON = {".py", ".pyi"}
_PROSE = {".md", ".rst"}
_BESIDE_THE_BUILD = re.compile(r"(?i)docs?|tests?|examples?|benchmarks?|\.(github|ci|circleci|buildkite)")  # folders
_BUILD_SCRIPTS = {"setup.py", "build.py", "hatch_build.py", "pdm_build.py"}
_HOUSEKEEPING = {".gitignore", ".mailmap", ".pre-commit-config.yaml", ".flake8", ".lintrunner.toml", "CODEOWNERS"}
_HOLD_THE_VERSION = {"pyproject.toml", "setup.py", "setup.cfg", "version.txt", "VERSION"}
_VERSION_LINE = re.compile(r"""(?i)(version *= *)?["']?\d+(\.\w+)+["']?,?""")
_BUILD_FILES = (
    "*CMakeLists.txt",
    "*.cmake",
    "*meson.build",
    "*Makefile",
    "*setup.py",
    "*build.py",
    "*build.rs",
    "*build.sh",
)
_ONLY_NAMES_IT = re.compile(r"""\s*(#.*|(["'][\w./-]+["'],?\s*)+)""")  # a comment, or an item in a list of files
_RELATIVE_PATH = re.compile(r"(?<!\S)(?:\./)?((?:[\w-]+/)*[\w-]+\.\w+)")  # of a script, in a command
_PLAIN_FILE_MODES = ("100644", "100755", "000000")  # the last is git's for a file that is not there


class NeedsCompiling(Untestable):
    """The build's binaries may not be those of the commit."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, Obstacle.NEEDS_BUILD)


@dataclass(frozen=True)
class _Change:
    path: str  # from the repository's top
    is_plain_file: bool
    old_blob: str | None
    new_blob: str | None


@dataclass(frozen=True)
class BuiltCommit:
    commit: str
    project: Path  # the project's folder in a clone
    site: Path  # where the build is installed
    files: frozenset[str]  # of the build, by their path inside a wheel
    command: str = ""  # that built it, if the user gave one


def may_be_python_only(clone: Path, older: str, newer: str, changed: Iterable[str]) -> bool:
    """A quick look, mostly at the names of the changed files. `Overlay.between` decides."""
    others = [path for path in changed if not _is_module(path) and not _is_beside_the_build(path)]
    if not all(PurePosixPath(path).name in _HOLD_THE_VERSION for path in others):
        return False
    return all(_only_bumps_the_version(clone, older, newer, path) for path in others)


@dataclass(frozen=True)
class Overlay:
    """The files that turn one commit's build into another's."""

    clone: Path
    blobs: dict[str, str | None]  # by the path inside the wheel. None for a file that is removed

    @classmethod
    def between(cls, built: BuiltCommit, commit: str) -> "Overlay":
        """Raises `NeedsCompiling`."""
        clone = top_of(built.project)
        changes = _changes(clone, built.commit, commit)
        layout = _Layout(clone, built.site, built.files, _source_folder(clone, built))
        blobs = {}
        for change in changes:
            if _only_bumps_the_version(clone, built.commit, commit, change.path):
                continue
            if place := layout.place_of(change):
                blobs[place] = change.new_blob
        _refuse_what_the_build_runs(clone, built, blobs)
        return cls(clone, blobs)

    def lay_over(self, copy: Copy) -> None:
        for path, blob in self.blobs.items():
            copy.put(path, _content(self.clone, blob) if blob else None)


@dataclass(frozen=True)
class _Layout:
    """Where a build has put the repository's files."""

    clone: Path
    site: Path
    files: Collection[str]  # by the path inside the wheel
    source_folder: PurePosixPath

    def place_of(self, change: _Change) -> str | None:
        """None where the file does not matter to the build. Raises `NeedsCompiling`."""
        place = self._installed_as(change)
        if place is None:
            if _is_beside_the_build(change.path):
                return None
            raise NeedsCompiling(f"{change.path} has changed, which may affect what is compiled")
        is_text = _is_module(change.path) or PurePosixPath(place).suffix in _PROSE
        if not is_text or not change.is_plain_file or self._is_in_a_generator(place):
            raise NeedsCompiling(f"{change.path} has changed, which may affect what is compiled")
        if self._is_compiled(place):
            raise NeedsCompiling(f"{change.path} has changed, and the build has it in compiled form")
        if place in self.files and not self._is_copy_of(place, change.old_blob):
            raise NeedsCompiling(f"{change.path} has changed, and the build does not copy that file as it is")
        return place

    def _installed_as(self, change: _Change) -> str | None:
        path = PurePosixPath(change.path)
        if not path.is_relative_to(self.source_folder):
            return None
        place = path.relative_to(self.source_folder)
        if str(place) in self.files:
            return str(place)
        if change.old_blob or not _is_module(change.path):
            return None
        # A new module goes where its neighbours are. The tests inside a package are often left out of its wheel.
        folder = str(place.parent) if _is_beside_the_build(change.path) else place.parts[0]
        return str(place) if any(file.startswith(f"{folder}/") for file in self.files) else None

    def _is_in_a_generator(self, place: str) -> bool:
        """A package such as torchgen is installed beside torch, and also writes C++ for its build."""
        top = place.partition("/")[0]
        return top.endswith("gen") and f"{top.removesuffix('gen').rstrip('_')}/__init__.py" in self.files

    def _is_compiled(self, place: str) -> bool:
        """Cython and mypyc compile a module, and may leave its source beside the binary."""
        module = place.rpartition(".")[0]
        return any(file.startswith(f"{module}.") and trees.is_compiled(file) for file in self.files)

    def _is_copy_of(self, place: str, blob: str | None) -> bool:
        if blob is None:
            return False
        return (self.site / place).read_bytes().splitlines() == _content(self.clone, blob).splitlines()


def _is_module(path: str) -> bool:
    file = PurePosixPath(path)
    return file.suffix in _PYTHON and file.name not in _BUILD_SCRIPTS


def _is_beside_the_build(path: str) -> bool:
    if trees.is_native(path):
        return False
    file = PurePosixPath(path)
    if file.suffix in _PROSE or file.name in _HOUSEKEEPING:
        return True
    return any(map(_BESIDE_THE_BUILD.fullmatch, file.parent.parts))


def _only_bumps_the_version(clone: Path, older: str, newer: str, path: str) -> bool:
    if PurePosixPath(path).name not in _HOLD_THE_VERSION or path.count("/"):  # a deeper one may be a library's
        return False
    diff = git.git(clone, "diff-tree", "-U0", older, newer, "--", f":(literal){path}")
    lines = [line[1:].strip() for line in diff.partition("\n@@")[2].splitlines() if line.startswith(("+", "-"))]
    return len(lines) == 2 and all(map(_VERSION_LINE.fullmatch, lines))


def _changes(clone: Path, built: str, commit: str) -> list[_Change]:
    fields = git.git(clone, "diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", built, commit).split("\0")[:-1]
    changes = []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, status = facts.removeprefix(":").split()
        change = _Change(
            path,
            is_plain_file=old_mode in _PLAIN_FILE_MODES and new_mode in _PLAIN_FILE_MODES,
            old_blob=None if status == "A" else old_blob,
            new_blob=None if status == "D" else new_blob,
        )
        changes.append(change)
    return changes


def _source_folder(clone: Path, built: BuiltCommit) -> PurePosixPath:
    """The folder of the repository in which most of the wheel's files are."""
    tracked = set(git.git(clone, "ls-tree", "-r", "-z", "--name-only", built.commit).split("\0"))
    project = PurePosixPath(built.project.relative_to(clone))

    def files_found(folder: PurePosixPath) -> int:
        return sum(str(folder / file) in tracked for file in built.files)

    return max((project / name for name in sorted(trees.SOURCE_FOLDERS)), key=files_found)


def _refuse_what_the_build_runs(clone: Path, built: BuiltCommit, places: Iterable[str]) -> None:
    """An installed module may also be a generator of code, which one of the build's files then names."""
    modules = [PurePosixPath(place) for place in places if place.endswith(".py")]
    names = [name for module in modules if not module.name.startswith("__") for name in _names_of(module)]
    if not names:
        return
    patterns = [f"-e{name}" for name in names]
    scripts = [f":(literal){path}" for path in _RELATIVE_PATH.findall(built.command)]
    arguments = ["-hIFw", "--no-line-number", "--no-color", *patterns, built.commit, "--", *_BUILD_FILES, *scripts]
    for line in [built.command, *git.git(clone, "grep", *arguments, codes=(0, 1)).splitlines()]:
        name = next((name for name in names if name in line), None)
        if name and not _ONLY_NAMES_IT.fullmatch(line):
            raise NeedsCompiling(f"{name} has changed, and the build may run it")


def _names_of(module: PurePosixPath) -> list[str]:
    """As a file, and as it is imported."""
    if len(module.parts) == 1:
        return [module.name]
    *package, stem = module.with_suffix("").parts
    return [module.name, ".".join([*package, stem]), f"{'.'.join(package)} import {stem}"]


def _content(clone: Path, blob: str) -> bytes:
    return os.fsencode(git.git(clone, "cat-file", "blob", blob))
