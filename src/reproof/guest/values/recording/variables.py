"""Takes down a script's variables: each as the script ends, and what came from the package before it is lost."""

import ast
import sys
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

from reproof.guest import report
from reproof.guest.values.recording.journal import Journal
from reproof.guest.values.recording.marking import MarkedStatement, Marker, VariableScope
from reproof.guest.values.recording.series import Series
from reproof.guest.values.recording.source_lines import source_lines
from reproof.guest.values.recording.steps import StepRecorder
from reproof.guest.values.shelf import FileShelf
from reproof.guest.values.walking.objects import CODE
from reproof.guest.watching import user_files
from reproof.protocol import events
from reproof.protocol.measures import Value, ValueOrigin
from reproof.protocol.snapshots import Labelled, LongString, SizedNumber, Snapshot

Variable = Tuple[int, str]  # the line of its function, or 0 at the top level, and its name

_MOST_BYTES_ON_THE_WAY = 2**31  # so that the shelf has room for the final values
_MOST_REPEATS = 300_000  # of one mark


class Variables:
    """The marks call `before`, `after`, `looping` and `leaving`."""

    def __init__(
        self, script: str, marker: Marker, journal: Journal, shelf: FileShelf, steps: Optional[StepRecorder]
    ) -> None:
        self.spent: Set[int] = set()
        self._script = script
        self._marker = marker
        self._journal = journal
        self._shelf = shelf
        self._steps = steps
        self._repeats: Dict[int, int] = {}
        self._lines: Dict[Variable, int] = {}  # where each was last assigned
        self._overwritten: Dict[Variable, Series] = {}
        self._of_inner_functions: Dict[Variable, Series] = {}  # as each call left it
        self._of_entry_functions: Dict[Variable, Series] = {}
        self._loop_variables: Set[Variable] = set()  # whose history has each value as soon as it is assigned
        self._cut_short: Set[str] = set()

    def before(self, key: int) -> None:
        """An assignment or a `del` is about to lose the present values."""
        statement = self._enter(key)
        if statement and not self._keep_overwritten(statement, sys._getframe(1)):
            self.spent.add(key)

    def after(self, key: int) -> None:
        statement = self._enter(key)
        if statement is None:
            return
        frame = sys._getframe(1)
        self._note_assignment(statement, frame)
        if key - 1 in self.spent or not statement.scope.assigned_from_package.intersection(statement.assigned):
            self._spend_unless_stepping(key)
        else:
            frame.f_locals  # noqa: B018  # reading it again lets go of the old value, which `before` has looked at

    def looping(self, key: int) -> None:
        """A `for` has assigned its next item."""
        statement = self._enter(key)
        if statement is None:
            return
        self._note_assignment(statement, sys._getframe(1))
        self._loop_variables.update(_variable(statement.scope, name) for name in statement.assigned)
        if not self._keep_overwritten(statement, sys._getframe(1)):
            self._spend_unless_stepping(key)

    def leaving(self, key: int) -> None:
        statement = self._enter(key)
        if statement is None:
            return
        frame = sys._getframe(1)
        scope = statement.scope
        is_entry = self._is_entry(frame)
        table = self._of_entry_functions if is_entry else self._of_inner_functions
        names = [name for name in scope.names if is_entry or name in scope.assigned_from_package]
        kept = [self._keep(table, scope, name, frame) for name in names if name not in scope.global_names]
        if kept and not any(kept):
            self.spent.add(key)

    def values(self) -> Iterator[Value]:
        finals = {value.name: value for value in self._top_level_values()}
        for variable, series in self._of_entry_functions.items():
            name = self._qualified(variable) if variable[1] in finals else variable[1]
            content = series.last if series.length == 1 else series.finished()
            finals[name] = self._placed(series.as_value(name, ValueOrigin.VARIABLE, content), variable, series.last)
        yield from finals.values()
        for variable, series in self._overwritten.items():
            yield self._history(variable, series, finals.get(variable[1]))
        for variable, series in self._of_inner_functions.items():
            yield self._intermediate(self._qualified(variable), variable, series)
        if self._cut_short:
            names = ", ".join(sorted(self._cut_short)[:5])
            report.send(events.Note(f"only the first of the many values that these took were compared: {names}"))

    def _enter(self, key: int) -> Optional[MarkedStatement]:
        """None where the mark is to do nothing. Workers run in any order, so their variables are not compared."""
        self._repeats[key] = self._repeats.get(key, 0) + 1
        if self._repeats[key] > _MOST_REPEATS or not report.is_open():
            self.spent.add(key)
        if key in self.spent or not self._journal.is_main_thread():
            return None
        return self._marker.statements[key]

    def _spend_unless_stepping(self, key: int) -> None:
        if self._steps is None or self._steps.is_full:
            self.spent.add(key)

    def _note_assignment(self, statement: MarkedStatement, frame: Any) -> None:
        scope = statement.scope
        for name in statement.assigned:
            self._lines[_variable(scope, name)] = statement.line
        if self._steps is None or (scope.function and not self._is_entry(frame)):
            return
        for name in statement.assigned or statement.mentioned:
            namespace = _namespace(scope, name, frame)
            if _variable(scope, name) in self._lines and name in namespace:
                self._steps.add(name, statement.line, namespace[name])

    def _keep_overwritten(self, statement: MarkedStatement, frame: Any) -> bool:
        """Tells whether there is room for more."""
        scope = statement.scope
        names = [name for name in statement.assigned if name in scope.assigned_from_package]
        have_room = [self._keep(self._overwritten, scope, name, frame) for name in names]
        return any(have_room)

    def _keep(self, table: Dict[Variable, Series], scope: VariableScope, name: str, frame: Any) -> bool:
        """Tells whether there is room for more."""
        namespace = _namespace(scope, name, frame)
        if name not in namespace or isinstance(namespace[name], CODE):
            return True
        variable = _variable(scope, name)
        series = table.get(variable) or Series(self._shelf)
        is_final = table is self._of_entry_functions and not series.length
        if series.is_full or (self._shelf.size > _MOST_BYTES_ON_THE_WAY and not is_final):
            self._cut_short.add(name)
            return False
        series.add(namespace[name])
        table[variable] = series
        return True

    def _is_entry(self, frame: Any) -> bool:
        """Whether the top level has called this function and keeps nothing of it, as it does with a `main()`."""
        caller = frame.f_back
        while caller is not None and not user_files.is_marked(caller.f_code.co_filename):
            caller = caller.f_back
        if caller is None or caller.f_code.co_name != "<module>" or caller.f_code.co_filename != self._script:
            return False
        return isinstance(source_lines(self._script).statement_at(caller.f_lineno), (ast.Expr, ast.Raise))

    def _top_level_values(self) -> Iterator[Value]:
        namespace = vars(sys.modules["__main__"])
        names: List[str] = []
        for scope in self._marker.scopes:
            names += [name for name in scope.names if _variable(scope, name)[0] == 0]
        for name in dict.fromkeys(names):
            if name in namespace and not isinstance(namespace[name], CODE):
                series = Series(self._shelf)
                series.add(namespace[name])
                yield self._placed(series.as_value(name, ValueOrigin.VARIABLE, series.last), (0, name), series.last)

    def _history(self, variable: Variable, series: Series, final: Optional[Value]) -> Value:
        """With the final value in it, the history tells whether that differs only by the order of some workers."""
        name = f"each value of {self._qualified(variable)}"
        if final is None or final.line != self._lines.get(variable) or series.is_full:
            return self._intermediate(name, variable, series)
        if variable not in self._loop_variables:
            series.add_snapshot(final.content)
        return self._intermediate(name, variable, series)._replace(history_of=final.name)

    def _intermediate(self, name: str, variable: Variable, series: Series) -> Value:
        return self._placed(series.as_value(name, ValueOrigin.INTERMEDIATE, series.finished()), variable, series.last)

    def _placed(self, value: Value, variable: Variable, last: Snapshot) -> Value:
        line = self._lines.get(variable, 0)
        function = self._function_at(variable[0]) or "<module>"
        place = (source_lines(self._script).frame_at(line, function),) if line else ()
        return value._replace(line=line, place=place, is_from_package=self._is_from_package(variable, last))

    def _is_from_package(self, variable: Variable, snapshot: Snapshot) -> bool:
        """A list that the package was handed may hold its result. A number that it was handed cannot."""
        line, name = variable
        can_change = isinstance(snapshot, (tuple, list)) and not _is_scalar(snapshot)
        for scope in self._marker.scopes:
            is_local = name in scope.names and _variable(scope, name) != variable
            if is_local or (line and scope.line < line):
                continue
            if name in scope.assigned_from_package or (can_change and name in scope.handed_to_package):
                return True
        return False

    def _qualified(self, variable: Variable) -> str:
        line, name = variable
        return f"{name} in {self._function_at(line)}()" if line else name

    def _function_at(self, line: int) -> str:
        return next(scope.function for scope in self._marker.scopes if scope.line == line)


def _variable(scope: VariableScope, name: str) -> Variable:
    return (0, name) if name in scope.global_names else (scope.line, name)


def _namespace(scope: VariableScope, name: str, frame: Any) -> Any:
    return frame.f_globals if name in scope.global_names else frame.f_locals


def _is_scalar(snapshot: Snapshot) -> bool:
    is_spelled_out = isinstance(snapshot, Labelled) and isinstance(snapshot.content, str)
    return is_spelled_out or isinstance(snapshot, (SizedNumber, LongString))
