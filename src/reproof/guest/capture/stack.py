"""Lists the calls on a failed stack that a script could make again, from the outermost to the innermost."""

import ast
import contextlib
import dis
import functools
import inspect
import itertools
from types import FrameType
from typing import Any, Callable, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from reproof.guest.capture import calls, program
from reproof.guest.capture.describing import Describer
from reproof.guest.capture.expressions import Expressions
from reproof.guest.capture.marks import last_line
from reproof.protocol.recording import Action, FailingCall, MemberTerm, Span, Term

_THE_STEP = 1 << 60  # a time after every recorded call
_OPERATIONS = (ast.Call, ast.BinOp, ast.Subscript, ast.Compare, ast.UnaryOp, ast.Attribute)
_CALLING = ("__call__", "_call_impl", "_wrapped_call_impl", "_dygraph_call_func")  # how frameworks run a model
_MOST_FRAMES = 40  # from each end of the stack


class Level(NamedTuple):
    frame: FrameType
    line: int
    instruction: int


FindCalls = Callable[[Sequence[Level], Describer], Iterator[FailingCall]]
FindNodes = Callable[[ast.stmt, Level], List[Any]]


def failing_calls(
    levels: Sequence[Level], describer: Describer, nodes_in: Optional[FindNodes] = None
) -> Iterator[FailingCall]:
    is_in_a_loop = [_is_in_a_loop(level) for level in levels]
    for index, level in enumerate(levels):
        if _MOST_FRAMES <= index < len(levels) - _MOST_FRAMES:
            continue
        outer = [(above.frame.f_code.co_filename, above.line) for above in levels[:index] if _is_users(above)]
        reader = _Reader(level, index, tuple(reversed(outer)), describer)
        with contextlib.suppress(Exception):
            entry = reader.call_that_entered()
            if entry:
                yield FailingCall(entry, index, any(is_in_a_loop[index:]), reader.body())
        if _is_users(level):
            with contextlib.suppress(Exception):
                for action in reader.calls_made(nodes_in or failing_nodes):
                    yield FailingCall(action, index + 1, any(is_in_a_loop[index + 1 :]))


def _is_users(level: Level) -> bool:
    return program.is_users_frame(level.frame)


def _is_in_a_loop(level: Level) -> bool:
    return _is_users(level) and any(isinstance(node, (ast.For, ast.While)) for node in _statements_at(level)[1])


class _Reader:
    def __init__(self, level: Level, index: int, callers: Tuple[Tuple[str, int], ...], describer: Describer) -> None:
        self._level = level
        self._index = index
        self._code = level.frame.f_code
        self._callers = callers
        self._describer = describer

    def body(self) -> Span:
        lines = [line for _, line in dis.findlinestarts(self._code) if line]
        return Span(self._code.co_filename, min(lines), max(lines))

    def calls_made(self, nodes_in: FindNodes) -> Iterator[Action]:
        """First as the source has it, and then with the arguments that it got, if the call was still watched."""
        frame = self._level.frame
        scope, statements = _statements_at(self._level)
        expressions = Expressions(frame, scope, self._describer, self._action_at)
        for node in nodes_in(statements[-1], self._level):
            term = expressions.failing_term(node, statements[-1])
            yield self._action_at(term, Span(self._code.co_filename, node.lineno, last_line(node)))
        running = calls.running.get(id(frame))
        if running and running.site.span.holds((self._code.co_filename, self._level.line)):
            yield self._action_at(running.term(self._describer, frame), running.site.span)

    def call_that_entered(self) -> Optional[Action]:
        """From the parameters, which the function may have changed since. The replay will tell."""
        name = self._code.co_name
        is_private = name.startswith("_") and not name.endswith("__") and name not in _CALLING
        if name.startswith("<") or (is_private and not _is_users(self._level)):
            return None
        if self._code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
            return None
        module = self._level.frame.f_globals.get("__name__", "")
        if not _is_users(self._level) and program.is_standard(module):
            return None
        term = self._entry_term()
        return term and Action(term, _THE_STEP * 2, None, self._callers, calls.contexts_around(self._callers))

    def _entry_term(self) -> Term:
        parameters = inspect.getargvalues(self._level.frame)
        values = parameters.locals
        name = self._code.co_name
        positional = parameters.args[: self._code.co_argcount]
        function = self._level.frame.f_globals.get(name)
        if function is not None and getattr(inspect.unwrap(function), "__code__", None) is self._code:
            callee = self._describer.term_of(function)
        elif positional and hasattr(type(values[positional[0]]), name):
            owner = values[positional.pop(0)]
            function = getattr(type(owner), name)
            callee = self._method_term(owner, name)
        else:
            return None
        keywords = {parameter: values[parameter] for parameter in parameters.args[self._code.co_argcount :]}
        if not parameters.varargs:
            defaults = getattr(inspect.unwrap(function), "__defaults__", None) or ()
            for default in reversed(defaults):
                parameter = positional.pop()
                if values[parameter] is not default:
                    keywords[parameter] = values[parameter]
        keywords.update(values[parameters.keywords] if parameters.keywords else {})
        arguments = [values[parameter] for parameter in positional]
        arguments += values[parameters.varargs] if parameters.varargs else ()
        return self._describer.call_of(None, arguments, keywords)._replace(callee=callee)

    def _method_term(self, owner: Any, name: str) -> Term:
        if name == "__init__":
            return self._describer.term_of(type(owner))
        term = self._describer.term_of(owner)
        return term if name in _CALLING else MemberTerm(term, name)

    def _action_at(self, term: Term, span: Span) -> Action:
        contexts = calls.contexts_around(((span.path, span.first), *self._callers))
        return Action(term, _THE_STEP + (self._index << 24) + span.first, span, self._callers, contexts)


@functools.lru_cache(maxsize=None)
def _tree_of(path: str) -> ast.Module:
    return ast.parse(program.sources[path])


def _statements_at(level: Level) -> Tuple[List[ast.stmt], List[ast.stmt]]:
    """The body of the frame's function, and those of its statements that hold the line, outermost first."""
    code = level.frame.f_code
    scope = _tree_of(code.co_filename).body
    statements: List[ast.stmt] = []
    inner = scope
    while True:
        holding = [statement for statement in inner if statement.lineno <= level.line <= last_line(statement)]
        if not holding:
            return scope, statements
        statement = holding[-1]
        statements.append(statement)
        inner = list(_inner_statements(statement))
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)) and code.co_name != "<module>":
            scope = statement.body
            statements = []


def _inner_statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif not isinstance(child, ast.expr):  # a handler or a case
            yield from _inner_statements(child)


def failing_nodes(statement: ast.stmt, level: Level) -> List[Any]:
    """Since Python 3.11, one. Before, each operation of the statement, in the order in which they run."""
    if isinstance(statement, ast.Raise):
        return []
    heads = [child for child in ast.iter_child_nodes(statement) if isinstance(child, (ast.expr, ast.withitem))]
    nodes = [node for head in heads for node in _operations_in(head)]
    if not hasattr(level.frame.f_code, "co_positions"):
        return [node for node in nodes if not isinstance(node, ast.Attribute)][-6:]
    positions = level.frame.f_code.co_positions()
    _, end_line, column, end_column = next(itertools.islice(positions, level.instruction // 2, None))
    ending_there = [node for node in nodes if (node.end_lineno, node.end_col_offset) == (end_line, end_column)]
    return [node for node in ending_there if node.col_offset == column][:1] or ending_there[:1]


def _operations_in(node: ast.AST) -> Iterator[Any]:
    for child in ast.iter_child_nodes(node):
        yield from _operations_in(child)
    if isinstance(node, _OPERATIONS) and not isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
        yield node
