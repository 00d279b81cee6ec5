"""Verdicts on disk. One is reused only while each of the user's files that it rested on is unchanged."""

import dataclasses
import functools
import hashlib
import json
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Generic, TypeVar

import reproof
from reproof.environments.cache.store import Cache, digest, read_record, write_atomically
from reproof.protocol import codec
from reproof.repro.bug import Evidence
from reproof.search.probe import Probe
from reproof.search.used_files import LARGEST_READ_WHOLE, UsedFiles
from reproof.verdict.judge import Verdict

Value = TypeVar("Value")

# The folders of our own source whose code can change a verdict.
_JUDGING = ("protocol", "guest", "kit", "repro", "verdict", "processes", "execution", "search", "commands/matrix")


class Stored(Generic[Value]):
    """A value that holds while some facts and some files stay as they were."""

    def __init__(self, cache: Cache, value_class: type[Value], *facts: object) -> None:
        self.key = digest(harness_digest(), value_class.__name__, *facts)
        self._value_class = value_class
        self._path = cache.folder("verdicts") / f"{self.key}.json"

    def read(self) -> Value | None:
        record = read_record(self._path)
        if record is None or not _are_unchanged(record["read"], record["looked_at"]):
            return None
        return codec.read(record["value"], self._value_class)

    def write(self, value: Value, files: UsedFiles, started: int) -> None:
        """Nothing is stored where a file has changed since the time `started`, in nanoseconds."""
        record = {
            "value": codec.write(value),
            "read": {file: _content_of(file) for file in files.read},
            "looked_at": {file: _status_of(file) for file in files.looked_at},
        }
        looked_at_files = [file for file in files.looked_at if Path(file).is_file()]
        if any(_has_changed_since(file, started) for file in (*files.read, *looked_at_files)):
            self.forget()
        else:
            write_atomically(self._path, json.dumps(record))

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)


class StoredProbe:
    def __init__(self, cache: Cache, *facts: object) -> None:
        self._stored = Stored(cache, Probe, *facts)
        self.key = self._stored.key

    def read(self, evidence: Evidence | None) -> Probe | None:
        """With no `evidence`, any stored verdict will do. The search checks it again once it has some."""
        probe = self._stored.read()
        if probe is None or (evidence is not None and not probe.stands_under(evidence)):
            return None
        return dataclasses.replace(probe, cached=True)

    def write(self, probe: Probe, files: UsedFiles, started: int) -> None:
        if probe.verdict == Verdict.UNTESTABLE or probe.lacked:
            self._stored.forget()
        else:
            self._stored.write(probe, files, started)


@functools.cache
def harness_digest() -> str:
    """Equal where two machines, or two days, would judge alike."""
    package = Path(reproof.__file__).parent
    sources = [path for folder in _JUDGING for path in sorted(package.glob(f"{folder}/**/*.py"))]
    return digest([path.read_text("utf-8") for path in sources])


def _are_unchanged(contents: Mapping[str, str | None], statuses: Mapping[str, str | None]) -> bool:
    if any(_status_of(file) != status for file, status in statuses.items()):
        return False
    return all(_content_of(file) == content for file, content in contents.items())


def _has_changed_since(name: str, time: int) -> bool:
    """A file that was moved into place keeps its modification time, but gets a new time of status change."""
    try:
        status = Path(name).stat()
    except OSError:
        return False
    return max(status.st_mtime_ns, status.st_ctime_ns) >= time


def _status_of(name: str) -> str | None:
    """What a run can learn without opening the path. None where nothing is there."""
    try:
        status = Path(name).stat()
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return stat.filemode(status.st_mode)
    return f"{stat.filemode(status.st_mode)} {status.st_size} {status.st_mtime_ns}"


def _content_of(name: str) -> str | None:
    """A digest. A large file is known by its size and times, and a folder by the names in it."""
    path = Path(name)
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return digest(sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__"))
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_size > LARGEST_READ_WHOLE:
            return digest(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None
