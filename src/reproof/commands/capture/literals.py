"""Writes the strings, numbers and names of a script. Each real one passes through here."""

import ast
import keyword
import math
import re
from dataclasses import dataclass

from reproof.commands.capture import privacy
from reproof.commands.capture.plan import Plan, Unusable, Usage
from reproof.commands.capture.privacy import CodeWords, LibraryWords
from reproof.protocol.recording import StringTerm

MADE_UP_STRING = r"(?:text|column)\d+"

_LABELS = 16  # up to here, a number in an example is a label or a count


@dataclass(frozen=True)
class Vocabulary:
    libraries: LibraryWords
    project: CodeWords | None  # None in a rough draft, which only finds out what the script imports
    sizes: frozenset[int]  # of the real inputs' axes
    keeps_values: bool


class Literals:
    def __init__(self, plan: Plan, usage: Usage, vocabulary: Vocabulary) -> None:
        self._plan = plan
        self._usage = usage
        self._vocabulary = vocabulary

    def is_in_the_project(self, text: str) -> bool:
        return self._vocabulary.project is None or self._vocabulary.project.has(text)

    def is_in_code(self, name: str) -> bool:
        return self.is_in_the_project(name) or self._vocabulary.libraries.has_name(name)

    def name(self, name: str) -> str:
        """A keyword or an attribute, which may have been a column's name."""
        if not name.isidentifier() or keyword.iskeyword(name) or not self.is_in_code(name):
            raise Unusable
        return name

    def string(self, term: StringTerm, prefix: str = "text") -> str:
        source = self._string(term.start, term.length, prefix)
        return (
            f"({source}).encode({'latin-1' if self._vocabulary.keeps_values else 'utf-8'!r})"
            if term.is_bytes
            else source
        )

    def _string(self, text: str, length: int, prefix: str) -> str:
        if privacy.is_harmless(text):
            return repr(text)
        if len(text) == length and text not in self._plan.hidden_words:
            if self.is_in_the_project(text):
                is_a_key = re.fullmatch(r"[a-z_][a-z\d_]*|[A-Z][A-Z_]*", text) is not None
                (self._usage.project_words if is_a_key else self._usage.doubtful_words).append(text)
                return repr(text)
            if self._vocabulary.libraries.has_string(text):
                self._usage.doubtful_words.append(text)
                return repr(text)
        if self._vocabulary.keeps_values:
            return self._real(text)
        made_up = self._usage.made_up
        if self._plan.masks_text and prefix == "text":
            made_up.setdefault(text, privacy.mask_of(text, length))
        return made_up.setdefault(text, repr(f"{prefix}{len(made_up)}"))

    def number(self, value: bool | int | float | None, is_a_setting: bool, is_data: bool = False) -> str:
        """A setting is a number that an object is built with, such as the size of a vocabulary."""
        if value is None or isinstance(value, bool):
            return repr(value)
        if not math.isfinite(value if isinstance(value, float) else 0):
            return f'float("{value}")'
        shown = privacy.blurred(value) if isinstance(value, float) else self._whole(value, is_a_setting)
        if shown != value and self._vocabulary.keeps_values:
            return self._real(value)
        is_a_size = is_a_setting and isinstance(value, int)
        if (is_data and not is_a_setting and abs(value) > _LABELS) or (shown != value and not is_a_size):
            if value in self._plan.hidden_numbers:
                return "0.5" if isinstance(value, float) else "1"
            self._usage.doubtful_numbers.append(value)
        self._usage.numbers.append(shown)
        return f"({shown!r})" if shown < 0 else repr(shown)

    def _whole(self, number: int, is_a_setting: bool) -> int:
        if privacy.is_plain_whole(number) or number in self._vocabulary.sizes:
            return number
        is_a_width = number % 16 == 0 and number < 100_000
        if is_a_setting and is_a_width:
            return number
        if is_a_setting and number not in self._plan.rounded_settings:
            self._usage.exact_settings.append(number)
            return number
        return privacy.rounded_up(number)

    def _real(self, value: object) -> str:
        name = f"value{len(self._usage.real)}"
        self._usage.real[name] = value
        return f"real({name!r})"

    def definition(self, node: ast.stmt) -> str:
        """A copy of the user's class or function, without its docstrings and under the same rules as all else."""
        copy = ast.parse(ast.unparse(node))
        return ast.unparse(_Cleaner(self).visit(copy))


class _Cleaner(ast.NodeTransformer):
    def __init__(self, literals: Literals) -> None:
        self._literals = literals

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        if isinstance(node.value, ast.Constant):
            return None
        return self.generic_visit(node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = self.visit(part.value)
            elif isinstance(part, ast.Constant) and not privacy.is_harmless(str(part.value)):
                part.value = " "
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        value = node.value
        if isinstance(value, str):
            source = self._literals.string(StringTerm(value, len(value)))
        elif isinstance(value, bytes):
            source = self._literals.string(StringTerm(value.decode("latin-1"), len(value), is_bytes=True))
        elif isinstance(value, int | float):
            source = self._literals.number(value, is_a_setting=True)
        else:
            return node
        return ast.parse(source, mode="eval").body

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if getattr(node, "body", None) == [] and not isinstance(node, ast.Module):
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node
