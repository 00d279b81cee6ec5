"""Reads a session in which a function refuses one input, and gives a value that is called wrong for a like one."""

import ast
import re
from dataclasses import replace

from reproof.commands.new.reports.code.blocks import CodeBlock
from reproof.commands.new.reports.code.outputs import ShownOutput
from reproof.commands.new.reports.code.parsing import parse
from reproof.commands.new.reports.code.steps import CodeStep
from reproof.commands.new.reports.failures.reported import ReportedFailure
from reproof.guest.kinds.wrong_text import is_a_sentence

_RAISED_ON_PURPOSE = ("ValueError", "TypeError", "NotImplementedError")
_ANOTHER_BUG = re.compile(r"(?i)\b(?:too|also|as well|either|another)\b|也")


def with_the_refusal_as_right(shown: ShownOutput, block: CodeBlock, failure: ReportedFailure) -> ShownOutput:
    """Unchanged unless the exception is there for contrast: the reporter has no word against it."""
    if shown.right or shown.step is None or failure.short_name not in _RAISED_ON_PURPOSE:
        return shown
    wrong_step = block.steps[shown.step]
    function = _function_called_by(wrong_step)
    if function is None or _ANOTHER_BUG.search(wrong_step.remark) or not is_a_sentence(failure.first_line):
        return shown
    for step in block.steps:
        is_refused = step.has_raised and failure.is_shown_in(step.output)
        if is_refused and not step.is_called_wrong and _function_called_by(step) == function:
            return replace(shown, right=failure.first_line, wished_error=failure.short_name)
    return shown


def _function_called_by(step: CodeStep) -> str | None:
    module = parse(step.source)
    statement = module.body[-1] if module and module.body else None
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return ast.unparse(statement.value.func)
    return None
