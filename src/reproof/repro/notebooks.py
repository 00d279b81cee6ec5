"""A Jupyter notebook as the script that "Run All" would be. Nothing is installed, and no shell line runs."""

import io
import json
import re
import textwrap
import tokenize
import warnings
from dataclasses import replace
from pathlib import Path

from reproof.errors import UsageError
from reproof.repro import notebook_magics as magics
from reproof.repro.credentials import redact
from reproof.repro.header import parse_repro
from reproof.repro.notebook_display import displaying, heading_of_cell
from reproof.repro.outline import outline
from reproof.repro.values import Repro

LARGEST = 100_000_000  # bytes, most of which are outputs


def read_notebook(path: Path) -> Repro:
    script = _NotebookScript()
    for cell in _code_cells(path):
        script.add_cell(cell)
    text = script.text()
    repro = parse_repro(path, text)
    notes = [f"the notebook's `{line}` was not run; give packages with --with" for line in script.installs[:3]]
    left_out = None
    if script.left_out:
        notes.append(f"the notebook's shell lines and magics were not run: {'; '.join(script.left_out[:3])}")
        left_out = f"the notebook's `{script.left_out[0]}` was not run; write it in Python"
    added_lines = text.partition(heading_of_cell(1))[0].count("\n")
    script_outline = replace(
        outline(text, is_script=True), has_campaign=False, left_out=left_out, added_lines=added_lines
    )
    return replace(repro, outline=script_outline, notes=(*repro.notes, *notes))


def _code_cells(path: Path) -> list[str]:
    import nbformat

    if path.stat().st_size > LARGEST:
        raise UsageError(f"{path}: is larger than 100 MB, the limit for a notebook; clear its outputs")
    try:
        with warnings.catch_warnings(action="ignore"):
            text = json.dumps(json.loads(path.read_bytes()))  # json finds the encoding, and nbformat does not
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]
        kernel_language = notebook.metadata.get("kernelspec", {}).get("language")
        language = str(kernel_language or notebook.metadata.get("language_info", {}).get("name") or "python")
        cells = [re.sub(r"\r\n?", "\n", cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    except Exception as error:  # nbformat lets through whatever a malformed file causes
        reason = str(error).partition("\n")[0][:100]
        raise UsageError(f"{path}: is not a notebook that can be read ({reason}); save it again in Jupyter") from None
    if "python" not in language.lower():
        raise UsageError(f"{path}: is a notebook in {language}; only Python can be run")
    return cells


class _NotebookScript:
    def __init__(self) -> None:
        self._cells: list[str] = []
        self._future_imports: set[str] = set()  # a cell may have them, but a script only at its top
        self._needs_os = False
        self.installs: list[str] = []
        self.left_out: list[str] = []  # the lines that may have mattered

    def text(self) -> str:
        opening = sorted(self._future_imports)
        if self._needs_os:
            opening.append("import os")
        return "\n".join([*opening, *displaying(self._cells)])

    def add_cell(self, cell: str) -> None:
        lines = textwrap.dedent(cell).strip("\n").split("\n")
        if lines[0].strip().startswith("%%"):
            lines = self._without_cell_magic(lines[0].strip(), lines[1:])
        self._cells.append(self._as_python(lines))

    def _without_cell_magic(self, magic: str, lines: list[str]) -> list[str]:
        body = "\n".join(lines) + "\n"
        if timing := magics.RUNS_ITS_CODE.fullmatch(magic):
            return [timing["code"], *lines] if timing["name"] == "timeit" else lines  # that one's line is its set-up
        if writing := magics.WRITES_A_FILE.fullmatch(magic):
            mode = "a" if writing["append"] else "w"
            return [
                f"with open({writing['path']!r}, {mode!r}, encoding='utf-8') as _file:",
                f"    _file.write({body!r})",
            ]
        if magic in magics.SHELL_CELLS:
            for command in body.replace("\\\n", "").split("\n"):
                self._leave_out(f"!{command.strip()}")
        else:
            self._leave_out(magic)
        return []

    def _as_python(self, lines: list[str]) -> str:
        code = ""
        remaining = iter(lines)
        for line in remaining:
            if line.startswith("from __future__ import ") and "(" not in line and _is_complete(code):
                self._future_imports.add(line)
                continue
            if magics.NOT_PYTHON.fullmatch(line) and _is_complete(code):
                while line.endswith("\\"):
                    line = line[:-1] + next(remaining, "").strip()
                indent, target, magic = magics.NOT_PYTHON.findall(line)[0]
                statement = self._statement_for(target, magic.strip())
                line = indent + (statement or "pass") if indent else statement
            code += line + "\n"
        return code.strip("\n")

    def _statement_for(self, target: str, magic: str) -> str:
        """Python that does the same, or nothing if there is none. `target` is the "x = " before the magic, if any."""
        if timing := magics.RUNS_ITS_CODE.fullmatch(magic):
            return target + timing["code"]
        if setting := magics.SETS_A_VARIABLE.fullmatch(magic):
            self._needs_os = True
            return f"os.environ[{setting['name']!r}] = {setting['value']!r}"
        if moving := magics.CHANGES_FOLDER.fullmatch(magic):
            self._needs_os = True
            return f"os.chdir({moving['path']!r})"
        self._leave_out(target + magic)
        return ""

    def _leave_out(self, line: str) -> None:
        shown = textwrap.shorten(redact(line), 80, placeholder=" ...")
        effect = magics.effect_of(line)
        if effect == magics.MagicEffect.INSTALLS:
            self.installs.append(shown)
        elif effect == magics.MagicEffect.UNKNOWN:
            self.left_out.append(shown)


def _is_complete(code: str) -> bool:
    """Whether a new statement starts here. Inside a string or brackets, `%` and `!` are Python's own."""
    try:
        list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (tokenize.TokenError, SyntaxError):
        return False
    return True
