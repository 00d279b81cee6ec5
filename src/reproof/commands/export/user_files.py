"""The user's data files: those that a run read, those to embed, and the names that they have in an export."""

import ast
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from reproof.commands.source_text import SourceText, walk
from reproof.environments.cache.store import Cache
from reproof.errors import UsageError
from reproof.execution.result import RunResult
from reproof.protocol.events import Use
from reproof.repro.experiment import Experiment
from reproof.verdict.observation import Observation

LARGEST = 500_000  # bytes, for all embedded files together
_OF_THE_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sbin", "/sys", "/usr", "/var/cache")
_PATH_AMONG_WORDS = re.compile(r"""(?<![^\s"'=(,])/[^\s"'\\:;,(){}]+""")  # as in a command line or an f-string
_OF_PYTEST = ("conftest.py", "pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")


class UserFiles:
    """A path of this machine gives way to a relative name, so the draft shows whether it can do without the file."""

    def __init__(self, experiment: Experiment, embed: Sequence[Path | str]) -> None:
        self._experiment = experiment
        self._folder = experiment.folder
        self._outside: dict[Path, str] = {}  # the names of what is beside neither the script nor the user
        self._chosen = [_absolute(path, experiment.folder) for path in embed]
        self.named: set[Path] = set()  # the paths that were replaced
        self.embedded = _files_to_embed(self._chosen)
        for path in self._chosen:
            self.name_of(path)

    @property
    def script_name(self) -> str:
        """Where the script is among the data, for a script that looks beside its own file."""
        return self.name_of(self._experiment.repro.path.with_suffix(".py"))

    def name_of(self, path: Path) -> str:
        for folder in (self._folder, self._experiment.repro.path.parent):
            if path.is_relative_to(folder):
                return path.relative_to(folder).as_posix()
        for outer, name in self._outside.items():
            if path.is_relative_to(outer):
                return (name / path.relative_to(outer)).as_posix()
        self._outside[path] = f"files/{len(self._outside) + 1}/{path.name}"
        return self._outside[path]

    def is_embedded_folder(self, path: Path) -> bool:
        return any(path.is_relative_to(chosen) for chosen in self._chosen)

    def relocated_experiment(self) -> Experiment:
        experiment = self._experiment
        arguments = tuple(map(self._relocated_argument, experiment.arguments))
        variables = tuple((name, self._relocated(value)) for name, value in experiment.setup.variables)
        setup = replace(experiment.setup, args=arguments, variables=variables)
        return replace(experiment, setup=setup, overrides=replace(experiment.overrides, arguments=()))

    def relocated_source(self, text: str) -> str:
        source = SourceText(text)
        edits = []
        for node in walk(source.tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                relocated = self._relocated(node.value)
                if relocated != node.value:
                    edits.append(source.replacing(node, repr(relocated)))
            elif isinstance(node, ast.JoinedStr):
                edits.append(source.replacing(node, self._relocated(source.of(node))))
        return source.edited(edits)

    def _relocated_argument(self, argument: str) -> str:
        name, equals, value = argument.partition("=")
        if equals and not os.path.exists(argument):  # noqa: PTH110
            return f"{name}={self._relocated(value)}"
        return self._relocated(argument)

    def _relocated(self, text: str) -> str:
        """The text may be one path, which can hold spaces, or may have paths among its words."""
        whole = self._relocated_path(text)
        if whole != text:
            return whole
        return _PATH_AMONG_WORDS.sub(lambda path: self._relocated_path(path[0]), text)

    def _relocated_path(self, text: str) -> str:
        leaves_the_folder = os.path.isabs(text) or text.startswith(("../", "..\\"))  # noqa: PTH117
        if not leaves_the_folder or not os.path.exists(self._folder / text):  # noqa: PTH110
            return text
        path = _absolute(text, self._folder)
        is_too_general = len(path.parts) < 3 or path in self._folder.parents or path == Path(tempfile.gettempdir())
        if is_too_general or _is_everyones(path):
            return text
        if path != self._folder:
            self.named.add(path)
        return self.name_of(path) + "/" if text.endswith("/") else self.name_of(path)


def files_read_by(result: RunResult) -> set[Path]:
    return files_read_in(result.experiment, result.observations)


def files_read_in(experiment: Experiment, observations: Sequence[Observation]) -> set[Path]:
    """The user's files that a run opened, and the folders that it listed."""
    repro = experiment.repro
    searched = {experiment.folder, repro.path.parent, repro.root}  # imports and pytest list these
    paths = set()
    for observation in observations:
        for use, name in observation.used or ():
            path = Path(name)
            is_read = use in (Use.READ, Use.OPEN) and path.is_file()
            is_listed = use == Use.LIST and path.is_dir() and path not in searched
            if is_read or is_listed:
                paths.add(path)
    if not repro.outline.is_script:
        paths = {path for path in paths if path.name not in _OF_PYTEST}
    return {path for path in paths if "__pycache__" not in path.parts and not _is_everyones(path)}


def _is_everyones(path: Path) -> bool:
    """Whether any machine has such a file: it is the system's, Python's, or a download in our cache."""
    folders = [*_OF_THE_SYSTEM, os.environ.get("SYSTEMROOT"), sys.base_prefix, Cache.default().root]
    is_in_a_project = path.is_relative_to("/usr/src")  # where Docker images keep an application
    return not is_in_a_project and any(path.is_relative_to(folder) for folder in folders if folder)


def _absolute(path: Path | str, folder: Path) -> Path:
    return Path(os.path.normpath(folder / Path(path).expanduser()))


def _files_to_embed(chosen: Sequence[Path]) -> list[Path]:
    files = set()
    size = 0
    for path in chosen:
        if not path.exists():
            raise UsageError(f"--embed: there is no file {path}; give a file or a folder that the repro reads")
        for file in _files_in(path):
            if not str(file).isprintable():
                raise UsageError(f"--embed: {str(file)!r} has a control character in its name; rename it")
            files.add(file)
            size += file.stat().st_size
            if size > LARGEST:
                raise UsageError(f"--embed: with {file}, the files are above 500 KB; make the data in the script")
    return sorted(files)


def _files_in(path: Path) -> Iterator[Path]:
    """Of a folder, hidden files such as .env are left out."""
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in path.iterdir():
            is_linked_folder = child.is_symlink() and child.is_dir()
            if not child.name.startswith((".", "__pycache__")) and not is_linked_folder:
                yield from _files_in(child)
