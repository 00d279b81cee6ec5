"""Between two ways, a run also keeps and prints what the way itself has set. That is no result."""

import re
from typing import Any, FrozenSet

from reproof.guest.values import printed
from reproof.guest.values.comparing.ledger import Place
from reproof.protocol.snapshots import Annotated, Described, Fields, Opaque, Snapshot, StatementOutput
from reproof.protocol.ways import Way, WayKind

_DTYPE = re.compile(r"(?:\w+\.)*(?:b?float\d+\w*|(?:fp|bf)\d+|half|double)", re.IGNORECASE)
_DEVICE = re.compile(r"cpu|(?:cuda|gpu)(?::\d+)?", re.IGNORECASE)
_TRACER = re.compile(rb"Trace[dr][<(]")  # as JAX prints an array that has no values yet
_SWITCHES = frozenset(["true", "false", "none", "on", "off"])
_OBJECTS = (Fields, Opaque, Described)


def is_setting(got: Snapshot, expected: Snapshot, place: Place, way: Way) -> bool:
    got = got.content if isinstance(got, Annotated) else got
    expected = expected.content if isinstance(expected, Annotated) else expected
    if isinstance(got, _OBJECTS) or isinstance(expected, _OBJECTS):
        return _are_other_objects(got, expected)
    if place.is_private and _is_plain(got) and _is_plain(expected):  # a compiler leaves its marks on a model
        return bool(got != expected)
    if way.kind is WayKind.EAGER:
        return isinstance(got, StatementOutput) and _shows_a_tracer(got)
    if isinstance(expected, str) and (got is None or isinstance(got, str)):
        return got != expected and (expected in _words_of(way) or names_the_way(str(got), expected, way))
    are_switches = all(one is None or isinstance(one, bool) for one in (got, expected))
    return place.is_in_object and are_switches and got is not expected


def _is_plain(snapshot: Snapshot) -> bool:
    return snapshot is None or isinstance(snapshot, (int, str))


def _shows_a_tracer(output: StatementOutput) -> bool:
    text = output.text.content
    return isinstance(text, bytes) and _TRACER.search(text) is not None


def _are_other_objects(got: Snapshot, expected: Snapshot) -> bool:
    """Such as a compiled function and a plain one, a tracer and an array, or the parsed arguments."""
    if type(got) is not type(expected):
        return True
    if not isinstance(got, Fields):
        return False
    if got.class_name == "Namespace":
        return bool(got != expected)
    return got.class_name != expected.class_name and not got.fields.keys() & expected.fields.keys()


def names_the_way(got: str, expected: str, way: Way) -> bool:
    """Whether the two words are two dtypes or two devices, or the reference's is a word of the way."""
    if way.kind is WayKind.EAGER:
        return False
    if any(names.fullmatch(got) and names.fullmatch(expected) for names in (_DTYPE, _DEVICE)):
        return True
    return expected in _words_of(way) and not printed.is_number(expected)


def may_be_setting(expected: Any, way: Way) -> bool:
    """Whether the reference's word or number is a switch, or a number that the way has."""
    if way.kind is WayKind.EAGER or isinstance(expected, (tuple, list)):
        return False
    word = str(expected)
    if not printed.is_number(word):
        return word.lower() in _SWITCHES
    return float(word) in {float(one) for one in _words_of(way) if printed.is_number(one)}


def _words_of(way: Way) -> FrozenSet[str]:
    words = (word.rpartition("=")[2] for word in (way.value, *way.arguments))
    return frozenset(word.lstrip("-") for word in words if word)
