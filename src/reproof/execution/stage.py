"""All that one try of a run is given: its view of the files, its folders and its variables."""

import contextlib
import os
from pathlib import Path
from typing import IO, Self

from reproof.execution.confinement.bytecode import Compiling
from reproof.execution.confinement.folders import Workspace
from reproof.execution.confinement.view import GUARDS_RECORD, KEEPERS_RECORD
from reproof.execution.files import view_of
from reproof.execution.launch import Launch
from reproof.execution.variables import for_one_repeat, put_first
from reproof.guest.kinds.signature import Signature, needs_quiet
from reproof.protocol import codec
from reproof.protocol.confinement import (
    BYTECODE_STORE_VARIABLE,
    BYTECODE_WANTED_VARIABLE,
    HOME_FOLDER,
    Attempt,
    Incident,
)
from reproof.repro.values import HOST


class Stage:
    def __init__(self, launch: Launch, workspace: Workspace, repeat: int) -> None:
        self.launch = launch
        self.scratch = workspace.scratch
        self.home = self.scratch / HOME_FOLDER
        self.models = self.scratch / "models"
        self.home.mkdir()
        (self.scratch / "tmp").mkdir()
        launch.bytecode.store.mkdir(parents=True, exist_ok=True)
        self.view = view_of(launch.access, workspace, launch.lessons)
        if launch.saving:
            launch.saving.give_to(self.view)
        if launch.models and launch.models.lay_out(self.models):
            self.view.has_links = True
        self.python = self.view.python(launch.python)
        self.variables = self._variables(repeat)
        self._incidents: list[Incident] = []
        # The files are opened now, since the run could put a link to one of the user's in their place.
        self._open_files = contextlib.ExitStack()
        self._wanted_bytecode = self._follow(self.scratch / "wanted-bytecode")
        self._guards_record = self._follow(self.scratch / GUARDS_RECORD)
        self._keepers_record = self._follow(launch.forks.record if launch.forks else workspace.control / KEEPERS_RECORD)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    def outside(self, path: str) -> str:
        """Our own path for one that the repro's Python has named."""
        return self.view.outside(self.launch.platform.outside(path))

    def incidents(self) -> list[Incident]:
        self._incidents += _read_incidents(self._keepers_record)
        for attempt, subject in _read_incidents(self._guards_record):
            self._incidents.append(Incident(attempt, self.launch.platform.outside(subject)))
        return list(self._incidents)

    def compiling(self) -> Compiling:
        job = self.launch.job
        is_timed = job.extras.only_time or job.extras.measure_all
        is_timed = is_timed or needs_quiet([Signature.of(table) for table in job.signatures])
        starts_slowly = self.launch.platform.name != HOST
        beside_the_run = not is_timed and not starts_slowly
        return Compiling(self.launch.bytecode, self.view, self._wanted_bytecode, beside_the_run)

    def keep_downloads(self) -> None:
        """A run that made no connection has downloaded nothing, whatever it has written among the models."""
        is_known = self.view.host.can_supervise
        has_connected = any(incident.attempt == Attempt.DOWNLOAD for incident in self.incidents())
        if self.launch.models and (has_connected or not is_known):
            self.launch.models.take_downloads(self.models, self.launch.variables.get("HF_TOKEN"))

    def _variables(self, repeat: int) -> dict[str, str]:
        launch = self.launch
        variables = for_one_repeat(launch.variables, self.home, self.view.temporary, repeat)
        variables |= {name: str(self.models / variables[name]) for name in launch.model_variables}
        variables[BYTECODE_STORE_VARIABLE] = launch.platform.inside(launch.bytecode.store)
        variables[BYTECODE_WANTED_VARIABLE] = launch.platform.inside(self.scratch / "wanted-bytecode")
        if self.python != launch.python:
            put_first(variables, "PATH", [self.python.parent])
        if launch.checkout:
            variables["REPROOF_CHECKOUT"] = launch.platform.inside(self.view.inside(launch.checkout))
        if launch.debug:
            variables["TERM"] = os.environ.get("TERM", "dumb")
        return variables

    def _follow(self, path: Path) -> IO[bytes]:
        """Gives what is appended to the file from now on."""
        path.touch()
        file = self._open_files.enter_context(path.open("rb"))
        file.seek(0, os.SEEK_END)
        return file


def _read_incidents(record: IO[bytes]) -> list[Incident]:
    incidents = []
    for line in record:
        with contextlib.suppress(codec.Unreadable):  # cut short by a kill
            incidents.append(codec.read(line.decode(errors="replace"), Incident))
    return incidents
