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
    if OPPOSITE in codes:
        return OPPOSITE
    return CANNOT_TELL if CANNOT_TELL in codes else EXPECTED


def for_answer(answer: bool | None) -> int:
    if answer is None:
        return CANNOT_TELL
    return EXPECTED if answer else OPPOSITE
