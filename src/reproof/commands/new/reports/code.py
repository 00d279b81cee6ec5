"""Picks the code that shows the failure. It is parsed, and never run."""

import ast
import builtins
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reproof.commands.new.reports.blocks import LARGEST, Block, blocks_in, parse
from reproof.guest.raised import Frame

_MOST = 30  # blocks that are compared


@dataclass(frozen=True)
class Code:
    source: str = ""
    parses: bool = False
    imports: tuple[str, ...] = ()
    only_defines: bool = False  # so that its passing would prove nothing


class _Program(NamedTuple):
    """A block, after the earlier ones that define its names."""

    blocks: list[Block]
    module: ast.Module
    undefined: set[str]


def find_code(text: str, frames: Sequence[Frame]) -> tuple[Code, list[str]]:
    blocks = blocks_in(text)[:_MOST]
    programs = [each for each in _programs(blocks) if _is_code(each)]
    broken = [block for block in blocks if block.module is None]
    if not programs and broken:
        why = f"is over {LARGEST // 1000} KB" if len(broken[0].source) == LARGEST else "is not valid Python"
        return Code(broken[0].source), [f"the report's code {why}, so it is commented out: the repro is untestable"]
    if not programs:
        return Code(), ["found no code: the repro is untestable until you write it"]
    failing = {frame.source for frame in frames if frame.source}

    def rank(program: _Program) -> tuple[bool, ...]:
        in_traceback = any(line.strip() in failing for line in program.blocks[-1].source.split("\n"))
        return not _acts(program.module), bool(program.undefined), not in_traceback, not _imports(program.module)

    best = min(programs, key=rank)
    notes = ["the body is the reporter's code, and has not been run: read it first"]
    if best.undefined:
        notes.append(f"the code never defines {', '.join(name[:40] for name in sorted(best.undefined)[:6])}")
    if (left_out := len(programs) + len(broken) - len(best.blocks)) > 0:
        notes.append(f"the report has other blocks of code, which are left out: {left_out}")
    defines = any(isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) for node in best.module.body)
    source = "\n\n".join(block.source for block in best.blocks)
    return Code(source, True, _imports(best.module), defines and not _acts(best.module)), notes


def _is_code(program: _Program) -> bool:
    """A printed tensor([1.]) parses too."""
    return program.blocks[-1].labelled or not program.undefined or bool(_imports(program.module))


def _acts(module: ast.Module) -> bool:
    passive = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    statements = [node for node in module.body if not isinstance(node, passive)]
    return not all(isinstance(getattr(node, "value", None), ast.Constant) for node in statements)


def _programs(blocks: list[Block]) -> Iterator[_Program]:
    known = [(block, _defined(block.module), _undefined(block.module)) for block in blocks if block.module]
    for index, (block, _, undefined) in enumerate(known):
        used, wanted = [block], undefined
        for earlier, defined, needed in reversed(known[:index]):
            if wanted & defined and sum(len(each.source) for each in (earlier, *used)) <= LARGEST:
                used, wanted = [earlier, *used], (wanted - defined) | needed
        if module := parse("\n\n".join(each.source for each in used)) if len(used) > 1 else block.module:
            yield _Program(used, module, wanted)


def _imports(module: ast.Module) -> tuple[str, ...]:
    dotted: list[str] = []
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            dotted += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            dotted.append(node.module)
    return tuple(dict.fromkeys(".".join(name.split(".")[: 1 + name.startswith("google.")]) for name in dotted))


def _defined(module: ast.Module) -> set[str]:
    """In any scope: enough to tell a program from a fragment."""
    names = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif name := getattr(node, "name", None) or getattr(node, "rest", None):
            names.add(name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
    return names


def _undefined(module: ast.Module) -> set[str]:
    defined = _defined(module) | {*vars(builtins), "__file__"}
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    return set() if "*" in defined else used - defined
