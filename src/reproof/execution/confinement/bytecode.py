"""Compiles the installed modules that a run had to compile for itself, so that the next run starts quickly.

No run may write bytecode that others load. It only names the sources, and a clean Python compiles the real files.
"""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple, Self

import reproof
from reproof.environments.cache.store import digest
from reproof.environments.context import Context
from reproof.environments.python.platforms import Platform
from reproof.errors import ReproofError
from reproof.execution.confinement.access import is_inside
from reproof.execution.confinement.folders import run_folder
from reproof.execution.confinement.readable import installed_paths
from reproof.execution.confinement.view import View
from reproof.processes.tree import ProcessTree
from reproof.repro.environment import Environment

_GUEST = Path(reproof.__file__).parent
_SCRIPT = _GUEST / "guest/confinement/compiling.py"
_NEEDED_TO_START = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT")
_POLL = 0.1  # seconds


class Bytecode(NamedTuple):
    """Where an environment's bytecode is kept."""

    environment: Environment
    is_ours: bool  # we built it, so its bytecode goes beside the sources
    store: Path  # for the rest: the user's own environment, the standard library and the guest
    platform: Platform
    context: Context

    @classmethod
    def of(cls, environment: Environment, is_ours: bool, platform: Platform, context: Context) -> Self:
        name = digest(environment.python, platform.name) if is_ours else digest(environment.executable)
        return cls(environment, is_ours, context.cache.folder("bytecode").resolve() / name, platform, context)

    def compile(self, sources: Sequence[Path], called_off: threading.Event) -> None:
        installed = [*installed_paths(self.environment), _GUEST]
        fields = []
        for source in sources:
            if source.suffix == ".py" and ".." not in source.parts and is_inside(source, installed):
                goes_beside = self.is_ours and source.is_relative_to(self.environment.root)
                fields += [self.platform.inside(source), "" if goes_beside else self.platform.inside(self.store)]
        if not fields:
            return
        with run_folder() as folder:
            listing = folder / "sources"
            listing.write_bytes(b"".join(os.fsencode(field) + b"\0" for field in fields))
            basics = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
            basics |= {"LANG": "C.UTF-8", "HOME": str(folder), "TMPDIR": str(folder)}
            python, variables = self.platform.command(self.environment.executable, basics, folder, self.context)
            command = [*python, "-I", "-S", "-B", self.platform.inside(_SCRIPT), self.platform.inside(listing)]
            with ProcessTree(command, folder, variables, lambda _: None) as tree:
                while not tree.wait(_POLL) and not called_off.is_set():
                    pass


class Compiling:
    """Follows a run's list of sources. Leaving the block waits for the rest of them."""

    def __init__(self, bytecode: Bytecode, view: View, wanted: IO[bytes], beside_the_run: bool) -> None:
        self._bytecode = bytecode
        self._view = view
        self._wanted = wanted
        self._beside_the_run = beside_the_run
        self._unread = b""
        self._done: set[bytes] = set()
        self._run_is_over = threading.Event()
        self._called_off = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self._run_is_over.set()
                self._thread.join()
        finally:
            self._called_off.set()
            self._run_is_over.set()
            self._thread.join()

    def _work(self) -> None:
        while not self._run_is_over.wait(_POLL):
            if self._beside_the_run:
                self._catch_up()
        self._catch_up()

    def _catch_up(self) -> None:
        *names, self._unread = (self._unread + self._wanted.read()).split(b"\0")
        new_names = [name for name in dict.fromkeys(names) if name not in self._done]
        self._done.update(new_names)
        if not new_names or self._called_off.is_set():
            return
        paths = (self._bytecode.platform.outside(os.fsdecode(name)) for name in new_names)
        try:
            self._bytecode.compile([Path(self._view.outside(path)) for path in paths], self._called_off)
        except (ReproofError, OSError):
            return  # the next run is only slower for it
