"""Finds the stretches of a report that are Python: in fences, in sessions, indented or bare."""

import ast
import itertools
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

LARGEST = 200_000  # characters of one block
_BUDGET = 1_000_000  # characters that are parsed, in all
_MOST = 2000  # fences and imports that are looked at

_FENCE = re.compile(r"^[ \t]{0,12}(?:[-*] |\d\. )?(`{3,20}+|~{3,20}+)[ \t]{0,4}([^`\n]{0,200}+)$", re.MULTILINE)
_LANGUAGES = ("python", "py", "python3", "py3", "pycon", "ipython", "ipython3")
_UNTYPED = ("", "text", "txt", "console", "shell", "bash", "sh")  # templates set these, whatever is pasted
_START = re.compile(r"^[ \t]{0,8}(?:>>> |In \[\d{1,5}\]: |import [A-Za-z_]|from [\w.]{1,200} import )", re.MULTILINE)
_INLINE = re.compile(r"""(```|["'])(?:(?<=`)|(?<=-c .))((?:import|from) [^\n]{1,1000}?)\1""")
_PROMPT = re.compile(r"[ \t]{0,12}(?:(>>>|In \[\d{1,5}\]:)|\.\.\.:?)(?: |$)")
_OUTPUT = re.compile(
    r"""^.{0,100}Traceback \(most recent|^[ \t]{0,12}File ["“]|^-{20}|^E {3}|^[\w.]{0,100}(?:Error|Exception): """,
    re.MULTILINE,
)
_MAGIC = re.compile(r"^(?:[!%]{1,2}[a-z]|\$ |pip3? install )", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    position: int
    source: str
    module: ast.Module | None  # None where it does not parse
    labelled: bool  # its fence or its prompts say that it is Python


def blocks_in(text: str) -> list[Block]:
    blocks, spent = [], 0
    for position, language, content in _stretches(text):
        if (spent := spent + min(len(content), LARGEST)) > _BUDGET:
            break
        source = _source(content[: LARGEST + 1])
        module = parse(source) if len(source) <= LARGEST else None
        if language is None:
            source, module = _leading_code(source)
        labelled = language in _LANGUAGES or bool(_PROMPT.match(content))
        if module and _does_something(module, in_fence=language is not None, labelled=labelled):
            blocks.append(Block(position, source, module, labelled))
        elif not module and language is not None and _START.search(source):
            blocks.append(Block(position, source[:LARGEST], None, labelled))
    return sorted(blocks, key=lambda block: block.position)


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


def _stretches(text: str) -> Iterator[tuple[int, str | None, str]]:
    """Each one's position, its fence's language, which is None outside a fence, and its text."""
    for inline in itertools.islice(_INLINE.finditer(text), 5):
        yield inline.start(), "", inline[2]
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
        language = re.split(r"[\s{]", language.lower())[0]
        if language in (*_LANGUAGES, *_UNTYPED):
            yield opening.start(), language, content
        position = found.end() if found else len(text)


def _unfenced(text: str, position: int, end: int) -> Iterator[tuple[int, None, str]]:
    for _ in range(20):
        if not (found := _START.search(text, position, end)):
            return
        above = text[max(0, found.start() - 300) : found.start()].rstrip().rpartition("\n")[2]
        stretch = text[found.start() : min(end, found.start() + 20_000)]
        if re.search(r", line \d|\.py:\d|^\s*(?:def|class|try|if)\b.*:$", above):  # a frame's source
            position = found.end()
            continue
        indent = stretch[: len(stretch) - len(stretch.lstrip())]
        if indent and (dedented := re.search(rf"\n(?!{indent}|\s*\n)", stretch)):
            stretch = stretch[: dedented.start()]
        yield found.start(), None, stretch
        used = len(stretch) if _PROMPT.match(stretch) else len(_leading_code(_source(stretch))[0])
        position = max(found.end(), found.start() + used)


def _source(content: str) -> str:
    """Without prompts, and without the output that was pasted along."""
    lines = content.split("\n")
    prompts = [_PROMPT.match(line) for line in lines]
    first = next((index for index, prompt in enumerate(prompts) if prompt and prompt[1]), None)
    if first is not None and not _START.search("\n".join(lines[:first])):
        typed, is_typing = [], False
        for line, prompt in zip(lines, prompts, strict=True):
            is_typing = bool(prompt and (prompt[1] or is_typing))
            if prompt and is_typing:
                typed.append(line[prompt.end() :])
            elif typed and "Traceback (most recent" in line:
                break
        content = "\n".join(typed)
    elif output := _OUTPUT.search(content):
        before = content[: output.start()]
        # The line may be part of a docstring or a string in the code.
        content = content if parse(textwrap.dedent(content)) and not parse(textwrap.dedent(before)) else before
    return _MAGIC.sub(r"# \g<0>", textwrap.dedent(content)).strip("\n").rstrip()


def _leading_code(source: str) -> tuple[str, ast.Module | None]:
    """With no fence, code ends where prose begins."""
    lines = source.split("\n")
    for _ in range(8):
        module, mistake = _parse("\n".join(lines))
        if module:
            prose = next((node.lineno for node in module.body if _is_prose(node)), len(lines) + 1)
            source = re.sub(r"(?>(?:\n(?:#.*)?)+)\Z", "", "\n".join(lines[: prose - 1][:2000]))  # headings, too
            return source, parse(source)
        # A syntax error after the code is where prose starts. One inside the code means that pasting damaged it.
        if mistake < 2 or lines[min(mistake, len(lines)) - 1][:1].isspace() or lines[mistake - 2].endswith(":"):
            break
        lines = lines[: mistake - 1]
    return "", None


def _is_prose(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        return not any(
            isinstance(part, ast.Call | ast.Subscript | ast.Attribute | ast.BinOp) for part in ast.walk(node)
        )
    return isinstance(node, ast.AnnAssign) and node.value is None


def _does_something(module: ast.Module, in_fence: bool, labelled: bool) -> bool:
    """Package lists, settings and printed values are often valid Python too."""
    imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    if imports:
        return in_fence or len(module.body) > len(imports)
    acts = any(isinstance(node, ast.Call | ast.Raise | ast.Assert | ast.Subscript) for node in ast.walk(module))
    return acts or (labelled and any(isinstance(node, ast.BinOp) for node in ast.walk(module)))
