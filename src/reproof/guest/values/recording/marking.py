"""Adds the calls to a script's syntax tree by which its variables and its `print` calls are watched.

| statement | becomes |
| --- | --- |
| `x = f()` | `values.before(KEY); x = f(); values.after(KEY)` |
| `def f(): BODY` | `def f(): try: BODY; finally: values.leaving(KEY)` |
| `f(x)` | `values.watched(f)(x)`, which is `f(x)` unless `f` turns out to be `print` |

Each call is skipped once its key is in `values.spent`, so that a long loop runs at nearly its own speed.
"""

import ast
from typing import Any, FrozenSet, Iterator, List, NamedTuple, Set, Tuple

from reproof.guest.values.recording.source_lines import FUNCTIONS
from reproof.guest.watching import marks

ATTRIBUTE = "values"  # of the builtin that the other marks call
_VALUES = f"{marks.CALLS}.{ATTRIBUTE}"
_BLOCKS = ("body", "orelse", "finalbody")


class VariableScope(NamedTuple):
    """The script's top level, or one of its functions."""

    function: str  # empty for the top level
    line: int
    names: Tuple[str, ...]  # that it assigns, in the order of the text
    global_names: FrozenSet[str]  # that it declares
    assigned_from_package: FrozenSet[str]
    handed_to_package: FrozenSet[str]  # the package may have changed these in place


class MarkedStatement(NamedTuple):
    scope: VariableScope
    line: int
    assigned: Tuple[str, ...]
    mentioned: Tuple[str, ...]


class Marker:
    def __init__(self, path: str, step_by_step: bool) -> None:
        self.statements: List[MarkedStatement] = []  # a mark's key is its place here
        self.scopes: List[VariableScope] = []
        self._path = path
        self._step_by_step = step_by_step

    def mark(self, module: ast.Module) -> None:
        functions = [node for node in ast.walk(module) if isinstance(node, FUNCTIONS)]
        for owner in (module, *functions):
            scope = self._scope_of(owner)
            self.scopes.append(scope)
            owner.body = self._block(owner.body, scope)
            if owner is not module and scope.assigned_from_package | (scope.handed_to_package & set(scope.names)):
                self._mark_exit(owner, scope)

    def _scope_of(self, owner: Any) -> VariableScope:
        statements = list(_statements_in(owner.body))
        package_lines = marks.package_lines(self._path)
        with_package = [statement for statement in statements if statement.lineno in package_lines]
        imported = {
            alias.asname or alias.name.partition(".")[0]
            for statement in statements
            if isinstance(statement, (ast.Import, ast.ImportFrom))
            for alias in statement.names
        }
        assigned = [name for statement in statements for name in _names_in(statement, ast.Store)]
        assigned += [statement.name for statement in owner.body if isinstance(statement, ast.ClassDef)]
        declared = [name for statement in statements if isinstance(statement, ast.Global) for name in statement.names]
        return VariableScope(
            function=getattr(owner, "name", ""),
            line=getattr(owner, "lineno", 0),
            names=tuple(name for name in dict.fromkeys(assigned) if name not in imported),
            global_names=frozenset(declared),
            assigned_from_package=frozenset(name for used in with_package for name in _names_in(used, ast.Store)),
            handed_to_package=frozenset(name for used in with_package for name in _names_in(used, ast.Load)),
        )

    def _block(self, block: List[ast.stmt], scope: VariableScope) -> List[ast.stmt]:
        return [marked for statement in block for marked in self._statement(statement, scope)]

    def _statement(self, statement: Any, scope: VariableScope) -> List[ast.stmt]:
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            return [statement]
        assigned = _names_in(statement, (ast.Store, ast.Del))
        marked = MarkedStatement(scope, statement.lineno, assigned, _names_in(statement, ast.Load))
        for owner, field in _blocks_of(statement):
            setattr(owner, field, self._block(getattr(owner, field), scope))
        is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        if is_call:
            _watch_callee(statement.value)
        may_change_values = is_call or isinstance(statement, (ast.Assign, ast.AugAssign))
        if isinstance(statement, (ast.For, ast.AsyncFor)):
            statement.body.insert(0, self._call("looping", marked, statement))
        elif isinstance(statement, (ast.With, ast.AsyncWith)):
            statement.body.insert(0, self._call("after", marked, statement))
        elif isinstance(statement, (ast.Assign, ast.AnnAssign, ast.Delete)) and assigned:
            return [self._call("before", marked, statement), statement, self._call("after", marked, statement)]
        elif may_change_values and (assigned or self._step_by_step):
            return [statement, self._call("after", marked, statement)]
        return [statement]

    def _mark_exit(self, function: Any, scope: VariableScope) -> None:
        start = 0 if ast.get_docstring(function, clean=False) is None else 1
        wrapper = marks.placed("try: pass\nfinally: pass", function.body[-1])
        wrapper.finalbody = [self._call("leaving", MarkedStatement(scope, scope.line, (), ()), function.body[-1])]
        wrapper.body = function.body[start:]
        function.body[start:] = [ast.copy_location(wrapper, wrapper.body[0])]

    def _call(self, method: str, marked: MarkedStatement, place: ast.AST) -> Any:
        key = len(self.statements)
        self.statements.append(marked)
        return marks.placed(f"{key} in {_VALUES}.spent or {_VALUES}.{method}({key})", place)


def _watch_callee(call: ast.Call) -> None:
    """A method of a value, such as `results.append`, is left alone: it is called too often, and is never `print`."""
    is_in_a_module = isinstance(call.func, ast.Attribute) and call.func.attr in ("print", "pprint")
    if isinstance(call.func, ast.Name) or is_in_a_module:
        watched = marks.placed(f"{_VALUES}.watched(0)", call.func).value
        watched.args = [call.func]
        call.func = watched


def _blocks_of(statement: ast.stmt) -> Iterator[Tuple[ast.AST, str]]:
    for owner in (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        for field in _BLOCKS:
            if getattr(owner, field, None):
                yield owner, field


def _statements_in(block: List[ast.stmt]) -> Iterator[ast.stmt]:
    """Those of one scope."""
    for statement in block:
        if not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            yield statement
            for owner, field in _blocks_of(statement):
                yield from _statements_in(getattr(owner, field))


def _names_in(statement: ast.stmt, context: Any) -> Tuple[str, ...]:
    """Outside of the statement's blocks. The variable of a comprehension belongs to no scope of ours."""
    parts = [part for part in ast.iter_child_nodes(statement) if isinstance(part, (ast.expr, ast.withitem))]
    nodes = [node for part in parts for node in ast.walk(part)]
    of_comprehensions: Set[ast.AST] = set()
    for node in nodes:
        if isinstance(node, ast.comprehension):
            of_comprehensions.update(ast.walk(node.target))
    names = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, context)]
    kept = [name.id for name in names if name not in of_comprehensions and name.id.strip("_")]
    return tuple(name for name in dict.fromkeys(kept) if not name.startswith("__"))
