"""Reads each stretch of a report as a script, as a session, or as text that is no code."""

import ast
import re
import textwrap
from dataclasses import dataclass, replace

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.code.parsing import (
    LARGEST_CODE,
    CodeAndOutput,
    fenced_script,
    parse,
    unfenced_script,
    with_commands_commented_out,
)
from reproof.commands.new.reports.code.steps import (
    PROMPT,
    CodeStep,
    source_of_steps,
    steps_of_script,
    steps_of_session,
)
from reproof.commands.new.reports.code.stretches import (
    PROMPT_OR_IMPORT,
    TextStretch,
    calls_in_sentences,
    stretches_in,
)

_MOST_PARSED = 400_000  # characters, of all blocks together
_PYTHON_LABELS = ("python", "py", "python3", "py3", "pycon", "ipython", "ipython3")
_VAGUE_LABELS = ("", "text", "txt", "console", "shell", "bash", "sh")  # templates set these, whatever is pasted
_NAMES_PYTHON_2 = re.compile(r"[Pp]ython\W{0,3}2\.[67]")
_PRINT_STATEMENT = re.compile(r"^( *)print +([^(=\n#][^\n#]*)$", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class TextBlock:
    """A block of the report. This class alone is for one that is no code, such as an output or a list of packages."""

    start: int
    end: int
    lead: str  # the words that introduce it
    text: str
    is_fenced: bool


@dataclass(frozen=True, kw_only=True)
class BrokenBlock(TextBlock):
    """It is meant as Python, but does not parse or is too large."""

    source: str


@dataclass(frozen=True, kw_only=True)
class CodeBlock(TextBlock):
    steps: tuple[CodeStep, ...]
    module: ast.Module
    is_session: bool
    is_labelled: bool  # its fence or its prompts say that it is Python

    @property
    def source(self) -> str:
        return source_of_steps(self.steps)


def blocks_in(text: str) -> list[TextBlock]:
    """In the report's order."""
    is_python_2 = bool(_NAMES_PYTHON_2.search(text))
    blocks = []
    characters_parsed = 0
    for stretch in stretches_in(text):
        characters_parsed += min(len(stretch.content), LARGEST_CODE)
        if characters_parsed > _MOST_PARSED:
            break
        block = _read_block(stretch, prose.sentence_before(text, stretch.start), is_python_2)
        if block.is_fenced or isinstance(block, CodeBlock):
            blocks.append(block)
    if not any(isinstance(block, CodeBlock | BrokenBlock) for block in blocks):
        blocks += [_read_block(call, "", is_python_2=False) for call in calls_in_sentences(text)]
    return sorted(blocks, key=lambda block: block.start)


def _read_block(stretch: TextStretch, lead: str, is_python_2: bool) -> TextBlock:
    content = textwrap.dedent(stretch.content[: LARGEST_CODE + 1])
    block = TextBlock(
        start=stretch.start, end=stretch.end, lead=lead, text=content.strip("\n"), is_fenced=stretch.is_fenced
    )
    if is_python_2:
        content = _PRINT_STATEMENT.sub(r"\1print(\2)", content)
    first_code = PROMPT_OR_IMPORT.search(content)
    if first_code and PROMPT.match(content, first_code.start()):
        return _as_session(block, content)
    if stretch.language in (*_PYTHON_LABELS, *_VAGUE_LABELS):
        return _as_script(block, content, is_labelled=stretch.language in _PYTHON_LABELS)
    return block


def _as_session(block: TextBlock, content: str) -> TextBlock:
    typed = [replace(step, source=with_commands_commented_out(step.source)) for step in steps_of_session(content)]
    steps = [step for step in typed if parse(step.source)] or typed  # people paste their typing mistakes too
    source = "\n".join(step.source for step in steps)
    module = _parse_unless_too_large(source)
    if module is None:
        return _as_broken(block, source)
    code = CodeBlock(**vars(block), steps=tuple(steps), module=module, is_session=True, is_labelled=True)
    return code if _does_something(code) else block


def _as_script(block: TextBlock, content: str, is_labelled: bool) -> TextBlock:
    source, output = fenced_script(content) if block.is_fenced else CodeAndOutput(unfenced_script(content))
    module = _parse_unless_too_large(source)
    if module is None:
        return _as_broken(block, source) if PROMPT_OR_IMPORT.search(content) else block
    steps = steps_of_script(source, module)
    if output and steps:
        steps[-1] = replace(steps[-1], output=output)
    code = CodeBlock(**vars(block), steps=tuple(steps), module=module, is_session=False, is_labelled=is_labelled)
    return code if _does_something(code) else block


def _parse_unless_too_large(source: str) -> ast.Module | None:
    return parse(source) if len(source) <= LARGEST_CODE else None


def _as_broken(block: TextBlock, source: str) -> TextBlock:
    """Without a fence, it is more likely prose that happens to start with "import"."""
    if not block.is_fenced:
        return block
    return BrokenBlock(**vars(block), source=source[:LARGEST_CODE].strip("\n").rstrip())


def _does_something(block: CodeBlock) -> bool:
    """Lists of packages, settings and printed values are often valid Python too."""
    statements = block.module.body
    imports = [statement for statement in statements if isinstance(statement, ast.Import | ast.ImportFrom)]
    if imports:
        return block.is_fenced or len(statements) > len(imports)
    actions: tuple[type[ast.AST], ...] = (ast.Call, ast.Raise, ast.Assert, ast.Subscript)
    if block.is_labelled:
        actions += (ast.BinOp, ast.Attribute)
    return any(isinstance(node, actions) for node in ast.walk(block.module))
