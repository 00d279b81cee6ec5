"""A sighting in one sentence."""

from reproof.protocol.sightings import NanOrigin, NanSighting, NanSink, NanSource


def in_words(sighting: NanSighting) -> str:
    arrival = f"{_value(sighting.is_nan)} reached {_sink(sighting)}"
    if sighting.origin is None:
        return arrival + (f" by step {sighting.backward_passes}" if sighting.backward_passes else "")
    return f"{arrival}: {_cause(sighting.origin)}{_moment(sighting, sighting.origin)}"


def _value(is_nan: bool) -> str:
    return "a NaN" if is_nan else "an infinity"


def _sink(sighting: NanSighting) -> str:
    if sighting.sink is NanSink.OUTPUT:
        return f"what line {sighting.line} prints" if sighting.line else "the output"
    if sighting.sink is NanSink.LOSS:
        return "the loss"
    if sighting.sink is NanSink.WEIGHT:
        return f"a weight of `{sighting.name}`" if sighting.name else "a weight"
    return f"the variable `{sighting.name}`"


def _cause(origin: NanOrigin) -> str:
    value = _value(origin.is_nan)
    operation = f"the backward pass of `{origin.op}`" if origin.is_backward else f"`{origin.op}`"
    if origin.source is NanSource.MADE:
        return f"{operation} made {value}"
    if origin.source is NanSource.UNKNOWN:
        return f"{value} was first seen going into {operation}"
    return f"{value} that no operation made came in through {operation}"


def _moment(sighting: NanSighting, origin: NanOrigin) -> str:
    parts = []
    if sighting.step:
        parts.append(f"in step {sighting.step}")
    elif origin.backward_passes:
        parts.append(f"after step {origin.backward_passes}")
    if origin.layer:
        parts.append(f"in call {origin.call} of the layer `{origin.layer}`")
    elif origin.call > 1 and not sighting.step:
        parts.append(f"in call {origin.call} on its line")
    if origin.warning:
        parts.append(f"where NumPy first warned: {origin.warning}")
    return "".join(f", {part}" for part in parts)
