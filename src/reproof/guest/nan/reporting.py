"""Tells the harness what the watcher meets in a repro."""

import atexit
import contextlib
import os
import sys
from typing import Any, Dict, Optional, Set, Tuple

from reproof.guest import report
from reproof.guest.nan import variables
from reproof.guest.nan.alarm import Alarm
from reproof.guest.nan.places import Stack, frames_in, user_stack
from reproof.guest.nan.watcher import watch
from reproof.guest.nan.wording import in_words
from reproof.guest.watching import children, counting, failures, warning_watch
from reproof.protocol import events
from reproof.protocol.failure import Failure
from reproof.protocol.job import Job
from reproof.protocol.sightings import NanSighting, NanStanding

_SAW_NOTHING = "it had no loss and no weight, and printed nothing, so a NaN could not show; print the result"


class Reporter:
    def __init__(self, job: Job, kind: str) -> None:
        self._job = job
        self._kind = kind
        self._main_process = os.getpid() if report.is_open() else None
        self._test: Optional[events.Began] = None
        self._sent: Set[Tuple[Any, ...]] = set()
        self._has_found_it = False
        self._watcher = watch(self._hear)
        self._tracer = None
        if job.extras.trace_nan:
            from reproof.guest.nan.tracing.tracer import Tracer

            self._tracer = Tracer(self._watcher, job.extras.trace_nan)
            self._watcher.training.after_backward = self._stop_after_the_last_step

    def start(self) -> None:
        report.listeners.append(self._follow_the_tests)
        warning_watch.watch(self._watcher.hear_of_a_warning)
        if self._main_process is None:
            atexit.register(lambda: self._watcher.finish(_script_variables()))

    def _follow_the_tests(self, event: object) -> None:
        if isinstance(event, events.Began):
            self._test = event
            self._sent.clear()
            self._has_found_it = False
            self._watcher.printing.has_printed = False
        elif isinstance(event, events.Ended) and self._test:
            is_bug = self._test.is_bug
            self._test = None
            if is_bug:
                self._finish()
            self._watcher.training.start_anew()

    def _finish(self) -> None:
        script_variables = _script_variables() if self._job.target.is_script else {}
        self._watcher.finish(script_variables)
        has_watched = self._watcher.training.backward_passes or self._watcher.printing.has_printed
        if not has_watched and not variables.has_a_loss_or_a_weight(script_variables):
            report.send(events.Doubt(_SAW_NOTHING, is_of_a_measure=True))

    def _hear(self, alarm: Alarm) -> None:
        is_in_a_control = self._test is not None and not self._test.is_bug
        if self._has_found_it or is_in_a_control or failures.muted:
            return
        stack = user_stack()
        standing = NanStanding.BUG if alarm.is_certain else NanStanding.SUSPECT
        line = stack[-1].line if stack else 0
        passes = self._watcher.training.backward_passes
        sighting = NanSighting(alarm.sink, standing, alarm.is_nan, passes, alarm.name, line)
        names_a_loss = any("loss" in frame.source.lower() for frame in frames_in(stack[-1:]))
        sighting = sighting._replace(is_of_a_loss=alarm.is_called_a_loss or names_a_loss)
        if self._tracer:
            sighting, stack = self._tracer.explain(alarm, sighting, stack)
        self._send(sighting, stack)
        if sighting.standing is NanStanding.BUG:
            self._has_found_it = True
            self._stop()

    def _send(self, sighting: NanSighting, stack: Stack) -> None:
        """A line that keeps printing one is reported again each time that the number of steps has doubled."""
        identity = sighting._replace(backward_passes=sighting.backward_passes.bit_length(), origin=None)
        if identity not in self._sent:
            self._sent.add(identity)
            frames = frames_in(stack)
            failure = Failure(ending=in_words(sighting), stack=frames, noticed_by=self._kind, sighting=sighting)
            report.send(events.Failed(failure))

    def _stop_after_the_last_step(self) -> None:
        order = self._job.extras.trace_nan
        is_in_a_bug_test = self._test is not None and self._test.is_bug
        if is_in_a_bug_test and order and order.last_step == self._watcher.training.backward_passes:
            self._stop()

    def _stop(self) -> None:
        """The rest of the training would only cost time. Another process takes a module's other tests."""
        extras = self._job.extras
        if self._test is None or os.getpid() != self._main_process or extras.debugger or extras.trace:
            return
        self._test = None
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        counting.settle_promises()
        children.report_cuda()
        report.send(events.Ended())
        report.send(events.Finished())
        os._exit(0)


def _script_variables() -> Dict[str, Any]:
    return vars(sys.modules["__main__"])
