"""Splits code into statements, each with the output that a session or a comment shows for it."""

import ast
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from reproof.commands.new.reports.code.parsing import SHOWS_AN_EXCEPTION, is_value, leading_code, parse

PROMPT = re.compile(r"[ \t]{0,12}(?:(?P<primary>>>>(?!>)|In ?\[[\d *]{1,5}\]:) ?|\.\.\.:?(?: |$))")

_OUT_LABEL = re.compile(r"\A\s*Out ?\[\d{1,5}\]:")
_ARROW_REMARK = re.compile(r"\s+<(?:--|==).*")
_REMARK = re.compile(rf"(?m){_ARROW_REMARK.pattern}|(?:^|\s)\s*#\s.*")
_CALLS_IT_WRONG = re.compile(r"(?i)<--|<==|\b(?:wrong|incorrect\w*|bug|should|(?<!as )expected|unexpected)\b|错")
_BEFORE_THE_RIGHT_VALUE = r"(?:(?<!as )expect(?:ed)?|should (?:be|give|print|return)|instead of)\b:? *"
_BEFORE_THE_OUTPUT = r"(?:-{1,2}>|={1,2}>|(?:shows|prints|out(?:puts?)?|returns|gives|got|actual|result)\b:?)"
_RIGHT_VALUE = re.compile(rf"(?i){_BEFORE_THE_RIGHT_VALUE}(.*)")
# As in "# returns 5, but expected 4".
_OUTPUT_COMMENT = re.compile(
    rf"(?im)# *(?P<verb>{_BEFORE_THE_OUTPUT})? *(?P<output>.{{0,300}}?)"
    rf"(?:[ ,;(-]+(?:but )?(?:{_BEFORE_THE_RIGHT_VALUE}.*|wrong.*|<--.*|#.*))? *$"
)
_MOST_CELLS = 500
_MOST_CONTINUED_LINES = 20


@dataclass(frozen=True)
class CodeStep:
    source: str
    output: str = ""
    remark: str = ""  # the reporter's words beside the statement or its output

    @property
    def right(self) -> str:
        """What the reporter expected in the place of the output."""
        return _right_value_in(self.remark)

    @property
    def is_called_wrong(self) -> bool:
        return bool(_CALLS_IT_WRONG.search(self.remark))

    @property
    def has_raised(self) -> bool:
        return bool(SHOWS_AN_EXCEPTION.search(self.output))


@dataclass
class _SessionCell:
    typed: list[str] = field(default_factory=list)
    below: list[str] = field(default_factory=list)


def source_of_steps(steps: Iterable[CodeStep]) -> str:
    return "\n".join(step.source for step in steps).strip("\n").rstrip()


def without_raising_steps(steps: Iterable[CodeStep]) -> list[CodeStep]:
    """A session goes on after an exception, but a script would not."""
    return [step for step in steps if not step.has_raised]


def steps_of_script(source: str, module: ast.Module) -> list[CodeStep]:
    """Each step has the comments that follow its statement."""
    lines = source.split("\n")
    steps = []
    start = 0
    for statement, following in itertools.zip_longest(module.body, module.body[1:]):
        if following and following.lineno == statement.end_lineno:  # a semicolon joins them into one step
            continue
        stop = _after_its_comments(statement, lines) if following else len(lines)
        step = CodeStep("\n".join(lines[start:stop]))
        if isinstance(statement, ast.Expr):
            step = _with_commented_output(step, _text_after(statement, lines[:stop]))
        steps.append(step)
        start = stop
    return steps


def _after_its_comments(statement: ast.stmt, lines: list[str]) -> int:
    index = statement.end_lineno or 0
    while index < len(lines) and lines[index].startswith("#"):
        index += 1
    return index


def _text_after(statement: ast.stmt, lines: list[str]) -> str:
    from_its_last_line = "\n".join(lines[(statement.end_lineno or 1) - 1 :])
    return from_its_last_line.encode()[statement.end_col_offset :].decode()  # ast counts columns in bytes


def _with_commented_output(step: CodeStep, comments: str) -> CodeStep:
    comment = _OUTPUT_COMMENT.search(comments)
    if comment is None:
        return step
    is_about_the_output = comment["verb"] or _CALLS_IT_WRONG.search(comment[0])
    if is_about_the_output and is_value(comment["output"]):
        return replace(step, output=comment["output"], remark=comment[0])
    return step


def steps_of_session(content: str) -> list[CodeStep]:
    cells: list[_SessionCell] = []
    for line in content.split("\n"):
        prompt = PROMPT.match(line)
        if prompt and prompt["primary"]:
            cells.append(_SessionCell())
        if not cells:
            continue
        if prompt and not cells[-1].below:
            cells[-1].typed.append(line[prompt.end() :].rstrip())
        else:
            cells[-1].below.append(line.rstrip())
    return [_step_of_cell(cell) for cell in cells[:_MOST_CELLS]]


def _step_of_cell(cell: _SessionCell) -> CodeStep:
    typed = _ARROW_REMARK.sub(lambda arrow: f"  # {arrow[0].strip()}", "\n".join(cell.typed))
    source, below = _with_unprompted_lines(typed, cell.below)
    output = "\n".join(below)
    first_paragraph = output[:2000].strip().partition("\n\n")[0]
    if SHOWS_AN_EXCEPTION.search(first_paragraph):
        return CodeStep(source, output.strip(), _remarks_on(source, first_paragraph))
    output = _value_in(output)
    return CodeStep(source, _REMARK.sub("", output).strip(), _remarks_on(source, output))


def _remarks_on(source: str, output: str) -> str:
    """A "#" on a line of its own may be a heading, or a remark on the next statement."""
    on_the_output = [remark for remark in _REMARK.findall(output) if not remark.startswith("\n")]
    return " ".join(_REMARK.findall(source)[-1:] + on_the_output)


def _with_unprompted_lines(typed: str, below: list[str]) -> tuple[str, list[str]]:
    """The whole statement, and the lines below it. A notebook has no "..." prompts, and people leave them out."""
    if not below:
        return typed, below
    if not typed and not _OUT_LABEL.match(below[0]):
        source = leading_code(re.split(r"\nOut ?\[", "\n".join(below))[0])
        line_count = source.count("\n") + 1 if source else 0
        return source, below[line_count:]
    for line_count in range(min(len(below), _MOST_CONTINUED_LINES) + 1):
        source = "\n".join([typed, *below[:line_count]])
        if parse(source):
            return source, below[line_count:]
    return typed, below


def _value_in(output: str) -> str:
    """What follows "Out[3]:" if it is there, up to the blank line after which prose may start."""
    start = max(0, output.find("Out["))
    return _OUT_LABEL.sub("", output[start:]).strip("\n ").partition("\n\n")[0]


def _right_value_in(remark: str) -> str:
    expected = _RIGHT_VALUE.search(remark)
    if expected is None:
        return ""
    value = expected[1].strip(" .!`")
    if value.count(")") > value.count("("):  # as in "(should be 4)"
        value = value.removesuffix(")")
    return value if is_value(value) else ""
