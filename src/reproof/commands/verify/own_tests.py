"""The reviewer's question about a project's test: does it fail without the fix, and for the right reason?"""

import ast
import re
from dataclasses import replace

from reproof.commands.verify.verification import Verification
from reproof.execution.tally import IMPORT
from reproof.protocol.failure import Raised
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import Experiment
from reproof.repro.outline import parse
from reproof.repro.projects.build_files import digest_of_build_files
from reproof.repro.projects.needs import needs_of
from reproof.repro.projects.reading import read_project
from reproof.repro.projects.states import root_in
from reproof.repro.projects.values import ProjectTest
from reproof.repro.projects.workspaces import with_local_projects
from reproof.repro.requirements import name_of

_MISSING_NAME = re.compile(r"cannot import name '(\w+)'|No module named '(?:[\w.]+\.)?(\w+)'|has no attribute '(\w+)'")


def for_a_reviewer(verification: Verification, test: ProjectTest, baseline: Experiment) -> Verification:
    """The baseline is a revision of the test's own project, and its clone is still there."""
    before = verification.before
    if before.has_passed:
        return _passes_without_the_fix(verification, test, baseline)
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


def _passes_without_the_fix(verification: Verification, test: ProjectTest, baseline: Experiment) -> Verification:
    before = verification.before.observation
    passed_after = {outcome.test for outcome in verification.after.observation.outcomes if outcome.status == "passed"}
    skipped = [outcome.test for outcome in before.outcomes if outcome.skipped is not None]
    if name := next((name for name in skipped if name in passed_after), None):
        reason = f"{name} is skipped without the fix, and the other tests pass there"
        return replace(verification, reason=reason, cause=Obstacle.NOT_RUN, advice=None)
    if verification.after.bug_test_failed:
        reason = "the test passes without the fix, and fails with it"
    elif _may_add_a_dependency(test, baseline):
        reason = "the test passes without the fix, but it had today's dependencies there, and they may be the fix"
        return replace(verification, reason=reason, cause=Obstacle.NEVER_FAILED, advice=None)
    else:
        reason = "the test passes without the fix too, so it does not guard it"
    return replace(verification, answer=False, reason=reason, cause=None, advice=None)


def _may_add_a_dependency(test: ProjectTest, baseline: Experiment) -> bool:
    """The baseline gets those too, since today's test may need them."""
    today = with_local_projects(read_project(test.root))
    then = with_local_projects(read_project(root_in(baseline.own_code, test)))
    if test.hides_dependencies:
        return digest_of_build_files(today) != digest_of_build_files(then)
    return not set(map(name_of, needs_of(today, None).runtime)) <= set(map(name_of, needs_of(then, None).runtime))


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
