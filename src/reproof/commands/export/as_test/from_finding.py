"""Turns the script of a fuzz finding into one that needs neither the fuzz kit nor the campaign's file."""

import ast
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.commands.export.as_test.code import checks_named
from reproof.commands.output_file import body_of
from reproof.commands.source_text import DEFINITIONS, SourceText, is_import, names_bound_in, names_read_in
from reproof.guest.fuzzing import batches, interrupting
from reproof.guest.fuzzing.loading import located
from reproof.guest.fuzzing.source import KIT
from reproof.guest.watching.syntax import is_main_guard
from reproof.repro.targets import load
from reproof.repro.values import Repro

_IN_FILES_OF_THEIR_OWN = {"item": batches, "interrupted": interrupting}


@dataclass(frozen=True)
class PlainFinding:
    repro: Repro  # with the finding's header, in the place of the campaign's file
    files: dict[str, bytes]  # to embed
    copied: tuple[str, ...]  # the names of the campaign's definitions that it holds


def plain_finding(finding: Repro) -> PlainFinding | None:
    """None for any other repro."""
    source = SourceText(body_of(finding))
    loading = next((statement for statement in source.tree.body if _path_in(statement)), None)
    if loading is None:
        return None
    campaign = load(Path(located(str(_path_in(loading)), str(finding.path))))

    of_the_kit: list[str] = []
    of_the_campaign: set[str] = set()
    edits = [source.deleting(loading)]
    for statement in source.tree.body:
        if isinstance(statement, ast.ImportFrom) and statement.module == KIT:
            of_the_kit += [alias.name for alias in statement.names]
            edits.append(source.deleting(statement))
        elif isinstance(statement, ast.ImportFrom) and statement.module == "repro":
            of_the_campaign |= {alias.name for alias in statement.names}
            renamings = "; ".join(f"{alias.asname} = {alias.name}" for alias in statement.names if alias.asname)
            edits.append(source.replacing(statement, renamings) if renamings else source.deleting(statement))

    files = {}
    imports = ""
    for name in sorted(_IN_FILES_OF_THEIR_OWN.keys() & of_the_kit):
        files[f"fuzz_{name}.py"] = Path(str(_IN_FILES_OF_THEIR_OWN[name].__file__)).read_bytes()
        imports += f"from fuzz_{name} import {name}\n"
    definitions, copied = _needed_part_of(SourceText(body_of(campaign)), of_the_campaign)
    sections = [definitions, imports + checks_named(of_the_kit), source.edited(edits)]
    script = "\n\n\n".join(section.strip("\n") for section in sections if section.strip()) + "\n"
    return PlainFinding(replace(finding, path=campaign.path, source=script), files, copied)


def _path_in(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Expr(ast.Call(ast.Name("use_repro"), [ast.Constant(str(path))])):
            return path
    return None


def _needed_part_of(source: SourceText, names: set[str]) -> tuple[str, tuple[str, ...]]:
    """Its tests and its campaign go, with all that only they use. Also gives the names of the definitions that stay."""
    statements = [statement for statement in source.tree.body if not _does_nothing_on_import(statement)]
    kept = [statement for statement in statements if not _only_sets(statement)]
    while True:
        wanted = names.union(*map(names_read_in, kept))
        more = [statement for statement in statements if statement not in kept and _only_sets(statement) & wanted]
        if not more:
            break
        kept += more
    text = ""
    previous = None
    for statement in sorted(kept, key=statements.index):
        is_apart = isinstance(statement, DEFINITIONS) or isinstance(previous, DEFINITIONS)
        text += ("\n\n" if is_apart else "") + source.of(statement) + "\n"
        previous = statement
    return text, tuple(statement.name for statement in kept if isinstance(statement, DEFINITIONS))


def _does_nothing_on_import(statement: ast.stmt) -> bool:
    is_a_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_a_docstring or is_main_guard(statement)


def _only_sets(statement: ast.stmt) -> set[str]:
    """The names that a statement is there to set. Empty for one that may do more, which always stays."""
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.ImportFrom) and (statement.module == "__future__" or statement.names[0].name == "*"):
        return set()
    if is_import(statement):
        return names_bound_in(statement)
    if isinstance(statement, ast.Assign) and all(isinstance(target, ast.Name) for target in statement.targets):
        return names_bound_in(ast.Tuple(statement.targets))
    return set()
