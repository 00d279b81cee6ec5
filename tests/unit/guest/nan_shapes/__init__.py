"""Programs with and without a NaN bug. A comment marks the line of each origin."""

from typing import NamedTuple


class Shape(NamedTuple):
    code: str
    verdict: str = "reproduced"
    op: str | None = None
    step: int | None = None
    layer: str | None = None
    call: int | None = None


def no_bug(code):
    return Shape(code, "absent")
