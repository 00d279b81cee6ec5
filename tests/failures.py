"""Whether an exception chain matches any of some signatures."""

from reproof.guest.kinds.signature import first_match
from reproof.protocol.failure import Failure


def matches(signatures, chain):
    return first_match(signatures, Failure(tuple(chain))) is not None
