"""Verdicts on disk. One is reused only while each of the user's files that it rested on is unchanged."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import reproof
from reproof.environments.cache.store import Cache, digest, read_record, write_atomically
from reproof.execution.result import RunResult
from reproof.protocol import codec
from reproof.protocol.events import Use
from reproof.repro.bug import Evidence
from reproof.repro.files import named_in
from reproof.search.probe import Probe
from reproof.verdict.judge import Verdict

EXISTS = "?"  # before a path of which the run only asked whether it is there
_MOST_NAMED = 3000
# A path that leads out of the working directory: in quotes, where it may have spaces, or as a word.
_PATHS = (re.compile(r"""["']((?:/|\.\./)[^"'\n]{1,300})["']"""), re.compile(r"(?<![\w:/.])(?:/|\.\./)[\w./+-]{1,300}"))
_NOT_DATA = re.compile(r"/+|/(dev|proc|sys|usr|bin)(/.*)?")
_HASHED = 1_000_000  # bytes, above which a file is known by its size and time


class Stored:
    """A record that holds while some files stay as they were."""

    def __init__(self, cache: Cache, *conditions: object) -> None:
        self.key = digest(harness_digest(), *conditions)
        self._path = cache.folder("verdicts") / f"{self.key}.json"

    def read(self) -> dict[str, Any] | None:
        record = read_record(self._path)
        if record is None or any(_digest_of(file) != known for file, known in record.pop("files").items()):
            return None
        return record

    def write(self, record: dict[str, Any], files: Iterable[str], started: int) -> None:
        """Not where a file has changed since the time `started`, in nanoseconds."""
        digests = {file: _digest_of(file) for file in files}
        present = [Path(file) for file, known in digests.items() if known and not file.startswith(EXISTS)]
        if all(path.stat().st_mtime_ns < started for path in present):
            write_atomically(self._path, json.dumps(record | {"files": digests}))


class StoredProbe:
    def __init__(self, cache: Cache, *conditions: object) -> None:
        self._stored = Stored(cache, *conditions)
        self.key = self._stored.key

    def read(self, evidence: Evidence | None) -> Probe | None:
        if (record := self._stored.read()) is None:
            return None
        probe = dataclasses.replace(codec.read(record["probe"], Probe), cached=True)
        # What another search asked of it is more than this one asks.
        return probe if evidence is None or probe.stands_under(evidence) else None

    def write(self, probe: Probe, files: Iterable[str], started: int) -> None:
        if probe.verdict != Verdict.UNTESTABLE and not probe.lacked:
            self._stored.write({"probe": codec.write(probe)}, files, started)


def as_at_first(cache: Cache, key: object, points: Callable[[], set[str]], fresh: bool) -> set[str]:
    """What `points` gave when this search first ran. A repeat then takes the same path, along stored verdicts."""
    path = cache.folder("specs") / f"{digest('search', key)}.json"
    if fresh or (record := read_record(path)) is None:
        write_atomically(path, json.dumps(record := {"points": sorted(points())}))
    return set(record["points"])


def files_used(result: RunResult) -> set[str] | None:
    """Those that were opened, listed or looked for, and those that the repro names. None where that is not known."""
    uses: dict[Use, set[str]] = {use: set() for use in Use}
    for observation in result.observations:
        if observation.used is None:
            return None
        for use, path in observation.used:
            uses[use].add(path)
    repro = result.repro
    folders = {repro.path.parent, repro.root, result.experiment.folder}
    named = set(map(str, itertools.islice(named_in(repro.source, folders, result.packages), _MOST_NAMED)))
    outside = _named_outside(result, uses[Use.READ], folders)
    if outside is None:
        return None
    named |= outside
    # Imports and pytest open these folders for their own ends, and any new file there, a log even, would count.
    searched = {str(path) for folder in folders for path in (folder, *folder.parents)}
    used = (uses[Use.READ] | uses[Use.OPEN] | (named - uses[Use.WRITE])) - searched | uses[Use.LIST]
    used |= {EXISTS + path for path in uses[Use.LOOK] - uses[Use.WRITE] - used}
    return {path for path in used if "__pycache__" not in path}


def _named_outside(result: RunResult, read: set[str], folders: set[Path]) -> set[str] | None:
    """The files outside the user's folders that compiled code may have opened, where the kernel does not tell us.

    Their paths must come from somewhere: the repro, its arguments and variables, or a file that it read.
    None where they are too many.
    """
    experiment = result.experiment
    passed = (os.environ.get(name, "") for name in experiment.overrides.pass_env)
    words = [*experiment.arguments, *dict(experiment.setup.variables).values(), *passed]
    texts = [result.repro.source, *words, *map(_text_of, read)]
    names = {*words, *(name for text in texts for pattern in _PATHS for name in pattern.findall(text))}
    files: set[str] = set()
    for name in names:
        path = os.path.normpath(experiment.folder / name.replace("\0", ""))
        if not _NOT_DATA.fullmatch(path) and not any(Path(path).is_relative_to(folder) for folder in folders):
            files.add(path)
            for parent, _, inside in os.walk(path):
                files.update([parent, *(str(Path(parent, file)) for file in inside)])
                if len(files) > _MOST_NAMED:
                    return None
    return files


def _text_of(name: str) -> str:
    path = Path(name)
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= _HASHED:
            return path.read_text("utf-8", "replace")
    return ""


@functools.cache
def harness_digest() -> str:
    """Equal where two machines, or two days, would judge alike."""
    package = Path(reproof.__file__).parent
    layers = ("protocol", "guest", "kit", "repro", "verdict", "execution", "search", "commands/matrix")
    return digest([path.read_text("utf-8") for layer in layers for path in sorted(package.glob(f"{layer}/**/*.py"))])


def _digest_of(name: str) -> str | None:
    path = Path(name.removeprefix(EXISTS))
    try:
        if name.startswith(EXISTS):
            return "there" if path.exists() else None
        if path.is_dir():
            content = repr(sorted(each.name for each in path.iterdir() if each.name != "__pycache__")).encode()
        elif not path.is_file():
            return None
        elif (status := path.stat()).st_size > _HASHED:
            content = repr((status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode()
        else:
            content = path.read_bytes()
    except OSError:
        return None
    return hashlib.sha256(content).hexdigest()[:16]
