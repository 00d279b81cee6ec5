"""Starts what a comparison of two ways needs, on either side."""

import os

from reproof.guest.watching.measuring import once
from reproof.guest.ways import compiling, numerics, reading
from reproof.guest.ways.facts import note
from reproof.protocol.job import Extras
from reproof.protocol.ways import Sighting, Way, WayKind, way_in


def watch(way: Way, extras: Extras) -> None:
    _watch_frameworks(extras.way, extras.backend)
    is_reference = extras.way == way.text
    if way.kind is WayKind.ARGUMENTS:
        reading.watch_argparse()
        if is_reference:
            reading.watch_added_arguments(way)
    elif way.kind is WayKind.VARIABLE and is_reference:
        reading.VariableWatch(way).install()
    elif way.kind is WayKind.VARIABLE and os.environ.get(way.variable) == way.value:
        note(Sighting.ALREADY_SET, way.variable)


@once
def _watch_frameworks(running_in: str, backend: str) -> None:
    way = way_in(running_in)
    compiling.watch(is_eager=way is not None and way.kind is WayKind.EAGER)
    numerics.watch()
    if backend:
        compiling.force_backend(backend)
