"""The files that a report shows under their names, and the lines with which a repro makes them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.code.blocks import BrokenBlock, CodeBlock, TextBlock
from reproof.commands.new.reports.code.parsing import parse
from reproof.commands.new.reports.code.program import Program

_MOST_FILES = 20
_LARGEST_FILE = 20_000  # characters

# It cannot start at the root or hold "..", so it stays inside the folder that is made for it.
_FOLDERS = r"(?:\./)?(?:[\w-]{1,60}+/){0,8}"
_PATH = rf"{_FOLDERS}[\w-]{{1,60}}+(?:\.[A-Za-z]\w{{0,20}}+){{1,3}}"
_IN_A_SENTENCE = re.compile(rf"(?<![\w./\\-]){_PATH}", re.ASCII)
# A name with spaces or Chinese letters can be told from the words around it only if it is quoted, or stands alone.
_SET_APART = re.compile(r"""(?<=[`"*])\w[\w -]{0,60}+\.[a-z]{1,8}(?=[`"*])|^[\w-]{1,60}+\.[a-z]{1,8}(?=[:：]?$)""")
_IN_THE_FIRST_LINE = re.compile(rf"(?:#|//|[$%] cat) ?({_PATH}):? *\n", re.ASCII)
_NEXT_COMMAND = re.compile(r"(?m)^[$%] ")
_OF_A_FAILURE = re.compile(r"(?m)Traceback \(most|^[\w.]{1,200}+(?<=Error): ")

# A repro also runs under plain `python`, where a file in the current folder would replace the user's own.
_IN_A_NEW_FOLDER = (
    "import os",
    "import pathlib",
    "import tempfile",
    "os.chdir(tempfile.mkdtemp())  # for the files that the report shows",
)
_IMPORTING_FROM_THERE = ("import sys", "sys.path.insert(0, os.getcwd())")


class ShownFile(NamedTuple):
    path: PurePosixPath
    text: str

    @property
    def module(self) -> str | None:
        """The name under which the reporter's code can import it."""
        return self.path.stem if self.path.suffix == ".py" else None


def files_in(blocks: Sequence[TextBlock]) -> tuple[ShownFile, ...]:
    """Some are no files, as under "This uses np.load:". So one is made only if a run asks for it."""
    files = []
    for block in blocks:
        if block.is_fenced and len(block.text) <= _LARGEST_FILE:
            files += [file for file in _named_in(block) if _may_be_its_content(file, block)]
    return tuple(files[:_MOST_FILES])


def _named_in(block: TextBlock) -> Iterator[ShownFile]:
    text = _without_padding(block.text)
    if first_line := _IN_THE_FIRST_LINE.match(text):
        content = _NEXT_COMMAND.split(text[first_line.end() :])[0]
        yield ShownFile(PurePosixPath(first_line[1]), content.strip("\n"))
        return
    other_words = _IN_A_SENTENCE.sub("", block.lead)
    if not prose.is_actual(other_words) and not prose.is_expected(other_words):
        paths = dict.fromkeys(_SET_APART.findall(block.lead) + _IN_A_SENTENCE.findall(block.lead))
        yield from (ShownFile(PurePosixPath(path), text) for path in paths)


def _without_padding(text: str) -> str:
    """A copy from a terminal has spaces after every line. After only some lines, they may be what the bug needs."""
    lines = text.split("\n")
    is_padded = all(line.endswith(" ") for line in lines if line)
    return "\n".join(line.rstrip(" ") for line in lines) if is_padded else text


def _may_be_its_content(file: ShownFile, block: TextBlock) -> bool:
    if file.module:
        return parse(file.text) is not None
    return not isinstance(block, CodeBlock | BrokenBlock) and not _OF_A_FAILURE.search(file.text)


def with_the_file(program: Program, file: ShownFile) -> Program:
    lines = list(_IN_A_NEW_FOLDER)
    if file.module:
        path = PurePosixPath(file.path.name)
        lines += _IMPORTING_FROM_THERE
    else:
        path = _as_the_code_has_it(file.path, program)
    if path.parent.name:
        lines.append(f"os.makedirs({str(path.parent)!r}, exist_ok=True)")
    literals = "\n".join(f"    {line!r}" for line in f"{file.text}\n".splitlines(keepends=True))
    lines.append(f"pathlib.Path({str(path)!r}).write_text(\n{literals},\n    encoding='utf-8',\n)")
    return program.with_opening(lines)


def _as_the_code_has_it(path: PurePosixPath, program: Program) -> PurePosixPath:
    """A report may say "conf.yaml" of the file that its code opens as "configs/conf.yaml"."""
    quoted = re.search(rf"""["']({_FOLDERS}{re.escape(path.name)})["']""", program.source, re.ASCII)
    return PurePosixPath(quoted[1]) if quoted else path
