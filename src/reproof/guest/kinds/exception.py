"""`raises`, `match` and `where`: any of them, all holding for one exception of the chain."""

import re
from typing import Any, Dict, Optional

from reproof.guest.kinds import Key, Kind
from reproof.guest.kinds.keys import read_class, read_regex
from reproof.protocol.failure import Failure
from reproof.protocol.raised import VARYING, Raised, escape

_LONGEST = 120  # characters of an offered message
MATCH = Key("match", "REGEX", "searched in the exception's message", read_regex)
WHERE = Key("where", "REGEX", "searched in each frame's 'path:function: source line'", read_regex)


class _Exception(Kind):
    place = 1
    keys = (Key("raises", "CLASS", "the exception's class, or a base of it", read_class), MATCH, WHERE)

    def matches(self, signature: Any, failure: Failure) -> bool:
        given = (signature.raises, signature.match, signature.where) != (None, None, None)
        return given and not failure.noticed_by and any(holds(signature, signature.raises, e) for e in failure.chain)

    def offer(self, failure: Failure, version: str) -> Optional[Dict[str, Any]]:
        if failure.raised is None or failure.noticed_by:
            return None
        return dict(describing(failure.raised, version), raises=failure.raised.name)


KIND = _Exception()


def holds(signature: Any, wanted: Optional[str], raised: Raised) -> bool:
    return (
        (wanted is None or any(_names(wanted, known) for known in raised.types))
        and (signature.match is None or re.search(signature.match, raised.message) is not None)
        and (signature.where is None or signature.frame_in(raised.frames) is not None)
    )


def describing(raised: Raised, version: str) -> Dict[str, str]:
    """`match` or `where`, whichever tells this exception from others of its class."""
    line = raised.message.strip().partition("\n")[0].strip()
    if len(line) > _LONGEST:
        line = line[:_LONGEST].rpartition(" ")[0] or line[:_LONGEST]
    line = re.sub(r"""(?<=['"`)\]])\.$""", "", line)  # a stop comes and goes; after a word it marks the word's end
    pieces = VARYING.split(line.replace(version, "00000") if "." in version else line)
    own = [frame for frame in raised.frames if frame.path == raised.frames[0].path]
    if raised.name == "AssertionError" and own and (not line or line not in own[-1].source):
        # Its message shows the wrong values, which change from release to release. Its line does not.
        return {"where": escape(f":{own[-1].function}: {own[-1].source}")}
    if any(piece.strip() for piece in pieces):
        return {"match": r"\S+".join(map(escape, pieces))}
    return {"where": escape(f":{raised.frames[-1].function}: {raised.frames[-1].source}")} if raised.frames else {}


def _names(wanted: str, known: str) -> bool:
    # A dotted name is held to its package and class only: libraries move classes between private modules.
    wanted_parts, known_parts = wanted.split("."), known.split(".")
    return wanted_parts[-1] == known_parts[-1] and (len(wanted_parts) == 1 or wanted_parts[0] == known_parts[0])
