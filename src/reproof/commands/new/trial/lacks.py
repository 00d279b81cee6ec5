"""A run has none of the reporter's files, variables and devices. So it may show their symptom without their bug."""

import ast
import re

from reproof.commands.new.reports.code.parsing import parse
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.trial.mending import missing_name_in
from reproof.commands.new.trial.runner import TriedDraft
from reproof.protocol.failure import Failure
from reproof.verdict.missing_inputs import asks_for_a_gpu, fails_in_an_import, missing_gpu, missing_input

_SHORTEST_NAME = 3  # of a file or a variable


def lack_behind(tried: TriedDraft) -> str | None:
    """For a try that has reproduced: what the run lacked, if that alone would give the same symptom."""
    program = tried.report.program
    failure = tried.result.judgement.failure
    if failure is None:
        return None
    if missing_gpu(failure, program.source) or _prints_about_an_absent_gpu(tried):
        return "GPU"
    name = missing_name_in(failure.raised) if failure.raised else None
    if name in program.undefined:
        return name
    if fails_in_an_import(failure):  # the package has forgotten a dependency
        return None
    is_for_want_of_an_input = missing_input(failure, program.source, variables=(), read_stdin=False)
    return _named_by_both(failure, program) if is_for_want_of_an_input else None


def _prints_about_an_absent_gpu(tried: TriedDraft) -> bool:
    """As `print(torch.cuda.is_available())` does."""
    program = tried.report.program
    if program.shown is None or tried.result.observation.used_cuda:
        return False
    last_line = program.source.rpartition("\n")[2]
    return asks_for_a_gpu(last_line)


def _named_by_both(failure: Failure, program: Program) -> str | None:
    """A file that the package names by itself, as a temporary one, is the package's own to make."""
    nodes = ast.walk(parse(program.source) or ast.Module([], []))
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    names = [re.split(r"[/\\]", text)[-1] for text in (*texts, *program.imports)]
    return next((name for name in names if len(name) >= _SHORTEST_NAME and name in str(failure)), None)
