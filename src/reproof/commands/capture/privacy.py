"""The rules for which real words and numbers may stand in a repro.

A word may be shown only if the code that the repro runs has it too, so that the reader learns nothing from it.
"""

import ast
import contextlib
import functools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from reproof.repro.redaction.secrets import Secrets

SMALL = 1000  # whole numbers up to this one are counts, labels and options

_HARMLESS = re.compile(r"[ -/:-@\[-`{-~\n\t]{0,3}|(cpu|cuda|gpu|mps|xpu)(:\d{1,2})?|[-+]?(?i:nan|inf)")
_PATH = re.compile(r"[/\\]|\w\.[A-Za-z]\w{0,7}$")
_OF_PYTHON = frozenset(name for kind in (str, list, dict, set, float, int) for name in dir(kind))
_LONGEST_MASK = 60


@dataclass(frozen=True)
class CodeWords:
    """What is written in some of the project's code, apart from its tokens and passwords."""

    strings: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, trees: Iterable[ast.AST]) -> "CodeWords":
        found = [_words_in(tree) for tree in trees]
        strings = frozenset(string for words in found for string in words.strings)
        return cls(strings, frozenset(name for words in found for name in words.names))

    def has(self, text: str) -> bool:
        return (text in self.strings or text in self.names) and not _PATH.search(text)


@functools.lru_cache(maxsize=4096)
def _words_in(tree: ast.AST) -> CodeWords:
    strings = set()
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
        for field in ("id", "attr", "arg", "name"):
            if isinstance(getattr(node, field, None), str):
                names.add(getattr(node, field))
    secrets = Secrets()
    secrets.collect_from(ast.unparse(tree))
    public_strings = [string for string in strings if secrets.hide(string) == string]
    return CodeWords(frozenset(public_strings), frozenset(names))


class LibraryWords:
    """What is written in the installed code that the program had loaded."""

    def __init__(self, files: Iterable[str]) -> None:
        self._files = [file for file in files if file.endswith(".py")]
        self._answers: dict[str, bool] = {}

    @functools.cached_property
    def _text(self) -> bytes:
        pieces = []
        for file in self._files:
            with contextlib.suppress(OSError):
                pieces.append(Path(file).read_bytes())
        return b"\n".join(pieces)

    def has_string(self, text: str) -> bool:
        """For an option such as "macro". A word of the data may be here by chance, so it stays only if it is needed."""
        if not re.fullmatch(r"[A-Za-z][\w+-]{0,39}", text, re.ASCII):
            return False
        word = re.escape(text)
        return self._has(f"""{word}(?<=["']{word})["']""")

    def has_name(self, name: str) -> bool:
        if name in _OF_PYTHON:
            return True
        return name.isascii() and self._has(rf"{name}(?:(?<!\w{name})[=(:,]|(?<=\.{name})\b)")

    def _has(self, pattern: str) -> bool:
        """Each pattern starts with the word itself, which makes the search quick."""
        if pattern not in self._answers:
            self._answers[pattern] = re.search(pattern.encode(), self._text) is not None
        return self._answers[pattern]


def is_harmless(text: str) -> bool:
    """Separators, devices, and what `float` makes a mask of."""
    return _HARMLESS.fullmatch(text) is not None


def mask_of(start: str, length: int) -> str:
    """Source for a string with the same form: its length, and where it has letters, digits and signs."""
    if length > _LONGEST_MASK or _PATH.search(start):
        return f'("word " * {length // 5 + 1})[:{length}]'
    return repr("".join(map(_masked, start)))


def _masked(character: str) -> str:
    if not character.isascii():
        return "é" if ord(character) < 0x100 else "文"
    if character.isdigit():
        return "1"
    if character.isalpha():
        return "X" if character.isupper() else "x"
    return character


def is_plain_whole(number: int) -> bool:
    size = abs(number)
    return size <= SMALL or size & (size - 1) == 0 or rounded_up(size) == size


def rounded_up(number: int) -> int:
    """To two digits, away from zero, so that what was too large still is."""
    unit: int = 10 ** max(0, len(str(abs(number))) - 2)
    size = -(-abs(number) // unit) * unit
    return size if number >= 0 else -size


def blurred(number: float) -> float:
    """A setting such as 0.999 stays. Any other number is cut to two digits."""
    if not math.isfinite(number) or (abs(number) <= 1 and float(f"{number:.3g}") == number):
        return number
    digits, _, exponent = f"{number:.12e}".partition("e")
    return float(f"{digits[: digits.index('.') + 2]}e{exponent}")


def magnitude_of(number: float) -> float:
    """The next power of ten, away from zero."""
    if number == 0:
        return 0.0
    return math.copysign(10.0 ** min(308, math.ceil(math.log10(abs(number)))), number)
