"""Adds marks to the syntax tree of one of the user's files. Lines keep their numbers, and tracebacks their frames.

- A site `f(x)` becomes `f(x) if KEY in hot else leave(enter(KEY), f(x))`. So it is counted until it is hot.
- The body of each function, `try` and `with` gets `except passing(): pass`, which sees each exception and catches none.
- Each function is registered as it is defined, so that a compiler can be given its plain code.

Tracing would need no marks, but before Python 3.12 it makes a loop of small calls six times as slow.
"""

import ast
import copy
import enum
from typing import Any, Callable, Dict, FrozenSet, List

from reproof.guest.watching import syntax
from reproof.guest.watching.flow import FUNCTIONS
from reproof.guest.watching.sites import Sites

# Both are builtins, so that a function which is sent to a worker finds them there too.
CALLS = "__reproof__"
HOT = "__reproof_hot__"

also_for_scripts: List[Callable[[ast.Module], None]] = []  # each adds the marks that a signature needs
also_for_each_file: List[Callable[[ast.Module], None]] = []  # these come last, and also mark the other files
_package_lines: Dict[str, FrozenSet[int]] = {}


def package_lines(path: str) -> FrozenSet[int]:
    """The lines of a loaded file whose statements use the package, or a value that came from it."""
    return _package_lines.get(path, frozenset())


def add_marks(module: ast.Module, path: str, sites: Sites, is_the_script: bool) -> None:
    _package_lines[path] = frozenset(sites.package_lines)
    if is_the_script:
        for mark in also_for_scripts:
            mark(module)
        add_clock(module)
    for mark in also_for_each_file:
        mark(module)
    module.body = _SiteMarker(sites).guarded_body(module, module.body)
    ast.fix_missing_locations(module)


def add_clock(node: ast.AST) -> None:
    """The clock for hangs and slowdowns stops during each of a script's top-level imports."""
    for child in list(syntax.children_of(node)):
        if isinstance(child.node, (ast.Import, ast.ImportFrom)) and getattr(child.node, "module", "") != "__future__":
            paused = placed(f"try: {CALLS}.clock(False)\nfinally: {CALLS}.clock(True)", child.node)
            paused.body.append(child.node)
            getattr(node, child.field)[child.place] = paused
        elif not isinstance(child.node, (*FUNCTIONS, ast.ClassDef, ast.expr)):
            add_clock(child.node)


def placed(code: str, place: ast.AST) -> Any:
    """A statement that stands at the place of another node."""
    statement = ast.parse(code).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement


class _WhichCopy(enum.Enum):
    """A site's expression is written twice. The sites inside it are counted in the first copy alone."""

    NEITHER = "neither"
    COUNTED = "counted"
    HOT = "hot"


class _SiteMarker:
    def __init__(self, sites: Sites) -> None:
        self._sites = sites

    def guarded_body(self, owner: ast.AST, body: List[ast.stmt]) -> List[ast.stmt]:
        """A docstring and `from __future__` must stay first."""
        start = 1 if ast.get_docstring(owner, clean=False) is not None else 0  # type: ignore[arg-type]
        while start < len(body) and getattr(body[start], "module", None) == "__future__":
            start += 1
        entry = self._sites.entry_of.get(owner)
        work = self._block(body[start:])
        if entry and work:
            work.insert(0, _passing_by(entry.key, body[start]))
        return body[:start] + _guarded(work)

    def _block(self, block: List[ast.stmt]) -> List[ast.stmt]:
        return [marked for statement in block for marked in self._statement(statement)]

    def _statement(self, original: Any) -> List[ast.stmt]:
        statement = self._with_marked_parts(original, _WhichCopy.NEITHER)
        result = [statement]
        if isinstance(original, FUNCTIONS):
            statement.decorator_list.append(placed(f"{CALLS}.defined", original).value)
        elif getattr(original, "finalbody", None) and original.handlers:
            result = [_with_guarded_handlers(statement)]
        elif original in self._sites.entry_of:
            result.insert(0, _passing_by(self._sites.entry_of[original].key, original))
        site = self._sites.of_node.get(original)
        if site:
            entering = placed(f"{site.key!r} in {HOT} or {CALLS}.enter({site.key!r})", original)
            leaving = placed(f"{site.key!r} in {HOT} or {CALLS}.leave({site.key!r}, None)", original)
            result = [entering, *result, leaving]
        return result

    def _with_marked_parts(self, original: ast.AST, which: _WhichCopy) -> Any:
        node = copy.copy(original)
        for field, value in ast.iter_fields(original):
            if isinstance(value, list):
                is_block = bool(value) and isinstance(value[0], ast.stmt)
                setattr(node, field, self._block_of(original, field) if is_block else list(value))
        for child in syntax.children_of(original):
            if isinstance(child.node, ast.stmt):
                continue
            marked = self._expression(child.node, _WhichCopy.NEITHER if child.is_conditional else which)
            if child.place is None:
                setattr(node, child.field, marked)
            else:
                getattr(node, child.field)[child.place] = marked
        return node

    def _block_of(self, owner: ast.AST, field: str) -> List[ast.stmt]:
        block = getattr(owner, field)
        if isinstance(owner, FUNCTIONS):
            return self.guarded_body(owner, block)
        may_swallow = field == "body" and (hasattr(owner, "handlers") or hasattr(owner, "items"))
        return _guarded(self._block(block)) if may_swallow else self._block(block)

    def _expression(self, original: Any, which: _WhichCopy) -> Any:
        site = self._sites.of_node.get(original)
        if site and which is _WhichCopy.NEITHER:
            choice = placed(f"0 if {site.key!r} in {HOT} else 0", original).value
            choice.body = self._expression(original, _WhichCopy.HOT)
            choice.orelse = self._expression(original, _WhichCopy.COUNTED)
            return choice
        node = self._with_marked_parts(original, which)
        if original in self._sites.code_strings:
            node = _call("unmarked_code(0)", original, node)
        if isinstance(original, ast.Lambda):
            return _call("defined_lambda(0, 0)", original, node, _without_defaults(original))
        if which is _WhichCopy.COUNTED and site:
            return _call(f"leave({CALLS}.enter({site.key!r}), 0)", original, node)
        if which is _WhichCopy.COUNTED and original in self._sites.handed_over:
            return _call(f"handed_over({self._sites.handed_over[original].key!r}, 0)", original, node)
        return node


def _call(code: str, place: ast.AST, *last_arguments: ast.expr) -> Any:
    call = placed(f"{CALLS}.{code}", place).value
    call.args[-len(last_arguments) :] = last_arguments
    return call


def _passing_by(key: str, place: ast.AST) -> Any:
    return placed(f"{key!r} in {HOT} or {CALLS}.leave({CALLS}.enter({key!r}), None)", place)


def _guarded(block: List[ast.stmt]) -> List[ast.stmt]:
    if not block:
        return []
    guard = placed(f"try: pass\nexcept {CALLS}.passing(): pass", block[-1])
    guard.body = block
    return [ast.copy_location(guard, block[0])]


def _with_guarded_handlers(attempt: Any) -> Any:
    """A `return` in `finally` also swallows what a handler or the `else` raises."""
    outer = placed("try: pass\nfinally: pass", attempt)
    outer.finalbody, attempt.finalbody = attempt.finalbody, []
    outer.body = _guarded([attempt])
    return outer


def _without_defaults(function: ast.Lambda) -> ast.Lambda:
    """A twin that is there only for its code. Its defaults would be computed a second time."""
    twin = copy.copy(function)
    twin.args = copy.copy(function.args)
    twin.args.defaults = []
    twin.args.kw_defaults = [None] * len(function.args.kw_defaults)
    return twin
