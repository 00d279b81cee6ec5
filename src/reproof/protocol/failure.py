"""What went wrong in a run, as values that outlive the process."""

import enum
import os
from typing import Callable, NamedTuple, Optional, Sequence, Tuple

from reproof.protocol.codec import portable
from reproof.protocol.sightings import NanSighting

GUEST = os.path.dirname(os.path.dirname(os.path.abspath(__file__))).replace("\\", "/") + "/guest/"
_RUNNERS = (GUEST, "/_pytest/", "/pluggy/", "<frozen importlib", "/importlib/__init__.py", "/unittest/case.py")


@portable
class Frame(NamedTuple):
    path: str
    line: int
    function: str
    source: str

    def __str__(self) -> str:
        """The text that a signature's `where` is searched in."""
        return f"{self.path}:{self.function}: {self.source}"

    @property
    def is_runner(self) -> bool:
        return any(part in self.path for part in _RUNNERS)

    @property
    def looks_up_a_name(self) -> bool:
        """An error from such a hook says only that its caller asked for a name that is not there."""
        return self.function in ("__getattr__", "__getattribute__")


@portable
class Raised(NamedTuple):
    """One exception or warning."""

    types: Tuple[str, ...]  # the class, then its bases, each as "module.name"
    message: str
    frames: Tuple[Frame, ...]  # outermost first
    quoted: bool = False  # a worker's, read from the traceback in another exception's message

    @property
    def name(self) -> str:
        return self.types[0].rpartition(".")[2]


@portable
class Limit(enum.Enum):
    """What a process passed, for the harness to stop it."""

    HANG = "hang"  # the signature's
    TIME = "time"
    MEMORY = "memory"


@portable
class Failure(NamedTuple):
    """An exception chain, one of the ways in which a process ends, or what a signature kind noticed."""

    chain: Tuple[Raised, ...] = ()
    signal: Optional[str] = None  # never a kill of ours
    limit: Optional[Limit] = None
    ending: str = ""  # in words, for all but an exception
    stack: Tuple[Frame, ...] = ()  # where it was, for all but an exception
    caught: bool = False  # the exception did not end its thread
    noticed_by: str = ""  # the name of the kind that watched for it
    sighting: Optional[NanSighting] = None  # for `nan`. With an origin, `stack` is that origin's

    @property
    def hung(self) -> bool:
        return self.limit is Limit.HANG

    @property
    def raised(self) -> Optional[Raised]:
        """A worker's own exception, where the outermost only reports it."""
        return original(self.chain) if self.chain else None

    def with_paths(self, translate: Callable[[str], str]) -> "Failure":
        chain = tuple(raised._replace(frames=with_paths(raised.frames, translate)) for raised in self.chain)
        return self._replace(chain=chain, stack=with_paths(self.stack, translate))

    def __str__(self) -> str:
        if self.raised is None:
            return self.ending
        message = self.raised.message.strip().partition("\n")[0]
        return f"{self.raised.name}: {message}" if message else self.raised.name


def original(chain: Sequence[Raised]) -> Raised:
    """The exception that is the failure itself: not one that only reports a worker's error, nor an exit after one."""
    if chain[0].name == "SystemExit" and chain[1:]:
        return original(chain[1:])
    return next((raised for raised in reversed(chain) if raised.quoted), chain[0])


def with_paths(frames: Sequence[Frame], translate: Callable[[str], str]) -> Tuple[Frame, ...]:
    return tuple(frame._replace(path=translate(frame.path)) for frame in frames)


def without_runner(frames: Sequence[Frame]) -> Tuple[Frame, ...]:
    """Drop the frames that led up to the repro's own code."""
    start = next((index for index, frame in enumerate(frames) if not frame.is_runner), 0)
    return tuple(frames[start:])
