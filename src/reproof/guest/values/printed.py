"""Reads printed text as values: `[ 2.  5.]` is `[2.0, 5.0]`, and `np.float64(2.5)` is `2.5`."""

import math
import re
from typing import Iterator, List, Tuple

_WRAPPER = re.compile(r"\b(?:(?:np|numpy)\.\w+|array|[Tt]ensor)\(")
_OPTION = re.compile(
    r",\s*(?:(?:dtype|device|grad_fn|requires_grad)=[^,()]*|shape=\([\d, ]*\))(?=[,)])"
    r"|(?<=Tensor\()shape=\[.{0,200}?stop_gradient=\w+,"  # as Paddle begins a tensor
    r"|\bnp\.(?=nan|inf|True_|False_)|(?<=\bnp\.True)_|(?<=\bnp\.False)_"
)
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan)"
_TIME = r"\d\d?:\d\d:[\d.]+|[\w-]{0,40}\d\d(?:[-:]\d\d){2}[\d.]*"  # one word, so that it varies as a whole
_TOKEN = re.compile(
    r"""b(['"])(?:\\.|(?!\1).)*\1|0x[0-9a-f]+|(?<![\w.])(?:[A-Z]:)?(?:[/\\][\w.@+~-]+){2,}|v?\d+(?:\.\d+){2,}[\w.+]*"""
    rf"""|\d{{4}}-\d\d-\d\d|{_TIME}|{_NUMBER}(?![^\W\d]\w\w|[\d_])|\w+|[^\s,'"]""",
    re.IGNORECASE | re.ASCII,
)


def tokens_of(text: str) -> List[str]:
    """Numbers, words and brackets. Commas, quotes, spaces and what a repr puts around a value are left out."""
    text = _WRAPPER.sub("\0", _OPTION.sub("", text))
    tokens, opened = [], []
    for token in (found.group(0) for found in _TOKEN.finditer(text)):
        if token in "(\0":
            opened.append(token)
        if token != "\0" and not (token == ")" and opened and opened.pop() == "\0"):
            tokens.append(token)
    return tokens


def is_number(token: str) -> bool:
    return re.fullmatch(_NUMBER, token, re.IGNORECASE | re.ASCII) is not None


def places_of(wanted: str, output: List[str]) -> Iterator[Tuple[int, int, float]]:
    """Where the text starts and stops among the output's tokens, and how far off its numbers are in all."""
    tokens = tokens_of(wanted)
    for start in range(len(output) - len(tokens) + 1) if tokens else ():
        error = 0.0
        for place, token in enumerate(tokens):
            error += _error(token, output[start + place])
            if error == math.inf:
                break
        else:
            yield start, start + len(tokens), error


def _error(given: str, printed: str) -> float:
    """A number counts to the digits that were given. With none after its point, it is exact."""
    if given == printed:
        return 0
    if not (is_number(given) and is_number(printed)):
        return math.inf
    if not math.isfinite(float(given)):
        return 0 if str(float(given)) == str(float(printed)) else math.inf
    error = abs(float(given) - float(printed))
    return error if error <= 0.5000001 * last_digit(given) else math.inf


def last_digit(number: str) -> float:
    """What it is worth, where it comes after a point; or else 0."""
    digits, _, exponent = number.lower().partition("e")
    decimals = len(digits.partition(".")[2])
    return float(f"1e{int(exponent or 0) - decimals}") if decimals else 0
