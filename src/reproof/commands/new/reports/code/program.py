"""One program that a report's blocks make, as the body of a repro."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reproof.commands.new.reports.code.bindings import defined_names, imported_modules
from reproof.commands.new.reports.code.outputs import ShownOutput
from reproof.commands.new.reports.code.parsing import parse


@dataclass(frozen=True, kw_only=True)
class Program:
    source: str = ""
    parses: bool = False
    opening: tuple[str, ...] = ()  # our own lines, which go before the reporter's
    imports: tuple[str, ...] = ()  # modules
    undefined: tuple[str, ...] = ()  # names
    shown: ShownOutput | None = None  # its wrong output
    only_defines: bool = False  # it never calls anything
    is_control: bool = False  # the report says that it works
    block_start: int = 0  # where in the report its last block starts

    @property
    def has_star_import(self) -> bool:
        """Then any undefined name may be defined after all."""
        return any("import *" in source for source in (*self.opening, self.source))

    @property
    def whole_source(self) -> str:
        return "\n\n".join(filter(None, ["\n".join(self.opening), self.source]))

    def with_opening(self, lines: Sequence[str]) -> "Program":
        """With these lines after the opening that it has."""
        opening = tuple(dict.fromkeys([*self.opening, *lines]))
        module = parse("\n".join(opening)) or ast.Module([], [])
        imports = tuple(dict.fromkeys([*self.imports, *imported_modules(module)]))
        now_defined = defined_names(module)
        undefined = tuple(name for name in self.undefined if name not in now_defined)
        return replace(self, opening=opening, imports=imports, undefined=undefined)
