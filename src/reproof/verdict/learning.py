"""Works out the signature that would match a failure."""

import re

from reproof.guest.signature import Signature
from reproof.guest.observation import Failure

_LONGEST = 120  # characters of the message
# Addresses, paths and long numbers differ from one run or machine to the next.
VARYING = re.compile(
    r"0x[0-9a-fA-F]+|(?<![\w.])(?:[A-Za-z]:)?(?:[/\\][\w.@+~-]+){2,}[/\\]?(?::\d+)?|\d{5,}|\d+\.\d{3,}"
)


def signature_for(failure: Failure, version: str = "") -> Signature | None:
    """None for a time-out, a kill or an exit, which say too little. `version` is left out of the message."""
    if failure.signal:
        return Signature(signal=failure.signal)
    if (raised := failure.raised) is None:
        return None
    line = raised.message.strip().partition("\n")[0].strip()
    if len(line) > _LONGEST:
        line = line[:_LONGEST].rpartition(" ")[0] or line[:_LONGEST]
    pieces = VARYING.split(line.replace(version, "00000") if "." in version else line)
    own = [frame for frame in raised.frames if frame.path == raised.frames[0].path]
    if raised.name == "AssertionError" and own and (not line or line not in own[-1].source):
        # Its message shows the wrong values, which change from release to release. Its line does not.
        return Signature(raised.name, where=escape(f":{own[-1].function}: {own[-1].source}"))
    if any(piece.strip() for piece in pieces):
        return Signature(raised.name, match=r"\S+".join(map(escape, pieces)))
    if not raised.frames:
        return Signature(raised.name)
    frame = raised.frames[-1]
    return Signature(raised.name, where=escape(f":{frame.function}: {frame.source}"))


def escape(text: str) -> str:
    """Like re.escape, but it leaves spaces and dashes readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)
