"""One thing that went wrong in a run."""

from typing import NamedTuple, Optional, Tuple

from reproof.protocol.raised import Frame, Raised, original

SWALLOWED = "the script itself handles the failure"


class Failure(NamedTuple):
    """An exception chain, one of the ways in which a process ends, or what a signature kind noticed."""

    chain: Tuple[Raised, ...] = ()
    signal: Optional[str] = None  # never a kill of ours
    hung: bool = False
    ending: str = ""  # in words, for all but an exception
    stack: Tuple[Frame, ...] = ()
    caught: bool = False  # by the script, which only printed it
    marked: bool = True  # its process would have reported the statements that it reached
    noticed_by: str = ""  # the first key of the kind that watched for it

    @property
    def raised(self) -> Optional[Raised]:
        """A worker's own exception, where the outermost only reports it."""
        return original(self.chain) if self.chain else None

    def __str__(self) -> str:
        if self.raised is None:
            return self.ending
        message = self.raised.message.strip().partition("\n")[0]
        return f"{self.raised.name}: {message}" if message else self.raised.name
