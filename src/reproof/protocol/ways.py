"""Another way of running the same environment, and what a run shows of whether that way changed anything."""

import enum
import re
from typing import NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable
from reproof.protocol.snapshots import Snapshot


class WayKind(enum.Enum):
    EAGER = "eager"
    CPU = "cpu"
    VARIABLE = "env"
    ARGUMENTS = "args"


class Way(NamedTuple):
    text: str  # as the user wrote it
    kind: WayKind
    variable: str = ""
    value: str = ""
    arguments: Tuple[str, ...] = ()


def way_in(reference: Optional[str]) -> Optional[Way]:
    """None for a release. Raises `ValueError` for a way that is written wrongly."""
    text = reference or ""
    name, colon, rest = text.partition(":")
    kind = next((kind for kind in WayKind if kind.value == name.lower()), None)
    if kind is None:
        return None
    if "\0" in rest:
        raise ValueError("has a null character; remove it")
    if kind is WayKind.VARIABLE:
        return _variable_way(text, rest)
    if kind is WayKind.ARGUMENTS:
        return _arguments_way(text, rest)
    if colon:
        raise ValueError(f"has something after {name}; write {kind.value} alone")
    return Way(text, kind)


def _variable_way(text: str, assignment: str) -> Way:
    name, equals, value = assignment.strip().partition("=")
    if not equals or not re.fullmatch(r"\w+", name):
        raise ValueError("sets no variable; write env:NAME=VALUE")
    if name.startswith("REPROOF_"):
        raise ValueError("sets one of Reproof's own variables; choose another")
    return Way(text, WayKind.VARIABLE, name, value)


def _arguments_way(text: str, words: str) -> Way:
    import shlex

    try:
        arguments = tuple(shlex.split(words))
    except ValueError:
        raise ValueError("has a quote or a backslash that is left open; write the words as for a shell") from None
    if not arguments:
        raise ValueError("has no arguments; write for example 'args:--dtype float32'")
    return Way(text, WayKind.ARGUMENTS, arguments=arguments)


@portable
class Sighting(enum.Enum):
    """Each comment says what the fact's `subject` is."""

    COMPILED = "compiled"  # the compiler
    BACKEND = "backend"  # that torch.compile used
    CARD_USED = "card used"
    ALREADY_SET = "already set"  # the variable, which has the way's value without the way
    VARIABLE_READ = "variable read"  # the variable
    VARIABLE_IN_BINARY = "variable in binary"  # the variable, whose name some loaded compiled code holds
    ARGUMENTS_READ = "arguments read"
    ARGUMENTS_PARSED = "arguments parsed"  # a digest of what argparse made of them
    AUTOCAST = "autocast"  # the dtype
    OWN_GENERATOR = "own generator"  # the compiler whose code draws from a generator of its own
    GENERATOR_STATE = "generator state"  # a digest of torch's, as the run ends


@portable
class WayFact(NamedTuple):
    sighting: Sighting
    subject: str = ""


@portable
class LayerCall(NamedTuple):
    """One call of one layer of a torch or Paddle model."""

    model: str  # the variable that holds the outermost model, or else its class
    path: str  # in that model, as `named_modules` gives it. Empty for the model itself
    class_name: str
    call: int  # counted from 1
    depth: int  # how many layer calls were under way
    file: str  # the user's file that made the call, and the line there
    line: int
    inputs: Snapshot  # a list of arrays
    outputs: Snapshot
    shelf: str = ""
