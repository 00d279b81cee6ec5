"""Starts to take down a run's values, and reports them once its work is over."""

import atexit
import builtins
import os
import sys
import types
from typing import Any, Optional, Tuple

from reproof.guest import report
from reproof.guest.values.recording import marking
from reproof.guest.values.recording.journal import journal_for
from reproof.guest.values.recording.layer_calls import LayerCalls
from reproof.guest.values.recording.print_arguments import PrintArguments
from reproof.guest.values.recording.source_lines import source_lines
from reproof.guest.values.recording.steps import StepRecorder
from reproof.guest.values.recording.variables import Variables
from reproof.guest.values.shelf import FileShelf
from reproof.guest.watching import marks
from reproof.guest.watching.hooks import after_import, around
from reproof.guest.watching.measuring import Work, follow
from reproof.protocol import events
from reproof.protocol.job import Job
from reproof.protocol.measures import SHELF_FILE, Measures

# The calls by which a run starts a worker: a module, a class and a method.
_WORKER_STARTS = (
    ("threading", "Thread", "start"),
    ("multiprocessing.process", "BaseProcess", "start"),
    ("subprocess", "Popen", "__init__"),
)


class _ValueWatch(Work):
    def __init__(self, job: Job) -> None:
        self._job = job
        self._folders = _folders_of_the_run(job)
        self._has_workers = False
        journal = self._journal = journal_for(job)
        shelf = FileShelf(os.path.join(job.folder, SHELF_FILE))
        self._steps = StepRecorder(journal, shelf) if job.extras.step_by_step else None
        self._layers = LayerCalls(journal, shelf) if job.extras.layer_calls else None
        self._marker = marking.Marker(job.target.path, job.extras.step_by_step)
        self._variables = Variables(job.target.path, self._marker, journal, shelf, self._steps)
        self._arguments = PrintArguments(journal, shelf, self._steps)

    def install(self) -> None:
        variables = self._variables
        called_by_marks = types.SimpleNamespace(
            spent=variables.spent,
            before=variables.before,
            after=variables.after,
            looping=variables.looping,
            leaving=variables.leaving,
            watched=self._arguments.watched,
        )
        setattr(vars(builtins)[marks.CALLS], marking.ATTRIBUTE, called_by_marks)
        marks.also_for_scripts.append(self._marker.mark)
        if self._job.target.is_script:  # its threads and its exit handlers may still change its variables
            atexit.register(self.done)
        else:
            follow(self)
        if self._steps:
            self._steps.watch_layers()
        if self._layers:
            self._layers.install()
        for module, owner, method in _WORKER_STARTS:
            self._note_workers(module, owner, method)

    def done(self) -> None:
        if not self._journal.is_main_thread():  # a child runs the exit handlers too
            return
        final_values = [*self._variables.values(), *self._arguments.values()]
        measures = Measures(
            values=(*(self._steps.values if self._steps else ()), *final_values),
            has_workers=self._has_workers,
            script_strings=source_lines(self._job.target.path).strings(),
            folders=self._folders,
            layer_calls=self._layers.finished() if self._layers else (),
        )
        report.send(events.Measured(measures))

    def _note_workers(self, module_name: str, owner: str, method: str) -> None:
        def start_worker(start: Any, *arguments: Any, **options: Any) -> Any:
            self._has_workers = True
            return start(*arguments, **options)

        after_import(module_name, lambda module: around(getattr(module, owner), method)(start_worker))


_watch: Optional[_ValueWatch] = None


def watch_all_values(job: Job) -> None:
    global _watch
    if _watch is None:
        _watch = _ValueWatch(job)
        _watch.install()


def _folders_of_the_run(job: Job) -> Tuple[str, ...]:
    """Each is another folder on the other side. The longest comes first, as one may be inside another."""
    folders = {sys.prefix, sys.base_prefix, os.path.dirname(job.folder), job.code.checkout, job.code.application}
    folders.update(os.environ.get(name) for name in ("HOME", "TMPDIR"))
    deep_folders = [folder for folder in folders if folder and os.path.dirname(folder) != folder]
    return tuple(sorted(deep_folders, key=len, reverse=True))
