"""Splits code into statements, each with the output that a session or a comment shows for it."""

import ast
import re
import warnings
from dataclasses import dataclass, replace

from reproof.commands.new.reports.mentions import ERROR_NAME

PROMPT = re.compile(r"[ \t]{0,12}(?:(>>>(?!>)|In ?\[[\d *]{1,5}\]:) ?|\.\.\.:?(?: |$))")
_OUT = re.compile(r"\A\s*Out ?\[\d{1,5}\]:")
_ARROW = re.compile(r"\s+<(?:--|==).*")
_REMARK = re.compile(rf"(?m){_ARROW.pattern}|(?:^|\s)\s*#\s.*")
_RAISED = re.compile(rf"(?m)Traceback \(most recent|^\s{{0,12}}{ERROR_NAME}(?::|$)")
_WRONG = re.compile(r"(?i)<--|<==|\b(?:wrong|incorrect\w*|bug|should|(?<!as )expected|unexpected)\b|错")
_RIGHT = r"(?:(?<!as )expect(?:ed)?|should (?:be|give|print|return)|instead of)\b:? *"
_SAYS = r"(?:-{1,2}>|={1,2}>|(?:shows|prints|out(?:puts?)?|returns|gives|got|actual|result)\b:?)"
_COMMENT = re.compile(rf"(?im)# *({_SAYS})? *(.{{0,300}}?)(?:[ ,;(-]+(?:but )?(?:{_RIGHT}.*|wrong.*|<--.*|#.*))? *$")
_PRINTS = re.compile(r"print|write|show|info|summary|display|dump|help")  # such a call returns nothing to show


@dataclass(frozen=True)
class Step:
    source: str
    shown: str = ""
    right: str = ""  # what the reporter expected in its place
    marked: bool = False  # a remark calls it wrong

    @property
    def raised(self) -> bool:
        return bool(_RAISED.search(self.shown))


def parse(source: str) -> ast.Module | None:
    return _parse(source)[0]


def _parse(source: str) -> tuple[ast.Module | None, int]:
    """The tree, or the line of the mistake."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
            compile(source, "report", "exec", dont_inherit=True)  # a bare `return` parses; nothing is run
    except SyntaxError as error:
        return None, error.lineno or 0
    except (ValueError, RecursionError, MemoryError):
        return None, 0
    return module, 0


def leading_code(source: str) -> str:
    """With no fence, code ends where prose or output begins."""
    lines = source.split("\n")
    for _ in range(8):
        module, mistake = _parse("\n".join(lines))
        if module:
            prose = next((node.lineno for node in module.body if _is_prose(node)), len(lines) + 1)
            return re.sub(r"(?>(?:\n(?:#.*)?)+)\Z", "", "\n".join(lines[: prose - 1][:2000]))  # headings, too
        # A syntax error after the code is where prose starts. One inside the code means that pasting damaged it.
        if mistake < 2 or lines[min(mistake, len(lines)) - 1][:1].isspace() or lines[mistake - 2].endswith(":"):
            break
        lines = lines[: mistake - 1]
    return ""


def _is_prose(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        return not any(
            isinstance(part, ast.Call | ast.Subscript | ast.Attribute | ast.BinOp) for part in ast.walk(node)
        )
    return isinstance(node, ast.AnnAssign) and (node.value is None or bool(_RAISED.match(ast.unparse(node))))


def is_value(text: str) -> bool:
    """Whether it reads as a printed value, and not as words."""
    if re.fullmatch(r"[^\W\d]+(?:,? [^\W\d]+)*", text):
        return text in ("True", "False", "None", "nan", "inf", "NaN", "NaT")
    return bool(text) and bool(re.fullmatch(r"(?:\w*[(\[{<]).*[)\]}>]", text) or (len(text) < 300 and parse(text)))


def steps_of_script(source: str, module: ast.Module) -> list[Step]:
    lines, steps, start = source.split("\n"), [], 0
    for node, following in zip(module.body, [*module.body[1:], None], strict=False):
        if following and following.lineno == node.end_lineno:
            continue
        stop = last = node.end_lineno or 0
        while stop < len(lines) and (lines[stop].startswith("#") or not following):
            stop += 1
        step, remark = Step("\n".join(lines[start:stop])), "\n".join(lines[last - 1 : stop]).encode()
        found = _COMMENT.search(remark[node.end_col_offset :].decode()) if isinstance(node, ast.Expr) else None
        if found and (found[1] or _WRONG.search(found[0])) and is_value(found[2]):
            step = _remarked(replace(step, shown=found[2]), found[0])
        steps.append(step)
        start = stop
    return steps


def steps_of_session(content: str) -> list[Step]:
    cells: list[tuple[list[str], list[str]]] = []
    for line in content.split("\n"):
        prompt = PROMPT.match(line)
        if prompt and prompt[1]:
            cells.append(([], []))
        if prompt and cells and not cells[-1][1]:
            cells[-1][0].append(line[prompt.end() :].rstrip())
        elif cells:
            cells[-1][1].append(line.rstrip())
    return [_cell(typed, below) for typed, below in cells[:500]]


def _cell(typed: list[str], below: list[str]) -> Step:
    source = _ARROW.sub(lambda found: f"  # {found[0].strip()}", "\n".join(typed))
    # A notebook has no continuation prompts, and people leave them out.
    if not source and below and not _OUT.match(below[0]):
        source = leading_code(re.split(r"\nOut ?\[", "\n".join(below))[0])
        below = below[source.count("\n") + 1 :] if source else below
    elif below and not parse(source):
        whole = (count for count in range(1, min(len(below), 20) + 1) if parse("\n".join([source, *below[:count]])))
        count = next(whole, 0)
        source, below = "\n".join([source, *below[:count]]), below[count:]
    output = "\n".join(below)
    if _RAISED.search(output[:2000].strip().partition("\n\n")[0]):
        return Step(source, output.strip())
    output = _OUT.sub("", output[max(0, output.find("Out[")) :]).strip("\n ").partition("\n\n")[0]
    remarks = " ".join([*_REMARK.findall(source)[-1:], *(each for each in _REMARK.findall(output) if each[0] != "\n")])
    return _remarked(Step(source, _REMARK.sub("", output).strip()), remarks)


def _remarked(step: Step, remark: str) -> Step:
    found = re.search(rf"(?i){_RIGHT}(.*)", remark)
    right = found[1].strip(" .!`") if found else ""
    right = right.removesuffix(")") if right.count(")") > right.count("(") else right
    return replace(step, right=right if is_value(right) else "", marked=bool(_WRONG.search(remark)))


def showing(source: str, how: str = "repr({})", framed: bool = False) -> str | None:
    """With its last expression printed, as a prompt would. None where there is none, or it cannot be framed.

    Brackets frame the output that a signature looks for, so that `1` is not found in `x - 1` or in an earlier line.
    """
    module = parse(source)
    node = module.body[-1] if module and module.body else None
    if not isinstance(node, ast.Expr) or source.endswith(";"):
        return None
    call = node.value if isinstance(node.value, ast.Call) else None
    called = ast.unparse(call.func).rpartition(".")[2] if call else ""
    typed = ast.get_source_segment(source, node) or ""
    if call and _PRINTS.search(called):
        if not framed:
            return source
        if not typed.startswith("print(") or call.keywords or not call.args or "#" in typed:
            return None
        inner = typed[len("print(") : -1].rstrip(", \n")
    else:
        inner = how.format(f"({typed})" if isinstance(node.value, ast.Tuple) else typed)
    lines = source.split("\n")
    before = "\n".join([*lines[: node.lineno - 1], lines[node.lineno - 1].encode()[: node.col_offset].decode()])
    return before + (f'print("[", {inner}, "]")' if framed else f"print({inner})") + source[len(before + typed) :]
