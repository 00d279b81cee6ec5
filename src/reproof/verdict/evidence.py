"""What a pass must show once the bad side is known: that the statements which failed there ran."""

import ast
import itertools

from reproof.guest.watching.statements import gives_up, is_main_guard, statements_of
from reproof.protocol.failure import Failure, Frame
from reproof.repro.bug import Evidence
from reproof.repro.outline import parse
from reproof.repro.values import Repro

# A function that one of these runs may be compiled, and a mark in it would change what is compiled.
_COMPILERS = ("/_dynamo/", "/_export/", "/export/", "/fx/", "/jit/", "/jax/", "/numba/", "/autograph/")
_BRANCHING = (ast.If, ast.Try, ast.TryStar, ast.For, ast.AsyncFor, ast.While, ast.Match)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def evidence_of(repro: Repro, failure: Failure, test: str | None) -> Evidence:
    """From a run in which the bug showed."""
    module, path = parse(repro.source), repro.path.as_posix()
    if module is None or not failure.marked:
        return Evidence(test)
    tree = _Tree(module)
    stacks = [failure.stack, *(raised.frames for raised in failure.chain[:1])]
    stacks += [failure.raised.frames] if failure.raised and failure.raised.quoted else []
    needed: set[ast.stmt] = set()
    for stack in stacks:
        plain = list(itertools.takewhile(lambda frame: not any(part in frame.path for part in _COMPILERS), stack))
        needed |= tree.to_reach(plain, path, failure.hung, first_is_implied=stack is not stacks[-1] or len(stacks) == 2)
    return Evidence(test, tuple(sorted((tree.statements.index(each), each.lineno) for each in needed)))


class _Tree:
    def __init__(self, module: ast.Module) -> None:
        self.statements = list(statements_of(module))
        self._parents = {child: parent for parent in ast.walk(module) for child in ast.iter_child_nodes(parent)}

    def to_reach(self, frames: list[Frame], path: str, hung: bool, first_is_implied: bool) -> set[ast.stmt]:
        own = [(place, at) for place, each in enumerate(frames) if each.path == path and (at := self._at(each.line))]
        if hung and own:  # where a hang is caught varies, and a fixed release may never enter the loop
            loops = [each for each in self._around(own[0][1]) if isinstance(each, ast.For | ast.While)]
            own = [(own[0][0], loops[-1] if loops else own[0][1])]
        giving_up = bool(own) and gives_up(own[-1][1])
        while giving_up and own:  # that statement runs only with the bug, so it is the condition that must run
            place, statement = own.pop()
            around = self._around(statement)
            if condition := self._condition_of(statement):
                own.append((place, condition))
            function = self._function_of(statement)
            returns = function is not None and any(isinstance(each, ast.Return) for each in ast.walk(function))
            giving_up = not returns and not any(isinstance(each, _BRANCHING) for each in around)
        needed, previous = set(), -1
        for place, statement in own:
            statement = self._out_of_handlers(statement)
            function = self._function_of(statement)
            is_called = place == previous + 1 and (
                previous >= 0 or function is None or (first_is_implied and function.name.startswith("test"))
            )
            if not (is_called and self._always_runs(statement, function)):
                needed.add(statement)
            previous = place
        return needed

    def _at(self, line: int) -> ast.stmt | None:
        """The innermost."""
        return next((each for each in reversed(self.statements) if each.lineno <= line <= (each.end_lineno or 0)), None)

    def _around(self, node: ast.AST) -> list[ast.stmt]:
        """The statements that hold it inside its function, innermost first."""
        found = []
        while not isinstance(node := self._parents[node], (ast.Module, *_FUNCTIONS)):
            found += [node] if isinstance(node, ast.stmt) and not is_main_guard(node) else []
        return found

    def _function_of(self, node: ast.AST) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        while not isinstance(node := self._parents[node], (ast.Module, *_FUNCTIONS)):
            pass
        return None if isinstance(node, ast.Module) else node

    def _condition_of(self, statement: ast.stmt) -> ast.stmt | None:
        condition = next((each for each in self._around(statement) if isinstance(each, _BRANCHING)), None)
        while condition and isinstance(outer := self._parents[condition], ast.If) and outer.orelse == [condition]:
            condition = outer  # an `elif`
        return condition

    def _out_of_handlers(self, statement: ast.stmt) -> ast.stmt:
        """An `except` block runs only after a failure."""
        for outer in self._around(statement):
            if any(statement in ast.walk(handler) for handler in getattr(outer, "handlers", ())):
                statement = outer
        return statement

    def _always_runs(self, statement: ast.stmt, function: ast.stmt | None) -> bool:
        earlier = (
            (each for each in ast.walk(function) if getattr(each, "lineno", 0) < statement.lineno) if function else ()
        )
        return not self._around(statement) and not any(isinstance(each, ast.Return | ast.Yield) for each in earlier)
