"""How the error between two ways grows over a model's layers, as Markdown that also reads well in a terminal."""

import math

from reproof.cli.documents import Document
from reproof.cli.markdown import code, table
from reproof.commands.explain.layer_errors import Course, Growth, LayerError

_EVENLY_SPREAD = 6  # rows, besides those around the first layer that differs
_HEADINGS = ("layer", "class", "call", "error in", "error out", "")
_STAGES = {
    "eager": "torch.compile's capture of the graph is enough to bring it",
    "aot_eager": "it is not there with the backend `eager`, so AOTAutograd brings it",
}


def course_blocks(course: Course) -> list[str]:
    rounding = f"Errors are relative, and up to {_percent(course.rounding)} they are taken for rounding."
    return [f"{_summary(course)} {rounding}", _table(course)]


def stage_block(stage: str) -> str:
    meaning = _STAGES.get(stage, "it is not there with the backend `aot_eager`, so this backend brings it")
    return f"**The compiler's stage is {code(stage)}:** {meaning}."


def layers_document(course: Course) -> list[Document]:
    return [_row_document(course.layers[position]) for position in _shown(course)]


def _summary(course: Course) -> str:
    if course.first is None:
        return "**No layer goes beyond rounding.** A change would be in the backward pass, or outside the layers."
    layer = course.layers[course.first]
    name = code(layer.layer)
    place = f"line {layer.line} of {code(layer.file)}"
    if course.growth is Growth.GRADUAL:
        return f"**The error adds up, with no jump.** It first goes beyond rounding in {name}, called at {place}."
    if course.is_in_the_input:
        return f"**The error jumps outside the layers:** it is already in what {place} gives to {name}."
    if course.leads_to:
        return f"**The error jumps in the code of {name} itself,** before {place} calls {code(course.leads_to)}."
    jump = f"**The error jumps in {name},** which is called at {place}."
    if layer.call > 1:
        return f"{jump} Its earlier calls agree, so look also at what has changed its weights since."
    return jump


def _table(course: Course) -> str:
    rows = [_HEADINGS]
    for position in _shown(course):
        layer = course.layers[position]
        errors = _percent(layer.error_in), _percent(layer.error_out)
        mark = _mark(course) if position == course.first else ""
        rows.append((code(layer.layer), code(layer.class_name), str(layer.call), *errors, mark))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    headings, _, *lines = table(padded[0], padded[1:]).splitlines()
    rule = "| " + " | ".join("-" * max(width, 3) for width in widths) + " |"
    return "\n".join([headings, rule, *lines])


def _mark(course: Course) -> str:
    return "**jump**" if course.growth is Growth.JUMP else "**beyond rounding**"


def _shown(course: Course) -> list[int]:
    last = len(course.layers) - 1
    positions = {last * step // (_EVENLY_SPREAD - 1) for step in range(_EVENLY_SPREAD)}
    if course.first is not None:
        positions.update(range(max(0, course.first - 2), min(last, course.first + 1) + 1))
    return sorted(positions)


def _percent(error: float | None) -> str:
    if error is None:
        return ""
    if math.isinf(error):
        return "no match"
    return f"{100 * error:.2g}%" if error < 0.1 else f"{100 * error:.0f}%"


def _row_document(layer: LayerError) -> Document:
    return {
        "layer": layer.layer,
        "class": layer.class_name,
        "call": layer.call,
        "line": layer.line,
        "error_in": _finite(layer.error_in),
        "error_out": _finite(layer.error_out),
    }


def _finite(error: float | None) -> float | None:
    """JSON has no infinity."""
    return error if error is not None and math.isfinite(error) else None
