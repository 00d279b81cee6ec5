"""For `capture --nan`: records the step in which a NaN showed, as the recorder does for an exception."""

import ast
import functools
import os
import sys
from types import SimpleNamespace
from typing import Any, Iterator, List, Optional, Sequence, Set, Tuple

from reproof.guest.capture import calls, failures, program, stack
from reproof.guest.capture.describing import Describer
from reproof.guest.capture.marks import last_line
from reproof.guest.capture.recording import recording_text
from reproof.guest.nan.alarm import Alarm
from reproof.guest.nan.numbers import spoiled_in
from reproof.guest.nan.watcher import STEPS_BETWEEN_CHECKS, watch
from reproof.protocol.recording import CallTerm, FailingCall, Fate, FormulaTerm, MemberTerm
from reproof.protocol.sightings import NanSink

_MOST_RECORDINGS = 20  # of printed values, and of gradients that may yet be handled


class NaN(Exception):
    """It is never raised. A recording needs an exception, and the harness chooses recordings by this name."""


class NanRecorder:
    def __init__(self) -> None:
        self._watcher = watch(self._hear)
        self._training = self._watcher.training
        self._training.after_backward = self._look_at_the_gradients
        self._of_a_gradient: Optional[Tuple[str, str]] = None  # a path and a recording, until it spoils a weight
        self._printing_lines: Set[Tuple[Tuple[str, int], ...]] = set()
        self._recordings = 0
        self._is_done = False

    def finish(self) -> None:
        self._training.check_weights()

    def _look_at_the_gradients(self) -> None:
        """When a weight shows the NaN, the batch that made it is gone."""
        if self._is_done or self._training.is_scaled:
            return
        optimizer = self._training.optimizer_with_a_bad_gradient()
        if optimizer is None:
            self._of_a_gradient = None
        elif self._of_a_gradient is None and self._recordings < _MOST_RECORDINGS:
            self._of_a_gradient = self._record(functools.partial(_calls_with_a_step, optimizer))
        self._training.steps_between_checks = 1 if self._of_a_gradient else STEPS_BETWEEN_CHECKS

    def _hear(self, alarm: Alarm) -> None:
        if self._is_done or calls.busy.is_set:
            return
        if alarm.is_certain:
            self._is_done = True
            is_of_a_gradient = alarm.sink is NanSink.WEIGHT and self._of_a_gradient
            _write(self._of_a_gradient if is_of_a_gradient else self._record(stack.failing_calls), Fate.UNCAUGHT)
            return
        lines = program.lines_leading_to(sys._getframe())
        if lines not in self._printing_lines and self._recordings < _MOST_RECORDINGS:
            self._printing_lines.add(lines)
            fate = Fate.REPORTED if alarm.is_called_a_loss and alarm.is_nan else Fate.HANDLED
            find_calls = functools.partial(stack.failing_calls, nodes_in=_prints_of_spoiled_variables)
            _write(self._record(find_calls), fate if alarm.is_nan else Fate.RAISED)

    def _record(self, find_calls: stack.FindCalls) -> Optional[Tuple[str, str]]:
        self._recordings += 1
        path = os.path.join(program.order.folder, f"{os.getpid()}-{program.tick()}")
        frame = sys._getframe()
        here: Any = SimpleNamespace(tb_frame=frame, tb_lineno=frame.f_lineno, tb_lasti=frame.f_lasti)
        with calls.looking(), calls.no_warnings():
            return path, recording_text(NaN(), [here], f"{path}.values", find_calls)
        return None


def _write(recording: Optional[Tuple[str, str]], fate: Fate) -> None:
    if recording:
        path, text = recording
        with calls.looking():
            failures.write_file(f"{path}.recording", text)
            failures.write_file(f"{path}.fate", str(int(fate)))


def _calls_with_a_step(optimizer: Any, levels: Sequence[stack.Level], describer: Describer) -> Iterator[FailingCall]:
    """A bad gradient is the bug only once it is in a weight. An outer call may make the step by itself."""
    step = CallTerm(MemberTerm(describer.term_of(optimizer), "step"))
    for call in stack.failing_calls(levels, describer):
        if any(program.is_users_frame(level.frame) for level in levels[call.depth :]):
            yield call
        yield call._replace(action=call.action._replace(term=FormulaTerm("{}; {}", (call.action.term, step))))


def _prints_of_spoiled_variables(statement: ast.stmt, level: stack.Level) -> List[Any]:
    """`print(loss)` in the place of a message, whose words a script may not have."""
    variables = {**level.frame.f_globals, **level.frame.f_locals}
    names = dict.fromkeys(node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
    prints = []
    for name in names:
        if spoiled_in(variables.get(name)):
            node: Any = ast.parse(f"print({name})", mode="eval").body
            node.lineno = statement.lineno
            node.end_lineno = last_line(statement)
            prints.append(node)
    return [*prints, *stack.failing_nodes(statement, level)]
