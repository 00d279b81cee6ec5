"""The user's files that a verdict rests on."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from reproof.execution.result import RunResult
from reproof.protocol.events import Use
from reproof.repro.files import named_in

LARGEST_READ_WHOLE = 1_000_000  # bytes
_MOST_NAMED = 3000  # files
# These find a path that leads out of the working directory: in quotes, where it may have spaces, and as a word.
_QUOTED_PATH = re.compile(r"""["']((?:/|\.\./)[^"'\n]{1,300})["']""")
_BARE_PATH = re.compile(r"(?<![\w:/.])(?:/|\.\./)[\w./+-]{1,300}")
_SYSTEM_PATH = re.compile(r"/+|/(dev|proc|sys|usr|bin)(/.*)?")


@dataclass(frozen=True)
class UsedFiles:
    read: set[str] = field(default_factory=set)  # their content counts, and for a folder the names in it
    looked_at: set[str] = field(default_factory=set)  # the run asked only whether they exist, or for their size or time


def files_used(result: RunResult) -> UsedFiles | None:
    """Those that were opened, listed or looked at, and those that the repro names. None where that is not known."""
    paths = _paths_by_use(result)
    if paths is None:
        return None
    repro = result.repro
    folders = {repro.path.parent, repro.root, result.experiment.folder}
    named_outside = _named_outside(result, paths[Use.READ], folders)
    if named_outside is None:
        return None
    named_inside = itertools.islice(named_in(repro.source, folders, result.packages), _MOST_NAMED)
    named = {*map(str, named_inside), *named_outside} - paths[Use.WRITE]

    # Imports and pytest open these folders for their own ends, and then any new file there, even a log, would count.
    searched = {str(path) for folder in folders for path in (folder, *folder.parents)}
    opened = (paths[Use.READ] | paths[Use.OPEN] | named) - searched
    read = opened | paths[Use.LIST]
    looked_at = paths[Use.LOOK] - paths[Use.WRITE] - read
    return UsedFiles(_without_bytecode(read), _without_bytecode(looked_at))


def _paths_by_use(result: RunResult) -> dict[Use, set[str]] | None:
    paths: dict[Use, set[str]] = {use: set() for use in Use}
    for observation in result.observations:
        if observation.used is None:
            return None
        for use, path in observation.used:
            paths[use].add(path)
    return paths


def _without_bytecode(paths: Iterable[str]) -> set[str]:
    return {path for path in paths if "__pycache__" not in path}


def _named_outside(result: RunResult, read: set[str], folders: set[Path]) -> set[str] | None:
    """The files outside the user's folders that compiled code may have opened. None where they are too many.

    The kernel does not tell us of those, but their paths must come from somewhere: from the repro, its arguments, its
    variables, or a file that it read.
    """
    files: set[str] = set()
    for name in _possible_paths(result, read):
        path = os.path.normpath(result.experiment.folder / name.replace("\0", ""))
        if _SYSTEM_PATH.fullmatch(path) or any(Path(path).is_relative_to(folder) for folder in folders):
            continue
        files.add(path)
        for parent, _, names in os.walk(path):
            files.add(parent)
            files.update(str(Path(parent, name)) for name in names)
            if len(files) > _MOST_NAMED:
                return None
    return files


def _possible_paths(result: RunResult, read: set[str]) -> set[str]:
    experiment = result.experiment
    passed_values = [os.environ.get(name, "") for name in experiment.overrides.pass_env]
    words = [*experiment.arguments, *dict(experiment.setup.variables).values(), *passed_values]
    paths = set(words)
    for text in (result.repro.source, *words, *map(_text_of, read)):
        paths.update(_QUOTED_PATH.findall(text), _BARE_PATH.findall(text))
    return paths


def _text_of(name: str) -> str:
    path = Path(name)
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= LARGEST_READ_WHOLE:
            return path.read_text("utf-8", "replace")
    return ""
