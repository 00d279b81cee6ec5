"""A Jupyter notebook as the script that "Run All" would be. Nothing is installed, and no shell line runs."""

import ast
import io
import json
import re
import textwrap
import tokenize
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.errors import UsageError
from reproof.guest.watching.statements import tells
from reproof.repro.credentials import redact
from reproof.repro.header import parse_repro
from reproof.repro.outline import outline, parse
from reproof.repro.values import Repro

LARGEST = 100_000_000  # bytes, most of which are outputs

_SPECIAL = re.compile(r"(\s*)([\w, ]+= *(?=[!%]))?([!%?].*|[\w.*]+\?\??\s*|(?:pip3?|conda) +install\b.*)")
_INSTALLS = re.compile(r"\b(pip3?|uv|conda|mamba|micromamba|apt|apt-get)\b.*?\b(install|uninstall|add|update)\b")
_CHANGES_NOTHING = re.compile(
    r"[!%]\s*(ls|pwd|cat|head|tail|echo|which|df|du|free|uname|lscpu|nvidia-smi|nvcc +--version|matplotlib|aimport"
    r"|(python3? -m )?(pip3?|conda) +(list|show|freeze|info)|python3? +(-V|--version)|(re)?load_ext|autoreload|config"
    r"|xmode|pdb|whos?|history|watermark|tensorboard|precision)\b[^>;&]*|\?.*|[\w.*]+\?\??\s*"
    r"|%%(markdown|html|latex|javascript|js|svg)\b.*"
)
_RUNS_ITS_CODE = re.compile(r"%%?(time|timeit|prun|capture|memit)\b(?: +-[nrpls] *\w+| +-[a-zA-Z]\b)* *(.*)")


def read_notebook(path: Path) -> Repro:
    script = _Script()
    for number, cell in enumerate(_code_cells(path), start=1):
        script.add_cell(number, cell)
    repro = parse_repro(path, script.text)
    shape = replace(outline(script.text, is_script=True), has_campaign=False)
    notes = [f"the notebook's `{line}` was not run; give packages with --with" for line in script.installs[:3]]
    if script.left_out:
        notes.append(f"the notebook's shell lines and magics were not run: {'; '.join(script.left_out[:3])}")
        shape = replace(shape, left_out=f"the notebook's `{script.left_out[0]}` was not run; write it in Python")
    return replace(repro, outline=shape, notes=(*repro.notes, *notes))


def _code_cells(path: Path) -> list[str]:
    import nbformat

    if path.stat().st_size > LARGEST:
        raise UsageError(f"{path}: is larger than 100 MB, the limit for a notebook; clear its outputs")
    try:
        with warnings.catch_warnings(action="ignore"):
            text = json.dumps(json.loads(path.read_bytes()))  # json finds the encoding, and nbformat does not
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]
        about = notebook.metadata
        language = str(about.get("kernelspec", {}).get("language") or about.get("language_info", {}).get("name") or "")
        cells = [re.sub(r"\r\n?", "\n", cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    except Exception as error:  # nbformat lets whatever a malformed file causes through
        reason = str(error).partition("\n")[0][:100]
        raise UsageError(f"{path}: is not a notebook that can be read ({reason}); save it again in Jupyter") from None
    if language and "python" not in language.lower():
        raise UsageError(f"{path}: is a notebook in {language}; only Python can be run")
    return cells


@dataclass
class _Script:
    cells: list[str] = field(default_factory=list)
    opening: list[str] = field(default_factory=list)  # the imports that must come first, and those that we add
    installs: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # lines that may have mattered

    @property
    def text(self) -> str:
        shows = any(re.search(r"(?<![\w.])display\(", cell) for cell in self.cells)
        opening = sorted(set(self.opening), key=lambda line: ("__future__" not in line, line))
        return "\n".join([*opening, *["display = print"] * shows, *self.cells])

    def add_cell(self, number: int, cell: str) -> None:
        lines = textwrap.dedent(cell).strip("\n").split("\n")
        first, rest = lines[0].strip(), "\n".join(lines[1:]) + "\n"
        if timed := first.startswith("%%") and _RUNS_ITS_CODE.fullmatch(first):
            lines = [timed[2]] * (timed[1] == "timeit") + lines[1:]
        elif written := re.fullmatch(r"%%(?:writefile|file) +(-a +)?[\"']?(.+?)[\"']?", first):
            mode = "a" if written[1] else "w"
            lines = [f"with open({written[2]!r}, {mode!r}, encoding='utf-8') as _file:", f"    _file.write({rest!r})"]
        elif first.startswith("%%"):
            is_shell = re.fullmatch(r"%%(bash|sh|shell)", first)
            for line in filter(None, map(str.strip, rest.replace("\\\n", "").split("\n"))) if is_shell else [first]:
                self._leave_out("!" * bool(is_shell) + line)
            lines = []
        self.cells.append(f"\n# cell {number}\n{self._showing_its_value(self._as_python(lines))}\n")

    def _as_python(self, lines: list[str]) -> str:
        code, waiting = "", iter(lines)
        for line in waiting:
            if line.startswith("from __future__ import ") and "(" not in line and _is_complete(code):
                self.opening.append(line)
                continue
            if _SPECIAL.fullmatch(line) and _is_complete(code):
                while line.endswith("\\"):
                    line = line[:-1] + next(waiting, "").strip()
                indent, target, special = _SPECIAL.findall(line)[0]
                line = indent + self._stand_in(target, special.strip(), is_nested=bool(indent))
            code += line + "\n"
        return code.strip("\n")

    def _stand_in(self, target: str, special: str, is_nested: bool) -> str:
        if timed := _RUNS_ITS_CODE.fullmatch(special):
            return target + timed[2]
        if setting := re.fullmatch(r"%(?:set_)?env +(\w+) *[= ] *([^${]*)", special):
            self.opening.append("import os")
            return f"os.environ[{setting[1]!r}] = {setting[2]!r}"
        if folder := re.fullmatch(r"%cd +(?:-q +)?[\"']?([^${]+?)[\"']?", special):
            self.opening.append("import os")
            return f"os.chdir({folder[1]!r})"
        self._leave_out(target + special)
        return "pass" if is_nested else ""

    def _leave_out(self, line: str) -> None:
        shown = textwrap.shorten(redact(line), 80, placeholder=" ...")
        if _INSTALLS.search(line) and all(map(_INSTALLS.search, re.split(r"&&|;(?= )", line))):
            self.installs.append(shown)
        elif not _CHANGES_NOTHING.fullmatch(line) and not line.startswith("!#"):
            self.left_out.append(shown)

    def _showing_its_value(self, code: str) -> str:
        """Jupyter prints a cell's last expression, and the bug may be in that text."""
        module = parse(code)
        last = module.body[-1] if module and module.body else None
        if not isinstance(last, ast.Expr) or tells(last) or isinstance(last.value, ast.Constant):
            return code
        lines = code.encode().split(b"\n")  # columns count bytes
        end, column = (last.end_lineno or 0) - 1, last.end_col_offset or 0
        if lines[end][column:].lstrip().startswith(b";"):
            return code
        twice = 1 + isinstance(last.value, ast.Tuple)
        lines[end] = lines[end][:column] + b")" * twice + lines[end][column:]
        start = lines[last.lineno - 1]
        lines[last.lineno - 1] = start[: last.col_offset] + b"displayhook" + b"(" * twice + start[last.col_offset :]
        self.opening.append("from sys import displayhook")
        return b"\n".join(lines).decode()


def _is_complete(code: str) -> bool:
    """Whether a new statement starts here. Inside a string or brackets, `%` and `!` are Python's own."""
    try:
        list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (tokenize.TokenError, SyntaxError):
        return False
    return True
