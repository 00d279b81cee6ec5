"""The lines and the imports of a script while it is written, and their order in the end."""

import ast
import builtins
import keyword
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

from reproof.commands.added_folders import line_that_adds
from reproof.commands.capture.plan import Origin, Part, Usage
from reproof.protocol.recording import Action, GlobalTerm

_ALIASES = {"numpy": "np", "pandas": "pd", "jax.numpy": "jnp"}
# Their names are written in full, and they come with the import of their top module.
_WRITTEN_IN_FULL = re.compile(
    r"torch(\.(nn|nn\.functional|optim|amp|linalg|fft))?|paddle(\.(nn|nn\.functional|optimizer|static|amp))?"
    r"|numpy(\.(random|linalg))?|pandas|jax|random|pickle|os|sys"
)
_RESERVED = {*dir(builtins), *keyword.kwlist, *_ALIASES.values(), "torch", "paddle", "jax", "random", "real", "i"}


@dataclass(frozen=True, eq=False)
class Line:
    """One statement, or several that belong together."""

    code: str
    origin: Origin
    needs: tuple["Line", ...]
    action: Action | None = None
    contexts: tuple[tuple[str, Origin], ...] = ()


@dataclass
class Sheet:
    usage: Usage = field(default_factory=Usage)
    lines: list[Line] = field(default_factory=list)
    made: dict[int, tuple[str, Line | None]] = field(default_factory=dict)  # each variable's or input's name
    imports: dict[str, tuple[str, bool]] = field(default_factory=dict)  # each statement's module, and if it is a user's
    names: dict[str, str] = field(default_factory=dict)  # what each one stands for

    def copy(self) -> "Sheet":
        return Sheet(self.usage.copy(), self.lines.copy(), self.made.copy(), self.imports.copy(), self.names.copy())

    def go_back_to(self, earlier: "Sheet") -> None:
        """In place, since others hold the usage."""
        vars(self.usage).update(vars(earlier.usage))
        vars(self).update(vars(earlier), usage=self.usage)

    def new_name(self, wish: str, meaning: str) -> str:
        for number in range(1, 10_000):
            name = wish if number == 1 else f"{wish}{number}"
            if name not in _RESERVED and self.names.setdefault(name, meaning) == meaning:
                return name
        raise OverflowError(wish)

    def imported(self, module: str, name: str = "", is_users: bool = False) -> str:
        """Imports it, and gives what the script calls it."""
        if module == "builtins" and name:
            return name
        self._note_use(module, name, is_users)
        top, dot, rest = module.partition(".")
        if module in _ALIASES and not is_users:
            spelled = _ALIASES[module]
            statement = f"import {module} as {spelled}"
        elif _WRITTEN_IN_FULL.fullmatch(module) and not is_users:
            statement = f"import {top} as {_ALIASES[top]}" if top in _ALIASES else f"import {top}"
            spelled = _ALIASES.get(top, top) + dot + rest
        else:
            return self._imported_by_name(f"{module}.{name}" if name else module, module, is_users)
        self.imports[statement] = module, is_users
        return f"{spelled}.{name}" if name else spelled

    def import_as(self, term: GlobalTerm, alias: str) -> None:
        """Under the name that a copied definition has for it."""
        parent, _, name = f"{term.module}.{term.name}".rstrip(".").rpartition(".")
        statement = f"from {parent} import {name}" if parent else f"import {name}"
        self.imports[statement if alias == name else f"{statement} as {alias}"] = term.module, term.is_users
        self._note_use(*term)

    def _note_use(self, module: str, name: str, is_users: bool) -> None:
        if is_users:
            self.usage.project_names.append((module, name))
        else:
            self.usage.libraries.append(module)

    def _imported_by_name(self, path: str, module: str, is_users: bool) -> str:
        name, dot, inner = path.removeprefix(f"{module}.").partition(".")
        parent = module
        if path == module:
            parent, _, name = module.rpartition(".")
            dot = inner = ""
        alias = self.new_name(name, f"{parent}.{name}")
        statement = f"from {parent} import {name}" if parent else f"import {name}"
        self.imports[statement if alias == name else f"{statement} as {alias}"] = module, is_users
        return alias + dot + inner

    def text(self, search_folders: list[str], opening: list[str]) -> tuple[str, tuple[Origin | None, ...]]:
        """The script, and the origin of each of its lines. The last line on the sheet is the failing call."""
        rows: list[tuple[str, Origin | None]] = []
        if search_folders:
            self.imported("sys")
            path = self.imported("pathlib", "Path")
        groups: list[list[tuple[str, Origin | None]]] = [[], [], [], []]  # standard, installed, sys.path, the user's
        for statement in sorted(self.imports, key=lambda statement: (statement.startswith("from"), statement)):
            module, is_users = self.imports[statement]
            group = 0 if module.partition(".")[0] in sys.stdlib_module_names else 1
            groups[3 if is_users else group].append((statement, Origin(Part.IMPORT, module)))
        for folder in search_folders:
            groups[2].append((line_that_adds(folder, path), None))
        for imports in filter(None, groups):
            rows += [*imports, ("", None)]
        rows += [(code, None) for code in "\n".join([*opening, *sorted(set(self.usage.seeds))]).splitlines()]
        rows += _rows_of(self._in_order())
        return "".join(f"{code}\n" for code, _ in rows), tuple(origin for _, origin in rows)

    def _in_order(self) -> list[Line]:
        """As the program did things. What has no time comes just before its first use."""
        ordered: dict[Line, None] = {}

        def add(line: Line) -> None:
            if line not in ordered:
                for needed in line.needs:
                    add(needed)
                ordered[line] = None

        timed = [(line.action.time, line) for line in self.lines[:-1] if line.action and line.action.time]
        for _, line in sorted(timed, key=lambda entry: entry[0]):
            add(line)
        add(self.lines[-1])
        return list(ordered)


def _rows_of(lines: Iterable[Line]) -> list[tuple[str, Origin | None]]:
    rows: list[tuple[str, Origin | None]] = []
    open_contexts: tuple[tuple[str, Origin], ...] = ()
    for line in lines:
        contexts = line.contexts
        if line.origin.part is Part.INPUT:  # it need not break a block in two
            contexts = open_contexts
        if contexts != open_contexts:
            for depth, (code, origin) in enumerate(contexts):
                if contexts[: depth + 1] != open_contexts[: depth + 1]:
                    rows.append(("    " * depth + f"with {code}:", origin))
            open_contexts = contexts
        for code in ast.unparse(ast.parse(line.code)).splitlines():
            rows.append(("    " * len(contexts) + code, line.origin))
    return rows
