"""Exception chains held against signatures."""

from reproof.guest.failure import Failure
from reproof.guest.signature import first_match


def matches(signatures, chain):
    return first_match(signatures, Failure(tuple(chain))) is not None
