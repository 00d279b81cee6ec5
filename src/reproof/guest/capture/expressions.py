"""Turns an expression of a failed frame into a term, with the lines of that frame that led up to it.

Nothing is called again. In `loss_of(model(x), y)`, the terms of `x` and `y` are their values, and both calls stay:
the cause may be in the model, though the loss is what fails.
"""

import ast
import builtins
import types
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence, Tuple

from reproof.guest.capture import arrays, calls, names, objects
from reproof.guest.capture.describing import Describer
from reproof.guest.capture.marks import last_line
from reproof.protocol.recording import (
    Action,
    CallTerm,
    ConstantTerm,
    FormulaTerm,
    GlobalTerm,
    MemberTerm,
    SourceTerm,
    Span,
    Term,
    UnknownTerm,
    parts_of,
)

_SIGNS = {
    "Add": "+",
    "Sub": "-",
    "Mult": "*",
    "Div": "/",
    "FloorDiv": "//",
    "Mod": "%",
    "Pow": "**",
    "MatMult": "@",
    "BitAnd": "&",
    "BitOr": "|",
    "BitXor": "^",
    "LShift": "<<",
    "RShift": ">>",
    "And": "and",
    "Or": "or",
    "Eq": "==",
    "NotEq": "!=",
    "Lt": "<",
    "LtE": "<=",
    "Gt": ">",
    "GtE": ">=",
    "Is": "is",
    "IsNot": "is not",
    "In": "in",
    "NotIn": "not in",
    "USub": "-",
    "UAdd": "+",
    "Invert": "~",
    "Not": "not ",
}
_LITERALS = ("Constant", "Num", "Str", "Bytes", "NameConstant")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_LONGEST_CHAIN = 12  # earlier lines
_MISSING = object()


class Expressions:
    def __init__(
        self,
        frame: types.FrameType,
        scope: Sequence[ast.stmt],
        describer: Describer,
        action_at: Callable[[Term, Span], Action],
    ) -> None:
        """`scope` is the body of the frame's function."""
        self._path = frame.f_code.co_filename
        self._values = {**vars(builtins), **frame.f_globals, **frame.f_locals}
        self._statements = list(_statements_in(scope))
        self._describer = describer
        self._action_at = action_at
        self._derived: Dict[Tuple[str, int], Optional[objects.Variable]] = {}
        self._results: Dict[int, Term] = {}
        self._failing: Optional[ast.AST] = None
        self._failing_line = 0
        self._former: Dict[Tuple[str, int], Term] = {}  # by a name, and the line at which it had this value
        self._depth = 0

    def failing_term(self, node: ast.expr, statement: ast.stmt) -> Term:
        self._failing = node
        self._failing_line = statement.lineno
        return self._term_of(node, statement.lineno)

    def _term_of(self, node: Any, line: int) -> Term:
        """`line` is that of the statement, which decides what a name stands for."""
        kind = type(node).__name__
        if kind in _LITERALS:
            return self._describer.term_of(ast.literal_eval(node))
        if kind == "Name":
            return self._name_term(node.id, line)
        if kind in ("Attribute", "Subscript"):
            return self._part_term(node, line)
        if kind == "Call":
            self._note_former_values(node, line)
            keywords = [named for keyword in node.keywords for named in self._keyword_terms(keyword, line)]
            arguments = tuple(self._term_of(argument, line) for argument in node.args)
            call = CallTerm(self._term_of(node.func, line), arguments, tuple(keywords))
            return self._length_or(call, node)
        template, parts = _formula_of(node)
        if template is None:
            return SourceTerm("...") if kind == "Ellipsis" else UnknownTerm(kind)
        return FormulaTerm(template, tuple(self._term_of(part, line) for part in parts))

    def _note_former_values(self, call: ast.Call, line: int) -> None:
        """After `table = clean(table)`, only the recorded call has what `clean` got."""
        recorded = calls.only_call_at(Span(self._path, call.lineno, last_line(call)), names.spelling_of(call.func))
        if recorded is None or any(isinstance(argument, ast.Starred) for argument in call.args):
            return
        keywords = dict(recorded.keywords)
        given = [*zip(call.args, recorded.arguments)]
        given += [(keyword.value, keywords[keyword.arg]) for keyword in call.keywords if keyword.arg in keywords]
        since = [statement for statement in self._statements if line <= statement.lineno < self._failing_line]
        for node, term in given:
            if isinstance(node, ast.Name) and any(_binds(statement, node.id) for statement in since):
                self._former[node.id, line] = term

    def _keyword_terms(self, keyword: ast.keyword, line: int) -> List[Tuple[str, Term]]:
        if keyword.arg:
            return [(keyword.arg, self._term_of(keyword.value, line))]
        value = self._value_of(keyword.value)
        if type(value) is dict:
            return [(name, self._describer.term_of(part)) for name, part in value.items()]
        return [("**", self._term_of(keyword.value, line))]

    def _length_or(self, call: CallTerm, node: ast.Call) -> Term:
        """`len(vocabulary)` is only a number, though that of a batch must follow the batch's size."""
        if call.callee != GlobalTerm("builtins", "len", False) or node is self._failing:
            return call
        value = self._value_of(node.args[0])
        return call if value is _MISSING or arrays.is_data(value) else ConstantTerm(len(value))

    def _name_term(self, name: str, line: int) -> Term:
        if (name, line) in self._former:
            former = self._former[name, line]
            if isinstance(former, (ConstantTerm, objects.Variable)):
                return former
            return self._derivation(name, line, former) or former
        if name not in self._values:
            return self._derivation(name, line, None) or UnknownTerm("a name with no value")
        value = self._values[name]
        term = self._describer.term_of(value)
        has_a_maker = isinstance(term, objects.Variable) and term is objects.variable_of(value) and term.ways
        if has_a_maker or type(value) in (bool, int, float, str, type(None)) or isinstance(term, GlobalTerm):
            return term
        return self._derivation(name, line, term) or term

    def _part_term(self, node: Any, line: int) -> Term:
        owner = self._term_of(node.value, line)
        if isinstance(node, ast.Attribute):
            spelled: Term = MemberTerm(owner, node.attr)
        else:
            spelled = FormulaTerm("{}[{}]", (owner, self._term_of(node.slice, line)))
        is_derived = isinstance(owner, objects.Variable) and owner.is_derived
        value = _MISSING if node is self._failing or is_derived else self._value_of(node)
        if value is _MISSING:
            return spelled
        known_name = names.as_spelled(names.spelling_of(node), self._values, value) if callable(value) else None
        if known_name:
            return known_name
        is_of_data = arrays.is_data(self._value_of(node.value))
        if isinstance(node, ast.Attribute) and is_of_data and not arrays.is_data(value):
            return spelled  # a method or a shape
        term = self._describer.term_of(value)
        if isinstance(node, ast.Attribute) and isinstance(owner, objects.Variable):
            if isinstance(term, objects.Variable):
                term.add_owner(owner, node.attr)
            elif arrays.is_data(value):  # such as a weight or a cache
                return objects.Variable(node.attr, [Action(spelled), Action(term)], is_derived=True)
        return spelled if isinstance(term, UnknownTerm) else term

    def _value_of(self, node: Any) -> Any:
        """Only where reading it again is harmless."""
        try:
            if type(node).__name__ in _LITERALS:
                return ast.literal_eval(node)
            if isinstance(node, ast.Name):
                return self._values[node.id]
            if any(isinstance(part, (ast.Call, ast.Await, ast.Yield)) for part in ast.walk(node)):
                return _MISSING
            owner = self._value_of(node.value)
            if owner is _MISSING:
                return _MISSING
            if isinstance(node, ast.Attribute):
                return getattr(owner, node.attr)
            if isinstance(node, ast.Subscript) and (isinstance(owner, (dict, list, tuple)) or arrays.is_data(owner)):
                return eval(compile(ast.Expression(node), self._path, "eval"), dict(self._values))
        except Exception:
            return _MISSING
        return _MISSING

    def _derivation(self, name: str, line: int, value: Term) -> Optional[objects.Variable]:
        """The line that last gave the name its value, if that line runs a model or the project's code."""
        earlier = [statement for statement in self._statements if statement.lineno < line and _binds(statement, name)]
        if not earlier or self._depth > _LONGEST_CHAIN:
            return None
        statement = earlier[-1]
        key = name, statement.lineno
        if key not in self._derived:
            self._depth += 1
            term = self._bound_term(statement, name)
            self._depth -= 1
            self._derived[key] = None
            if term is not None and _runs_users_code(term):
                ways = [self._action_of(term, statement)]
                if value is not None:
                    ways.append(Action(value))
                self._derived[key] = objects.Variable(name, ways, is_derived=True)
        return self._derived[key]

    def _bound_term(self, statement: Any, name: str) -> Term:
        line = statement.lineno
        if isinstance(statement, ast.AugAssign):
            before = self._name_term(name, line)
            sign = _SIGNS[type(statement.op).__name__]
            return FormulaTerm(f"({{}} {sign} {{}})", (before, self._term_of(statement.value, line)))
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or statement.value is None:
            return None
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        if isinstance(target, ast.Name):
            return self._term_of(statement.value, line)
        unpacked = [getattr(part, "id", None) for part in getattr(target, "elts", ())]
        if name not in unpacked or None in unpacked:
            return None
        if isinstance(statement.value, ast.Tuple):
            return self._term_of(statement.value.elts[unpacked.index(name)], line)
        if line not in self._results:
            whole = self._term_of(statement.value, line)
            is_derived = _runs_users_code(whole)
            self._results[line] = objects.Variable("results", [self._action_of(whole, statement)], is_derived)
        if not self._results[line].is_derived:
            return None
        return FormulaTerm("{}[{}]", (self._results[line], ConstantTerm(unpacked.index(name))))

    def _action_of(self, term: Term, statement: ast.stmt) -> Action:
        return self._action_at(term, Span(self._path, statement.lineno, last_line(statement)))


def _formula_of(node: Any) -> Tuple[Optional[str], List[Any]]:
    kind = type(node).__name__
    if kind == "BinOp":
        return f"({{}} {_SIGNS[type(node.op).__name__]} {{}})", [node.left, node.right]
    if kind == "UnaryOp":
        return f"({_SIGNS[type(node.op).__name__]}{{}})", [node.operand]
    if kind == "BoolOp":
        return "(" + f" {_SIGNS[type(node.op).__name__]} ".join(["{}"] * len(node.values)) + ")", node.values
    if kind == "Compare":
        comparisons = "".join(f" {_SIGNS[type(operator).__name__]} {{}}" for operator in node.ops)
        return f"({{}}{comparisons})", [node.left, *node.comparators]
    if kind == "IfExp":
        return "({} if {} else {})", [node.body, node.test, node.orelse]
    if kind in ("Starred", "Index"):
        return "*{}" if kind == "Starred" else "{}", [node.value]
    if kind == "Slice":
        bounds = [node.lower, node.upper, node.step] if node.step else [node.lower, node.upper]
        return ":".join("{}" if bound else "" for bound in bounds), list(filter(None, bounds))
    if kind == "Dict" and all(node.keys):
        pairs = [part for pair in zip(node.keys, node.values) for part in pair]
        return "{{" + ", ".join(["{}: {}"] * len(node.keys)) + "}}", pairs
    if kind in ("List", "Tuple", "ExtSlice"):
        return _display_of(kind, node.dims if kind == "ExtSlice" else node.elts)
    return None, []


def _display_of(kind: str, items: List[Any]) -> Tuple[str, List[Any]]:
    holes = ", ".join(["{}"] * len(items))
    if kind == "List":
        return f"[{holes}]", items
    if len(items) == 1:
        holes += ","
    has_slices = any(isinstance(item, ast.Slice) for item in items)
    return holes if has_slices else f"({holes})", items


def _statements_in(body: Sequence[ast.AST]) -> Iterator[ast.stmt]:
    """In the order of the text, without those of inner functions."""
    for node in body:
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, (*_SCOPES, ast.expr)):
            yield from _statements_in(list(ast.iter_child_nodes(node)))


def _binds(statement: ast.stmt, name: str) -> bool:
    targets = [*getattr(statement, "targets", ()), getattr(statement, "target", None)]
    targets += [item.optional_vars for item in getattr(statement, "items", ())]
    for target in filter(None, targets):
        stored = [node for node in ast.walk(target) if isinstance(getattr(node, "ctx", None), ast.Store)]
        if any(isinstance(node, ast.Name) and node.id == name for node in stored):
            return True
    return False


def _runs_users_code(term: Term) -> bool:
    """Whether it calls an object or a function of the user's, or uses what such a call gave."""
    for part in parts_of(term):
        if isinstance(part, objects.Variable) and part.is_derived:
            return True
        if isinstance(part, CallTerm):
            callee = part.callee
            while isinstance(callee, MemberTerm):
                callee = callee.owner
            if isinstance(callee, objects.Variable) or (isinstance(callee, GlobalTerm) and callee.is_users):
                return True
    return False
