"""What a bug looks like, and the one matcher that the harness and plain pytest share."""

import re
from typing import NamedTuple, Optional, Sequence

from .raised import Frame, Raised


class Signature(NamedTuple):
    """Any of `raises`, `match` and `where`, all holding for one exception; or `signal`; or `hang`."""

    raises: Optional[str] = None
    match: Optional[str] = None
    where: Optional[str] = None
    signal: Optional[str] = None
    hang: Optional[float] = None

    def matches(self, raised: Raised) -> bool:
        return (
            (self.raises, self.match, self.where) != (None, None, None)
            and (self.raises is None or any(_names(self.raises, known) for known in raised.types))
            and (self.match is None or re.search(self.match, raised.message) is not None)
            and (self.where is None or self.frame_in(raised.frames) is not None)
        )

    def frame_in(self, frames: Sequence[Frame]) -> Optional[Frame]:
        """The innermost frame that `where` accepts."""
        return next((frame for frame in reversed(frames) if re.search(self.where or "", str(frame))), None)


def first_match(
    signatures: Sequence[Signature], chain: Sequence[Raised] = (), signal: Optional[str] = None, hung: bool = False
) -> Optional[Signature]:
    """The signature that describes a failure: an exception chain, a signal of the process's own, or a hang."""
    for signature in signatures:
        if signal is not None and signature.signal == signal:
            return signature
        if hung and signature.hang is not None:
            return signature
        if any(signature.matches(raised) for raised in chain):
            return signature
    return None


def hang_limit(signatures: Sequence[Signature]) -> Optional[float]:
    return min((signature.hang for signature in signatures if signature.hang is not None), default=None)


def ends_the_process(signatures: Sequence[Signature]) -> bool:
    """Whether each bug test needs a process of its own."""
    return any(signature.signal is not None or signature.hang is not None for signature in signatures)


def _names(wanted: str, known: str) -> bool:
    # A dotted name is held to its package and class only: libraries move classes between private modules.
    wanted_parts, known_parts = wanted.split("."), known.split(".")
    return wanted_parts[-1] == known_parts[-1] and (len(wanted_parts) == 1 or wanted_parts[0] == known_parts[0])
