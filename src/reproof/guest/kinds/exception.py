"""`raises`, `match` and `where`: any of them, all holding for one exception of the chain."""

import re
from typing import TYPE_CHECKING, Any, Dict, Optional

from reproof.guest.kinds.keys import read_class, read_regex
from reproof.guest.kinds.kind import Key, Kind
from reproof.guest.kinds.patterns import VARYING, escape
from reproof.protocol.failure import Failure, Frame, Raised

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

_LONGEST = 120  # characters of an offered message
MATCH = Key("match", "REGEX", "searched in the exception's message", read_regex)
WHERE = Key("where", "REGEX", "searched in each frame's 'path:function: source line'", read_regex)


class Raising(Kind):
    keys = (Key("raises", "CLASS", "the exception's class, or a base of it", read_class), MATCH, WHERE)

    def matches(self, signature: "Signature", failure: Failure) -> bool:
        keys = signature.raises, signature.match, signature.where
        if keys == (None, None, None) or failure.noticed_by:
            return False
        return any(holds(raised, *keys) for raised in failure.chain)

    def offer(self, failure: Failure, version: str) -> Optional[Dict[str, Any]]:
        if failure.raised is None or failure.noticed_by:
            return None
        return dict(describing(failure.raised, version), raises=failure.raised.name)


def holds(raised: Raised, class_name: Optional[str], match: Optional[str], where: Optional[str]) -> bool:
    if class_name is not None and not any(_names(class_name, known) for known in raised.types):
        return False
    if match is not None and not re.search(match, raised.message):
        return False
    return where is None or any(re.search(where, str(frame)) for frame in raised.frames)


def describing(raised: Raised, version: str) -> Dict[str, str]:
    """`match` or `where`, whichever tells this exception from others of its class."""
    line = _first_line(raised.message)
    in_the_repro = [frame for frame in raised.frames if frame.path == raised.frames[0].path]
    if raised.name == "AssertionError" and in_the_repro:
        # Its message may show the wrong values, which change from release to release. Its line does not.
        is_literal = bool(line) and line in in_the_repro[-1].source
        if not is_literal:
            return _where(in_the_repro[-1])
    if "." in version:
        line = line.replace(version, "00000")  # which counts as varying
    pieces = VARYING.split(line)
    if any(piece.strip() for piece in pieces):
        return {"match": r"\S+".join(map(escape, pieces))}
    return _where(raised.frames[-1]) if raised.frames else {}


def _first_line(message: str) -> str:
    line = message.strip().partition("\n")[0].strip()
    if len(line) > _LONGEST:
        line = line[:_LONGEST].rpartition(" ")[0] or line[:_LONGEST]
    # Releases add and drop the full stop after a quote or a bracket. After a word it stays, to mark the word's end.
    return re.sub(r"""(?<=['"`)\]])\.$""", "", line)


def _where(frame: Frame) -> Dict[str, str]:
    return {"where": escape(f":{frame.function}: {frame.source}")}


def _names(wanted: str, known: str) -> bool:
    # A dotted name is held to its package and class only: libraries move classes between private modules.
    wanted_parts = wanted.split(".")
    known_parts = known.split(".")
    return wanted_parts[-1] == known_parts[-1] and (len(wanted_parts) == 1 or wanted_parts[0] == known_parts[0])
