"""Works out the signature that would match a failure."""

import re

from reproof.guest.signature import Signature
from reproof.model.observation import Failure

_LONGEST = 120  # characters of the message
# Addresses, paths and long numbers differ from one run or machine to the next.
_VARYING = re.compile(
    r"0x[0-9a-fA-F]+|(?<![\w.])(?:[A-Za-z]:)?(?:[/\\][\w.@+~-]+){2,}[/\\]?(?::\d+)?|\d{5,}|\d+\.\d{3,}"
)


def signature_for(failure: Failure) -> Signature | None:
    """None for a time-out, a kill or an exit, which say too little."""
    if failure.signal:
        return Signature(signal=failure.signal)
    if not failure.chain:
        return None
    raised = failure.chain[0]
    line = raised.message.strip().partition("\n")[0].strip()
    if len(line) > _LONGEST:
        line = line[:_LONGEST].rpartition(" ")[0] or line[:_LONGEST]
    pieces = _VARYING.split(line)
    if any(piece.strip() for piece in pieces):
        return Signature(raised.name, match=r"\S+".join(map(escape, pieces)))
    if not raised.frames:
        return Signature(raised.name)
    frame = raised.frames[-1]  # a bare assert has only its line to tell it from the next one
    return Signature(raised.name, where=escape(f":{frame.function}: {frame.source}"))


def escape(text: str) -> str:
    """Like re.escape, but it leaves spaces and dashes readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)
