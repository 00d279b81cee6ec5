"""Finds the sites of a file: the calls, the uses of the package and the checks, each with its place in the code."""

import ast
import itertools
from typing import Any, Dict, Iterator, NamedTuple, Optional, Set, Tuple

from reproof.guest.watching import syntax
from reproof.guest.watching.flow import FUNCTIONS, Flow, dotted_name
from reproof.protocol.sites import Foresight, Role, Site

_OPERATIONS = (ast.Attribute, ast.Subscript, ast.BinOp, ast.Compare, ast.UnaryOp, ast.Await)
_NUMBERED = (ast.stmt, ast.Call, ast.Lambda, ast.IfExp, ast.Name, *_OPERATIONS)  # each Python makes these nodes alike
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_STORES = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Delete)


class _Surroundings(NamedTuple):
    """Where in the file a node stands."""

    site: Site  # the fields that a site there would have
    is_in_a_site: bool = False  # that runs whenever this node does
    is_taken_apart: bool = False  # its value is formatted, unpacked or iterated over
    is_in_a_loop: bool = False  # of the same function
    is_off_limits: bool = False  # pytest rewrites this part of an `assert`, to explain a failure


class Sites:
    def __init__(self, module: ast.Module, digest: str, flow: Flow, is_script: bool, under_pytest: bool) -> None:
        self.of_node: Dict[ast.AST, Site] = {}
        self.entry_of: Dict[ast.AST, Site] = {}  # a function, or a loop
        self.handed_over: Dict[ast.AST, Site] = {}  # an argument that may be a function of the package, and its call
        self.code_strings: Set[ast.AST] = set()  # what `exec` is given
        self.package_lines: Set[int] = set()
        self._digest = digest
        self._flow = flow
        self._is_script = is_script
        self._under_pytest = under_pytest
        self._failing_functions = syntax.failing_functions_in(module)
        self._numbers = itertools.count()
        self._visit(module, _Surroundings(Site("", Role.CALL, 0, 0)))

    def all(self) -> Tuple[Site, ...]:
        return (*self.of_node.values(), *self.entry_of.values())

    def _visit(self, node: ast.AST, place: _Surroundings) -> None:
        key = f"{self._digest}:{next(self._numbers)}" if isinstance(node, _NUMBERED) else ""
        if isinstance(node, ast.stmt):
            place = self._enter_statement(node, key, place)
        role = None if place.is_off_limits else self._role_of(node, place)
        if role and node not in self.of_node:
            self.of_node[node] = place.site._replace(key=key, role=role, only_stores=_only_stores(node))
        if node in self.of_node:
            place = place._replace(is_in_a_site=True)
            self._note_handed_over(node)
        if isinstance(node, ast.Call) and dotted_name(node) == "exec":
            self.code_strings.update(part for part in node.args[:1] if not isinstance(part, ast.Starred))
        for child in syntax.children_of(node):
            self._visit(child.node, self._place_of(child, node, key, place))

    def _enter_statement(self, statement: ast.stmt, key: str, place: _Surroundings) -> _Surroundings:
        head = list(_head_of(statement))
        lines = [statement.lineno, *(line for part in head for line in _lines_of(part))]
        if not hasattr(statement, "body"):
            lines += _lines_of(statement)
        site = place.site._replace(line=min(lines), last_line=max(lines))
        if self._flow.is_about_python or self._flow.uses_the_package(*head):
            self.package_lines.update(range(site.line, site.last_line + 1))
        if isinstance(statement, _LOOPS) and not place.is_in_a_loop:
            last_line = max(_lines_of(statement))
            self.entry_of[statement] = site._replace(key=f"{key}.loop", role=Role.LOOP, last_line=last_line)
        if isinstance(statement, FUNCTIONS) and not (site.function or self._is_script):
            self.entry_of[statement] = site._replace(key=f"{key}.entry", role=Role.ENTRY)
        for number, subject in enumerate(_subjects_of(statement)):
            role = self._role_of_subject(subject, statement)
            if role:
                self.of_node[subject] = site._replace(key=f"{key}.{number}", role=role)
        return place._replace(site=site)

    def _role_of_subject(self, subject: ast.expr, statement: ast.stmt) -> Optional[Role]:
        """A statement's condition, iterable or context manager."""
        if isinstance(statement, ast.If) and any(self._ends_in_failure(statement, arm) for arm in ("body", "orelse")):
            return Role.CHECK
        return Role.USE if isinstance(subject, ast.Name) and self._flow.uses_the_package(subject) else None

    def _role_of(self, node: ast.AST, place: _Surroundings) -> Optional[Role]:
        flow = self._flow
        if isinstance(node, ast.Call):
            return self._role_of_call(node)
        if isinstance(node, _OPERATIONS) or (isinstance(node, ast.Name) and place.is_taken_apart):
            is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            is_use = is_read and not place.is_in_a_site and flow.uses_the_package(node)
            return Role.USE if is_use else None
        if isinstance(node, ast.Assert):
            return None if syntax.gives_up(node) else Role.CHECK
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            return Role.DECLARATION if flow.imports_the_package(node) else None
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            makers = [*node.decorator_list, *getattr(node, "bases", ())]
            return Role.DECLARATION if flow.uses_the_package(*makers) else None
        if isinstance(node, _STORES):
            targets = getattr(node, "targets", None) or [node.target]  # type: ignore[union-attr]
            changed = [
                target for target in targets if isinstance(target, _OPERATIONS) or isinstance(node, ast.AugAssign)
            ]
            return Role.USE if flow.uses_the_package(*changed) else None
        return None

    def _role_of_call(self, call: ast.Call) -> Optional[Role]:
        flow = self._flow
        if syntax.exits(call):
            return None
        if syntax.prints(call) and not flow.is_the_packages(call):
            return Role.PRINT if flow.uses_the_package(call) else None
        if flow.is_about_python or flow.uses_the_package(call):
            return Role.USE
        return None if flow.is_pythons(call) else Role.CALL

    def _note_handed_over(self, node: ast.AST) -> None:
        if not isinstance(node, ast.Call) or syntax.prints(node) or self._flow.is_the_packages(node):
            return
        for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
            if isinstance(argument, (ast.Name, ast.Attribute)) and self._flow.uses_the_package(argument):
                self.handed_over[argument] = self.of_node[node]

    def _place_of(self, child: syntax.ChildNode, parent: ast.AST, key: str, place: _Surroundings) -> _Surroundings:
        site = place.site
        place = place._replace(is_taken_apart=syntax.takes_apart(parent, child.field))
        if child.is_conditional:
            place = place._replace(is_in_a_site=False, is_off_limits=False)
        if isinstance(parent, ast.Assert) and child.field == "test":
            place = place._replace(is_off_limits=self._under_pytest)
        if isinstance(parent, _LOOPS):
            place = place._replace(is_in_a_loop=True)
        if isinstance(parent, (*FUNCTIONS, ast.Lambda)) and child.field == "body":
            place = place._replace(is_in_a_loop=False)
            site = self._inside_function(parent, key, site)
        if child.is_conditional and (isinstance(parent, (ast.If, ast.IfExp)) or hasattr(parent, "handlers")):
            site = _in_arm(site, parent, key, child.field)
        if self._is_optional(parent, child.field):
            handler = child.place if child.field == "handlers" else ""
            site = site._replace(optional_block=f"{key}.{child.field}{handler}")
        if syntax.prints(parent):
            site = site._replace(is_printed=True)
        foresight = syntax.foresight_in(parent, child.field)
        return place._replace(site=site._replace(foresight=foresight or site.foresight))

    def _inside_function(self, function: ast.AST, key: str, site: Site) -> Site:
        entry = site.entry
        if not entry and not self._is_script:
            entry = f"{key}.entry"  # a lambda has no such site, so a helper's own lambdas need not run
        foresight = site.foresight if isinstance(function, ast.Lambda) else Foresight.UNFORESEEN
        if getattr(function, "name", "") in self._failing_functions:
            site = site._replace(optional_block=key)
        return site._replace(function=key, entry=entry, foresight=foresight, is_printed=False)

    def _is_optional(self, parent: ast.AST, field: str) -> bool:
        if syntax.is_main_guard(parent):
            return field == "body" and not self._is_script
        if isinstance(parent, ast.stmt) and syntax.gives_up(parent, self._failing_functions):
            return True
        is_an_arm = field == "orelse" or (field == "body" and isinstance(parent, ast.If))
        if is_an_arm and isinstance(parent, ast.stmt):
            return self._ends_in_failure(parent, field)
        return field in ("handlers", "msg")

    def _ends_in_failure(self, statement: ast.stmt, arm: str) -> bool:
        block = getattr(statement, arm)
        return bool(block) and syntax.gives_up(block[-1], self._failing_functions)


def _only_stores(node: ast.AST) -> bool:
    return isinstance(node, ast.Assign) and not any(isinstance(part, ast.BinOp) for part in ast.walk(node.value))


def _in_arm(site: Site, choice: Any, key: str, field: str) -> Site:
    if field == "finalbody":
        return site
    # An `else` of a `try` goes on where its body ended.
    is_first_arm = field == "body" or (field == "orelse" and hasattr(choice, "handlers"))
    return site._replace(choice=key, arm=0 if is_first_arm else 1)


def _head_of(statement: ast.stmt) -> Iterator[ast.AST]:
    """Its own parts, without the statements inside it."""
    for child in syntax.children_of(statement):
        if child.field not in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield child.node


def _subjects_of(statement: ast.stmt) -> Iterator[ast.expr]:
    if isinstance(statement, (ast.If, ast.While)):
        yield statement.test
    elif isinstance(statement, (ast.For, ast.AsyncFor)):
        yield statement.iter
    elif isinstance(statement, (ast.With, ast.AsyncWith)):
        yield from (item.context_expr for item in statement.items)


def _lines_of(node: ast.AST) -> Iterator[int]:
    """Before Python 3.8, a node does not know where it ends."""
    nodes = [node] if getattr(node, "end_lineno", None) else ast.walk(node)
    for inner in nodes:
        yield from filter(None, (getattr(inner, "lineno", None), getattr(inner, "end_lineno", None)))
