"""The reviewer's question about a project's test: does it fail without the fix, and for the right reason?"""

import ast
import re
from dataclasses import replace

from reproof.commands.verify.verification import Verification
from reproof.execution.tally import IMPORT
from reproof.protocol.failure import Raised
from reproof.protocol.obstacles import Obstacle
from reproof.repro.outline import parse
from reproof.repro.projects.values import ProjectTest

_MISSING_NAME = re.compile(r"cannot import name '(\w+)'|No module named '(?:[\w.]+\.)?(\w+)'|has no attribute '(\w+)'")


def for_a_reviewer(verification: Verification, test: ProjectTest) -> Verification:
    """The baseline is a revision of the test's own project."""
    before = verification.before
    if before.has_passed:
        reason = "the test passes without the fix too, so it does not guard it"
        return replace(verification, answer=False, reason=reason, cause=None, advice=None)
    raised = before.judgement.raised
    if not verification.answer or not verification.learned or before.judgement.test != IMPORT or raised is None:
        return verification
    name = _name_that_the_fix_adds(raised, test)
    if name is None:
        return verification
    if _is_used_by_the_test(name, raised, before.repro.source, test):
        note = f"without the fix the test does not start, as it uses the new name {name}; its checks did not run there"
        return replace(verification, notes=(*verification.notes, note))
    reason = (
        f"without the fix the test does not start, only because the new name {name} is imported for others;"
        " import it where it is used"
    )
    return replace(verification, answer=None, reason=reason, cause=Obstacle.NOT_RUN)


def _name_that_the_fix_adds(raised: Raised, test: ProjectTest) -> str | None:
    """None where the import failed inside the code, which is then the bug itself."""
    frames = [frame for frame in raised.frames if not frame.is_runner]
    missing = _MISSING_NAME.search(raised.message)
    if not frames or not missing:
        return None
    *folders, file = frames[-1].path.split("/")
    is_the_tests = file in (test.file.name, "conftest.py") or test.file.parent.name in folders[-2:]
    return missing[missing.lastindex or 0] if is_the_tests else None


def _is_used_by_the_test(name: str, raised: Raised, source: str, test: ProjectTest) -> bool:
    module = parse(source)
    frame = [frame for frame in raised.frames if not frame.is_runner][-1]
    if module is None or not frame.path.endswith(f"/{test.file.name}"):
        return False
    imports = [node for node in ast.walk(module) if isinstance(node, ast.Import | ast.ImportFrom)]
    aliases = [alias for node in imports if node.lineno == frame.line for alias in node.names]
    named = [alias for alias in aliases if alias.name == name] or aliases  # all that a missing module was to give
    names = {name, *(alias.asname or alias.name for alias in named)}
    nodes = [node for definition in _selected(module, test.selector) for node in ast.walk(definition)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return not names.isdisjoint(used)


def _selected(module: ast.Module, selector: str) -> list[ast.stmt]:
    """The definitions that a node id names."""
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    block = module.body
    chosen = [node for node in block if isinstance(node, definitions)]
    for part in filter(None, selector.partition("[")[0].split("::")):
        chosen = [node for node in block if isinstance(node, definitions) and node.name == part]
        block = [inner for node in chosen for inner in node.body]
    return list(chosen)
