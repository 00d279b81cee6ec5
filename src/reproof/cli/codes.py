"""Exit codes. They are part of the public contract."""

from collections.abc import Collection

EXPECTED = 0
OPPOSITE = 1
ERROR = 2
CANNOT_TELL = 125
GIT_ABORT = 128
INTERRUPTED = 130


def overall(codes: Collection[int]) -> int:
    """For several targets: a definite no outweighs a doubt."""
    return next((code for code in (OPPOSITE, CANNOT_TELL) if code in codes), EXPECTED)


def for_answer(answer: bool | None) -> int:
    return CANNOT_TELL if answer is None else EXPECTED if answer else OPPOSITE
