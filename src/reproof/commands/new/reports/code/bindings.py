"""What some code imports, defines and leaves undefined. Scopes are ignored: that is enough to tell a fragment."""

import ast
import builtins

_PREDEFINED = {*vars(builtins), "__file__"}
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def imported_modules(module: ast.Module) -> tuple[str, ...]:
    dotted_names: list[str] = []
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            dotted_names += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            dotted_names.append(node.module)
    return tuple(dict.fromkeys(map(_top_module, dotted_names)))


def _top_module(dotted_name: str) -> str:
    """`google` is a namespace that many packages share."""
    depth = 2 if dotted_name.startswith("google.") else 1
    return ".".join(dotted_name.split(".")[:depth])


def only_the_imports(module: ast.Module) -> ast.Module:
    imports: list[ast.stmt] = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    return ast.Module(imports, [])


def defined_names(module: ast.Module) -> set[str]:
    """A star import defines the name "*"."""
    return set(filter(None, map(_name_bound_by, ast.walk(module))))


def _name_bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.MatchMapping):
        return node.rest
    return getattr(node, "name", None)  # of a function, a class, an `except` or a pattern


def used_names(module: ast.Module) -> set[str]:
    return {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}


def undefined_names(module: ast.Module) -> set[str]:
    return used_names(module) - defined_names(module) - _PREDEFINED


def attributes_taken_of(name: str, module: ast.Module) -> list[str]:
    """For `u.inch + u.foot`, those of `u` are foot and inch."""
    attributes = (node for node in ast.walk(module) if isinstance(node, ast.Attribute))
    return sorted({node.attr for node in attributes if isinstance(node.value, ast.Name) and node.value.id == name})


def takes_action(module: ast.Module) -> bool:
    """Whether it does more than import, define, and assign constants."""
    for statement in module.body:
        is_passive = isinstance(statement, ast.Import | ast.ImportFrom | _DEFINITIONS)
        if not is_passive and not isinstance(getattr(statement, "value", None), ast.Constant):
            return True
    return False


def only_defines(module: ast.Module) -> bool:
    """Whether it has a function or a class, and never calls anything."""
    return any(isinstance(statement, _DEFINITIONS) for statement in module.body) and not takes_action(module)
