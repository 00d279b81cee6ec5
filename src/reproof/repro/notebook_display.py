"""Makes a notebook's script display values as IPython does, since a bug may lie in `_repr_html_` or in a figure.

The code goes into the script itself, so that an export of the notebook needs neither IPython nor Reproof.
"""

import ast
import re

from reproof.repro.outline import parse

# IPython prints the error of a formatter and goes on. So does this, and the script raises the first one at its end.
_DISPLAY = """\
_display_errors = []


def _formatted(value, name, *arguments, **options):
    import traceback

    if isinstance(value, type) or not hasattr(type(value), name):
        return None
    try:
        return getattr(value, name)(*arguments, **options) or True
    except NotImplementedError:
        return None
    except Exception as error:
        traceback.print_exc()
        _display_errors.append(error)
        return True


def _display(*values, **_):
    for value in values:
        if _formatted(value, "_ipython_display_"):
            continue
        bundle = _formatted(value, "_repr_mimebundle_", include=None, exclude=None)
        for form in ("html", "markdown", "svg", "png", "pdf", "jpeg", "latex", "json", "javascript"):
            _formatted(value, f"_repr_{form}_")
        text = _PrettyText()
        if isinstance(bundle, dict) and "text/plain" in bundle:
            print(bundle["text/plain"])
        elif _formatted(value, "_repr_pretty_", text, False):
            print("".join(text))
        else:
            print(repr(value))


class _PrettyText(list):
    from contextlib import contextmanager

    text = list.append

    def pretty(self, value):
        _formatted(value, "_repr_pretty_", self, False) or self.text(repr(value))

    def breakable(self, sep=" "):
        self.text(sep)

    def break_(self):
        self.text("\\n")

    def begin_group(self, indent=0, open=""):
        self.text(open)

    def end_group(self, dedent=0, close=""):
        self.text(close)

    @contextmanager
    def group(self, indent=0, open="", close=""):
        self.text(open)
        yield
        self.text(close)

    indent = group


def _display_result(value):
    import builtins

    if value is not None:
        builtins._ = value
        _display(value)


display = _display
"""
_END = "if _display_errors:\n    raise _display_errors[0]\n"
# Without a kernel, IPython's own `display` only prints.
_REPLACE_IPYTHONS_OWN = """\
import IPython.display

IPython.display.display = IPython.core.display.display = _display
"""
_DRAW_FIGURES = """\
def _draw_figures():
    import io, sys

    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot:
        for number in pyplot.get_fignums():
            pyplot.figure(number).savefig(io.BytesIO(), format="png", bbox_inches="tight")
        pyplot.close("all")
"""


def displaying(cells: list[str]) -> list[str]:
    """The parts of the script: the cells, and around them only the code that they need."""
    cells = list(map(_displaying_its_result, cells))
    code = "\n".join(cells)
    displays = re.search(r"display(_result)?\b", code)
    draws = re.search(r"matplotlib|seaborn|pylab|\.(plot|hist)\w*[(.]", code)
    parts = []
    if displays:
        parts.append(_DISPLAY)
        if re.search(r"(?m)^(from|import) IPython\b", code):
            parts.append(_REPLACE_IPYTHONS_OWN)
    if draws:
        parts.append(_DRAW_FIGURES)
    for number, cell in enumerate(cells, start=1):
        parts.append(f"{heading_of_cell(number)}{cell}\n")
        if draws:
            parts.append("_draw_figures()\n")
    if displays:
        parts.append(_END)
    return parts


def heading_of_cell(number: int) -> str:
    return f"\n# cell {number}\n"


def _displaying_its_result(cell: str) -> str:
    """A cell's last expression is its result, unless a semicolon follows."""
    module = parse(cell)
    if module is None or not module.body:
        return cell
    last = module.body[-1]
    if not isinstance(last, ast.Expr) or isinstance(last.value, ast.Constant) or ast.unparse(last).startswith("print("):
        return cell
    lines = cell.encode().split(b"\n")  # the syntax tree counts columns in bytes
    last_line = (last.end_lineno or last.lineno) - 1
    before_end = lines[last_line][: last.end_col_offset]
    after_end = lines[last_line][last.end_col_offset :]
    if after_end.lstrip().startswith(b";"):
        return cell
    brackets = 2 if isinstance(last.value, ast.Tuple) else 1
    lines[last_line] = before_end + b")" * brackets + after_end
    first = lines[last.lineno - 1]
    lines[last.lineno - 1] = first[: last.col_offset] + b"_display_result" + b"(" * brackets + first[last.col_offset :]
    return b"\n".join(lines).decode()
