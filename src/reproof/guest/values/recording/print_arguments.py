"""Takes down what `print` is given. The text alone has few digits, skips items, and changes with every new repr."""

import functools
import sys
from typing import Any, Callable, Dict, Iterator, Optional, Set, Tuple

from reproof.guest.values.recording.journal import Journal
from reproof.guest.values.recording.series import Series
from reproof.guest.values.recording.steps import StepRecorder
from reproof.guest.values.shelf import FileShelf
from reproof.protocol.measures import PrintSite, Value, ValueOrigin
from reproof.protocol.snapshots import Described, LongString, Opaque, PrintedText, Snapshot, StatementOutput

_print = print  # as it is before the script can replace it
Statement = Tuple[str, int]  # the name of its output, and its line


class PrintArguments:
    def __init__(self, journal: Journal, shelf: FileShelf, steps: Optional[StepRecorder]) -> None:
        self._journal = journal
        self._shelf = shelf
        self._steps = steps
        self._calls: Dict[Statement, Series] = {}
        self._with_other_output: Set[Statement] = set()
        self._is_printing = False
        journal.listeners.append(self._note_output)

    def watched(self, function: Any) -> Any:
        """The function itself, unless it prints its arguments."""
        if function is _print:
            return functools.partial(self._call, function, None)
        if function is getattr(sys.modules.get("pprint"), "pprint", _print):
            return functools.partial(self._call, function, 1)
        return function

    def values(self) -> Iterator[Value]:
        """The harness adds each one's text from the journal."""
        for statement, calls in self._calls.items():
            is_only_arguments = not (statement in self._with_other_output or calls.walker.has_opaque_parts)
            output = StatementOutput(PrintedText(""), calls.finished(), is_only_arguments)
            yield calls.as_value(statement[0], ValueOrigin.OUTPUT, output)._replace(line=statement[1])

    def _call(self, function: Callable[..., Any], count: Optional[int], *arguments: Any, **options: Any) -> Any:
        """`count` is how many of the arguments are printed, where that is not all."""
        site = self._journal.sites.now().site
        is_standard_stream = options.get("file") in (None, sys.stdout, sys.stderr)
        if site is None or not is_standard_stream or not self._journal.is_main_thread() or self._is_printing:
            return function(*arguments, **options)
        calls = self._calls.get((site.name, site.line))
        if calls is None:
            calls = self._calls[site.name, site.line] = Series(self._shelf)
        if calls.is_full:
            return function(*arguments, **options)
        self._is_printing = True
        try:
            function(*arguments, **options)
            calls.add_snapshot([_snapshot_of_argument(argument, calls) for argument in arguments[:count]])
        finally:
            self._is_printing = False
        if self._steps:
            self._steps.add_printed(site, arguments[:count])
        return None

    def _note_output(self, site: PrintSite) -> None:
        if not self._is_printing:
            self._with_other_output.add((site.name, site.line))


def _snapshot_of_argument(argument: Any, calls: Series) -> Snapshot:
    """A string may have been formatted from numbers, which may be rounded. An unreadable object is its text."""
    had_opaque_parts = calls.walker.has_opaque_parts
    snapshot = calls.snapshot(argument)
    if isinstance(snapshot, (Opaque, Described)):
        calls.walker.has_opaque_parts = had_opaque_parts
        snapshot = calls.snapshot(str(argument))
    if isinstance(snapshot, str):
        return PrintedText(snapshot)
    if isinstance(snapshot, LongString):
        return PrintedText(snapshot.content)
    return snapshot
