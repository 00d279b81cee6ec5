"""A run has no display. This is what stands in for one, for the packages that draw plots."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from reproof.commands.new.reports.code.program import Program

_OPENS_A_WINDOW = re.compile(r"(?m)^[^#\n]{0,200}?\b(?:show|pause|ion|waitforbuttonpress)\(")

_DRAW_EACH_FIGURE = """\
# A window would now draw each figure.
from matplotlib import pyplot

for number in pyplot.get_fignums():
    pyplot.figure(number).canvas.draw()"""
_POINT_AT_EACH_PLOT = """\
# In a window, the pointer would now move over each plot.
from matplotlib import backend_bases, pyplot

for number in pyplot.get_fignums():
    canvas = pyplot.figure(number).canvas
    canvas.draw()
    toolbar = backend_bases.NavigationToolbar2(canvas)
    for axes in canvas.figure.axes:
        middle = axes.transAxes.transform((0.5, 0.5))
        toolbar.mouse_move(backend_bases.MouseEvent("motion_notify_event", canvas, *middle))"""


class _StandIn(NamedTuple):
    variables: dict[str, str]  # under which no window opens
    endings: tuple[str, ...]  # each does something that a window would have done


_AGG = _StandIn({"MPLBACKEND": "agg"}, (_DRAW_EACH_FIGURE, _POINT_AT_EACH_PLOT))
_STAND_INS = {"matplotlib": _AGG, "seaborn": _AGG}  # by module


def variables_for(program: Program, modules: Iterable[str]) -> dict[str, str]:
    variables: dict[str, str] = {}
    if _OPENS_A_WINDOW.search(program.source):
        for stand_in in _stand_ins_for(modules):
            variables |= stand_in.variables
    return variables


def as_in_a_window(program: Program, modules: Iterable[str]) -> list[Program]:
    """The program with each ending. Many a plot fails only once it is drawn."""
    endings = dict.fromkeys(ending for stand_in in _stand_ins_for(modules) for ending in stand_in.endings)
    return [replace(program, source=f"{program.source}\n\n{ending}") for ending in endings]


def _stand_ins_for(modules: Iterable[str]) -> list[_StandIn]:
    return [_STAND_INS[module] for module in modules if module in _STAND_INS]
