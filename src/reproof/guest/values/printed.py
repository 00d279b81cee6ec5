"""Reads printed text as values: `[ 2.  5.]` is `[2.0, 5.0]`, and `np.float64(2.5)` is `2.5`."""

import math
import re
from typing import Iterator, List, NamedTuple, Sequence

_WRAPPER_OR_PARENTHESIS = re.compile(r"\b(?:(?:np|numpy)\.\w+|array|[Tt]ensor)\(|[()]")
_OPTION = re.compile(
    r",\s*(?:(?:dtype|device|grad_fn|requires_grad)=[^,()]*|shape=\([\d, ]*\))(?=[,)])"
    r"|(?<=Tensor\()shape=\[.{0,200}?stop_gradient=\w+,\s*"  # as Paddle begins a tensor
    r"|\bnp\.(?=nan|inf|True_|False_)|(?<=\bnp\.True)_|(?<=\bnp\.False)_"
)
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan)"
_TOKEN_FORMS = (
    r"""b'(?:\\.|[^'\\])*'|b"(?:\\.|[^"\\])*\"""",  # bytes
    r"0x[0-9a-f]+",
    r"(?<![\w.])(?:[A-Z]:)?(?:[/\\][\w.@+~-]+){2,}",  # a path
    r"v?\d+(?:\.\d+){2,}[\w.+]*",  # a version
    r"\d{4}-\d\d-\d\d(?![-_]\d\d-)",  # a date
    r"\d\d?:\d\d:[\d.]+|[\w-]{0,40}\d\d(?:[-:]\d\d){2}[\d.]*",  # a time is one token, so that it varies as a whole
    _NUMBER + r"(?![^\W\d]\w\w|[\d_])",  # a unit of one or two letters may follow
    r"\w+",
    r"""[^\s,'"]""",
)
TOKEN = "|".join(_TOKEN_FORMS)
_TOKEN = re.compile(TOKEN, re.IGNORECASE | re.ASCII)
_IS_NUMBER = re.compile(_NUMBER, re.IGNORECASE | re.ASCII)


class Occurrence(NamedTuple):
    """Where a text starts and stops among the output's tokens."""

    start: int
    stop: int
    error: float  # how far off its numbers are, in all


def tokens_of(text: str) -> List[str]:
    """Numbers, words and brackets. Commas, quotes, spaces and what a repr puts around a value are left out."""
    return _TOKEN.findall(without_wrappers(text))


def without_wrappers(text: str) -> str:
    """`tensor([2.5], grad_fn=<AddBackward0>)` becomes `[2.5]`."""
    is_wrapper: List[bool] = []  # for each parenthesis that is open

    def replacement(match: "re.Match[str]") -> str:
        if match.group() == ")":
            return "" if is_wrapper and is_wrapper.pop() else ")"
        is_wrapper.append(match.group() != "(")
        return "" if is_wrapper[-1] else "("

    return _WRAPPER_OR_PARENTHESIS.sub(replacement, _OPTION.sub("", text))


def is_number(token: str) -> bool:
    return _IS_NUMBER.fullmatch(token) is not None


def last_digit(number: str) -> float:
    """What its last digit is worth, where that comes after a point. Otherwise 0."""
    digits, _, exponent = number.lower().partition("e")
    decimals = len(digits.partition(".")[2])
    return float(f"1e{int(exponent or 0) - decimals}") if decimals else 0


def occurrences(wanted: str, output: Sequence[str]) -> Iterator[Occurrence]:
    tokens = tokens_of(wanted)
    if not tokens:
        return
    for start in range(len(output) - len(tokens) + 1):
        error = 0.0
        for position, token in enumerate(tokens, start):
            error += _error(token, output[position])
            if error == math.inf:
                break
        if error < math.inf:
            yield Occurrence(start, start + len(tokens), error)


def _error(wanted: str, printed: str) -> float:
    """A number counts to the digits that the user gave. With none after its point, it is exact."""
    if wanted == printed:
        return 0
    if not (is_number(wanted) and is_number(printed)):
        return math.inf
    if not math.isfinite(float(wanted)):
        return 0 if str(float(wanted)) == str(float(printed)) else math.inf
    error = abs(float(wanted) - float(printed))
    return error if error <= 0.5000001 * last_digit(wanted) else math.inf
