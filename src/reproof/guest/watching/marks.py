"""Adds calls to a repro's syntax tree: around its imports, in its `except` blocks, and before chosen statements.

Lines keep their numbers. Nothing else is traced, so the repro's own work runs at full speed.
"""

import ast
import builtins
import re
import sys
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence, Set

from reproof.guest import report
from reproof.guest.watching import failures
from reproof.guest.watching.statements import (
    SCOPES,
    called_name,
    does_work,
    entry_function,
    gives_up,
    is_main_guard,
    is_tried,
    statements_of,
    tells,
)
from reproof.protocol import events

_NAME, _SEEN, _SPENT = "__reproof__", "__reproof_seen__", "__reproof_spent__"
COMPILED = re.compile(r"jit|compile|script|vectorize|kernel|'function'")  # a compiler would choke on a mark
_MOST_HANDLED = 100  # errors of one `except` block that are held against the signature
# What another release raises where the script does not fit it, or the machine where an input is missing.
_NEVER_EXPECTED = {"AttributeError", "TypeError", "NameError", "NotImplementedError", "ImportError", "OSError"}

also_for_scripts: List[Callable[[ast.Module], None]] = []  # adds the marks that a signature needs


class _Marks:
    """What the added calls reach, as a builtin, so that a function which is sent to a worker finds it there too."""

    def __init__(self) -> None:
        self.seen: Set[int] = set()
        self.spent: Set[int] = set()
        self._counts: Dict[int, int] = {}

    def clock(self, running: bool) -> None:
        report.send(events.Clock(running))

    def reached(self, number: int) -> None:
        self.seen.add(number)
        report.send(events.Reached(number))

    def reading_stdin(self) -> None:
        if 0 not in self.spent:
            self.spent.add(0)
            report.send(events.StdinRead())

    def skipped(self, reason: str) -> None:
        if report.is_open():
            report.send(events.Doubt(reason))

    def printed(self, expected: bool) -> None:
        error = sys.exc_info()[1]
        if isinstance(error, Exception):
            failures.fail(error, caught=True, only_if_it_matches=expected)

    def handled(self, line: int) -> None:
        self._counts[line] = self._counts.get(line, 0) + 1
        error = sys.exc_info()[1]
        if (isinstance(error, Exception) and failures.handled(error)) or self._counts[line] >= _MOST_HANDLED:
            self.spent.add(line)


def provide() -> None:
    marks = _Marks()
    vars(builtins).update({_NAME: marks, _SEEN: marks.seen, _SPENT: marks.spent})
    # What a control reached does not count.
    report.listeners.append(lambda event: marks.seen.clear() if isinstance(event, events.Began) else None)


def add_marks(module: ast.Module, must_reach: Sequence[int], is_script: bool) -> None:
    failures.marked = True
    numbered = list(statements_of(module))
    before: Dict[ast.AST, List[str]] = {}
    for number in must_reach:
        before[numbered[number]] = [f"{number} in {_SEEN} or {_NAME}.reached({number})"]
    for node in _watched(module):
        for handler in getattr(node, "handlers", ()):
            before.setdefault(handler.body[0], []).extend(_mark_for(handler, node, numbered))
        for leaving in (each for each in getattr(node, "finalbody", ()) if isinstance(each, ast.Return)):
            before.setdefault(leaving, []).append(f"{_NAME}.handled({leaving.lineno})")
    for statement in filter(_reads_stdin, numbered):
        before.setdefault(statement, []).append(f"{_NAME}.reading_stdin()")
    for early in _early_returns(entry_function(module) if is_script else None):
        before.setdefault(early, []).append(f"{_NAME}.skipped('the script returned early, at line {early.lineno}')")
    entry = entry_function(module)
    for block in [module.body, entry.body if entry else []] if is_script else ():
        _mark_last_work(block, before)
    for mark in also_for_scripts if is_script else ():
        mark(module)
    _insert(module, before, pausing=is_script)
    ast.fix_missing_locations(module)


def _reads_stdin(statement: ast.stmt) -> bool:
    own = [child for child in ast.iter_child_nodes(statement) if isinstance(child, (ast.expr, ast.withitem))]
    names = {called_name(node) for child in own for node in ast.walk(child) if isinstance(node, ast.Attribute)}
    return "fileinput.input" in names or ("sys.stdin" in names and "sys.stdin.isatty" not in names)


def _watched(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        decorators = "".join(map(ast.dump, getattr(child, "decorator_list", ())))
        if not isinstance(child, ast.expr) and not COMPILED.search(decorators):
            yield from _watched(child)


def _mark_for(handler: ast.ExceptHandler, attempt: Any, statements: List[ast.stmt]) -> List[str]:
    classes = [called_name(each).rpartition(".")[2] for each in getattr(handler.type, "elts", [handler.type]) if each]
    may_be_the_bug = not failures.signatures or any(_may_catch(classes, each) for each in failures.signatures)
    if not (any(map(tells, ast.walk(handler))) and all(tells(each) or not does_work(each) for each in handler.body)):
        watched = (
            may_be_the_bug if failures.signatures else not classes or {"Exception", "BaseException"} & set(classes)
        )
        return [f"{handler.lineno} in {_SPENT} or {_NAME}.handled({handler.lineno})"] if watched else []
    imports = (ast.Import, ast.ImportFrom)
    optional_import = isinstance(attempt.body[0], imports) and not any(map(does_work, attempt.body))
    own = set(ast.walk(attempt))
    later = [each for each in statements[statements.index(attempt) :] if each not in own]
    # The script names the class, which is not the bug's, and goes on to other work.
    foreseen = not may_be_the_bug and not _NEVER_EXPECTED & set(classes) and len(attempt.body) == 1
    return [f"{_NAME}.printed({(optional_import or foreseen) and any(map(does_work, later))})"]


def _may_catch(classes: List[str], signature: Any) -> bool:
    if not classes or {"Exception", "BaseException", ""} & set(classes):
        return True
    if not (signature.raises or signature.match or signature.where):
        return False
    wanted = getattr(builtins, signature.raises or "", None)
    known = [getattr(builtins, name, None) for name in classes]
    if not all(isinstance(each, type) for each in (wanted, *known)):
        return True
    return any(issubclass(wanted, each) or issubclass(each, wanted) for each in known)  # type: ignore[arg-type]


def _early_returns(function: Optional[ast.FunctionDef]) -> Iterator[ast.stmt]:
    """Those under a condition in the script's main function, with work still to come."""
    body = function.body if function else []
    for place, statement in enumerate(body):
        if isinstance(statement, (ast.If, ast.Try)) and any(map(does_work, body[place + 1 :])):
            for block in (each for each in ast.walk(statement) if isinstance(each, (ast.If, ast.ExceptHandler))):
                if isinstance(block.body[-1], ast.Return) and not any(map(does_work, block.body)):
                    yield block.body[-1]


def _mark_last_work(block: List[ast.stmt], before: Dict[ast.AST, List[str]]) -> None:
    """A script whose last work is under a condition, or in a loop, may end without having done it."""
    last: Any = next((each for each in reversed(block) if does_work(each) or is_tried(each)), None)
    if not isinstance(last, (ast.If, ast.For)) or "'fork'" in ast.dump(getattr(last, "test", last)):
        return
    branches = [each for each in (last.body, last.orelse) if any(map(does_work, each))]
    if branches and not any(gives_up(each[-1]) and not is_main_guard(last) for each in branches):
        for branch in branches:
            before.setdefault(branch[0], []).append(f"{-last.lineno} in {_SEEN} or {_SEEN}.add({-last.lineno})")
            _mark_last_work(branch if isinstance(last, ast.If) else [], before)
        reason = f"the script never ran its last work, under line {last.lineno}"
        block.insert(block.index(last) + 1, placed(f"{-last.lineno} in {_SEEN} or {_NAME}.skipped({reason!r})", last))


def _insert(parent: Any, before: Dict[ast.AST, List[str]], pausing: bool) -> None:
    """With `pausing`, the clock for hangs stops during each top-level import."""
    for field, value in ast.iter_fields(parent):
        if not isinstance(value, list) or not all(isinstance(node, ast.AST) for node in value):
            continue
        block = []
        for node in value:
            block += [placed(code, node) for code in before.get(node, ())]
            if not isinstance(node, ast.expr):
                _insert(node, before, pausing and not isinstance(node, SCOPES))
            if (
                pausing
                and isinstance(node, (ast.Import, ast.ImportFrom))
                and getattr(node, "module", "") != "__future__"
            ):
                paused = placed(f"try: {_NAME}.clock(False)\nfinally: {_NAME}.clock(True)", node)
                paused.body.append(node)
                block.append(paused)
            else:
                block.append(node)
        setattr(parent, field, block)


def placed(code: str, place: ast.AST) -> Any:
    statement = ast.parse(code).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement
