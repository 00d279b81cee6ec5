"""Finds the stretches of a report that are Python or its output: in fences, in sessions, indented or bare."""

import ast
import itertools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.steps import PROMPT, Step, leading_code, parse, steps_of_script, steps_of_session

LARGEST = 200_000  # characters of one block
_BUDGET = 400_000  # characters that are parsed, in all
_MOST = 200  # fences that are looked at

_FENCE = re.compile(r"^[ \t]{0,12}(?:[-*] |\d\. )?(`{3,20}+|~{3,20}+)[ \t]{0,4}([^`\n]{0,200}+)$", re.MULTILINE)
_LANGUAGES = ("python", "py", "python3", "py3", "pycon", "ipython", "ipython3")
_UNTYPED = ("", "text", "txt", "console", "shell", "bash", "sh")  # templates set these, whatever is pasted
_START = re.compile(r"^[ \t]{0,8}(?:>>> ?\w|In ?\[\d{1,5}\]:|import [A-Za-z_]|from [\w.]{1,200} import )", re.MULTILINE)
_BARE = re.compile(rf"{_START.pattern}|(?:^|(?<=\n\n) {{4}})[\w.]{{1,60}}+(?:(?:, \w{{1,30}}+)? = |\()", re.MULTILINE)
_INLINE = re.compile(r"""(```|["'])(?:(?<=`)|(?<=-c .))((?:import|from) [^\n]{1,1000}?)\1""")
_SPOKEN = re.compile(r"`([\w.]{1,60}+\([^`\n]{1,300}+)`(?= (?:raises|throws|fails|crashes|returns|gives|prints))")
_OUTPUT = re.compile(
    r"""^.{0,100}Traceback \(most recent|^[ \t]{0,12}File ["“]|^-{20}|^E {3}|^[\w.]{0,100}(?:Error|Exception): """,
    re.MULTILINE,
)
_MAGIC = re.compile(r"^(?:[!%]{1,2}[a-z]|\$ |pip3? install |python3?$)", re.MULTILINE)
_PYTHON_2 = re.compile(r"[Pp]ython\W{0,3}2\.[67]")
_OLD_PRINT = re.compile(r"^( *)print +([^(=\n#][^\n#]*)$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    lead: str  # the words that introduce it
    text: str
    steps: tuple[Step, ...] = ()  # none where it is no code
    module: ast.Module | None = None  # None where it does not parse
    labelled: bool = False  # its fence or its prompts say that it is Python
    is_session: bool = False
    is_fenced: bool = True

    @property
    def source(self) -> str:
        return "\n".join(step.source for step in self.steps).strip("\n").rstrip()


def blocks_in(text: str) -> list[Block]:
    blocks: list[Block] = []
    spent, is_old = 0, bool(_PYTHON_2.search(text))
    for start, end, language, content in _stretches(text):
        if (spent := spent + min(len(content), LARGEST)) > _BUDGET:
            break
        content = textwrap.dedent(content[: LARGEST + 1])
        block = Block(start, end, prose.lead(text, start), content.strip("\n"), is_fenced=language is not None)
        block = _with_code(block, _OLD_PRINT.sub(r"\1print(\2)", content) if is_old else content, language)
        if block.steps or block.is_fenced:
            blocks.append(block)
    if not any(each.steps for each in blocks):
        spoken = itertools.islice(_SPOKEN.finditer(text[:20_000]), 5)
        blocks += [_with_code(Block(*each.span(), "", each[1]), each[1], "") for each in spoken]
    return sorted(blocks, key=lambda block: block.start)


def _with_code(block: Block, content: str, language: str | None) -> Block:
    first = next((each for each in _START.finditer(content)), None)
    is_session = bool(first and PROMPT.match(content, first.start()))
    if not is_session and language not in (None, *_LANGUAGES, *_UNTYPED):
        return block
    if is_session:
        steps = [replace(each, source=_MAGIC.sub(r"# \g<0>", each.source)) for each in steps_of_session(content)]
        steps = [each for each in steps if parse(each.source)] or steps  # a typing mistake is part of a session
        source = "\n".join(each.source for each in steps)
    else:
        source, below = _script(content, block.is_fenced)
    module, labelled = parse(source) if len(source) <= LARGEST else None, is_session or language in _LANGUAGES
    if module is None:
        return replace(block, steps=(Step(source[:LARGEST]),)) if block.is_fenced and first else block
    if not _does_something(module, block.is_fenced, labelled):
        return block
    if not is_session:
        *steps, last = steps_of_script(source, module)
        steps.append(replace(last, shown=below) if below else last)
    return replace(block, steps=tuple(steps), module=module, labelled=labelled, is_session=is_session)


def _script(content: str, in_fence: bool) -> tuple[str, str]:
    """The code, and the output that was pasted below it."""
    if output := _OUTPUT.search(content):
        before = content[: output.start()]
        # The line may be part of a docstring or a string in the code.
        content = content if parse(content) and not parse(textwrap.dedent(before)) else textwrap.dedent(before)
    source = _MAGIC.sub(r"# \g<0>", content).strip("\n").rstrip()
    if not in_fence:
        return leading_code(source), ""
    if len(source) > LARGEST or parse(source):
        return source, ""
    first, _, rest = source.partition("\n")
    if parse(aligned := f"{first.strip()}\n{textwrap.dedent(rest)}"):  # forms strip the first line's indentation
        return aligned, ""
    if "print(" in (code := leading_code(source)).rpartition("\n")[2]:
        return code, source[len(code) :].strip("\n")
    return source, ""


def _stretches(text: str) -> Iterator[tuple[int, int, str | None, str]]:
    """Each one's start and end, its fence's language, which is None outside a fence, and its text."""
    for inline in itertools.islice(_INLINE.finditer(text), 5):
        yield inline.start(), inline.end(), "", inline[2]
    position = 0
    for _ in range(_MOST):
        opening = _FENCE.search(text, position)
        yield from _unfenced(text, position, opening.start() if opening else len(text))
        if not opening:
            return
        closing = re.compile(rf"{opening[1][:1]}{{{len(opening[1])}}}[ \t]{{0,80}}$", re.MULTILINE)
        found = closing.search(text, opening.end())
        language, content = opening[2].strip(), text[opening.end() + 1 : found.start() if found else len(text)]
        if _START.match(language):  # the code starts on the fence's line
            language, content = "", f"{language}\n{content}"
        position = found.end() if found else len(text)
        yield opening.start(), position, re.split(r"[\s{]", language.lower())[0], content


def _unfenced(text: str, position: int, end: int) -> Iterator[tuple[int, int, None, str]]:
    for _ in range(20):
        if not (found := _BARE.search(text, position, end)):
            return
        above = text[max(0, found.start() - 300) : found.start()].rstrip().rpartition("\n")[2]
        stretch = text[found.start() : min(end, found.start() + 20_000)]
        if re.search(r", line \d|\.py:\d|^\s*(?:def|class|try|if)\b.*:$", above):  # a frame's source
            position = found.end()
            continue
        indent = stretch[: len(stretch) - len(stretch.lstrip())]
        if indent and (dedented := re.search(rf"\n(?!{indent}|\s*\n)", stretch)):
            stretch = stretch[: dedented.start()]
        if PROMPT.match(stretch):
            stretch = re.split(r"\n\n#{2,6} ", stretch, maxsplit=1)[0]
        used = len(stretch) if indent or PROMPT.match(stretch) else len(_script(stretch, False)[0])
        position = max(found.end(), found.start() + used)
        yield found.start(), position, None, stretch


def _does_something(module: ast.Module, in_fence: bool, labelled: bool) -> bool:
    """Package lists, settings and printed values are often valid Python too."""
    imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    if imports:
        return in_fence or len(module.body) > len(imports)
    acts = any(isinstance(node, ast.Call | ast.Raise | ast.Assert | ast.Subscript) for node in ast.walk(module))
    return acts or (labelled and any(isinstance(node, ast.BinOp | ast.Attribute) for node in ast.walk(module)))
