"""What a guest tells the harness. Each event is a line of the report, written as it happens, so it survives a crash."""

import enum
from typing import Any, Dict, FrozenSet, NamedTuple, Optional, Tuple, Union

from reproof.protocol.codec import portable
from reproof.protocol.failure import Failure, Raised
from reproof.protocol.measures import Measures

# The course of the run.


@portable
class Started(NamedTuple):
    python: str


@portable
class CannotRun(NamedTuple):
    reason: str


@portable
class ModuleImported(NamedTuple):
    """pytest has begun to import the module."""


@portable
class CollectedTest(NamedTuple):
    name: str
    marks: Tuple[str, ...]

    @property
    def is_bug(self) -> bool:
        return "bug" in self.marks


@portable
class Collected(NamedTuple):
    tests: Tuple[CollectedTest, ...]


@portable
class Began(NamedTuple):
    test: str
    is_bug: bool


@portable
class Clock(NamedTuple):
    """The clock for hangs and slowdowns stops during a script's imports."""

    is_running: bool


@portable
class Skipped(NamedTuple):
    reason: str


@portable
class Ended(NamedTuple):
    """The present test is over."""


@portable
class Finished(NamedTuple):
    """The process has done its job, and only Python's own shutdown is left."""


# What went wrong, or may have.


@portable
class Failed(NamedTuple):
    failure: Failure


@portable
class Caught(NamedTuple):
    """An exception has reached the user's code or another library, which may be about to swallow it."""

    failure: Failure
    has_package_frame: bool
    has_left_the_package: bool = True  # if not, the package caught it and wrote out its traceback


@portable
class Doubt(NamedTuple):
    """Why the bug may not have had its chance."""

    reason: str
    weak: bool = True  # it falls once the call that fails on the failing side is seen to give its result
    may_be_the_bug: bool = False  # then no other repeat's pass outweighs it
    is_of_a_measure: bool = False  # the signature's kind could not conclude


@portable
class CompilerRan(NamedTuple):
    """A compiler has read the user's functions, so some may have run without being seen."""


@portable
class WrongCode(NamedTuple):
    """This file ran in the place of the code under test."""

    path: str
    why: str


# Facts about the run.


@portable
class Note(NamedTuple):
    text: str


@portable
class SimulationBegan(NamedTuple):
    what: str
    shape_only: bool


@portable
class SimulationEnded(NamedTuple):
    shape_only: bool


@portable
class CardUsed(NamedTuple):
    name: str


@portable
class CheckoutAsked(NamedTuple):
    """The repro has asked for the application's tree."""


@portable
class StdinRead(NamedTuple):
    """The repro has tried to read its standard input, which is empty."""


# What only some jobs ask for.


@portable
class Use(enum.Enum):
    READ = "read"
    LIST = "list"
    LOOK = "look"  # only whether it is there
    WRITE = "write"
    OPEN = "open"  # by any program, as the kernel saw it
    LOAD = "load"  # a file of the code under test, by its path inside that code


@portable
class FileUsed(NamedTuple):
    use: Use
    path: str


@portable
class FilesOpened(NamedTuple):
    paths: Optional[Tuple[str, ...]]  # None where the kernel lost count


@portable
class UnknownInput(NamedTuple):
    """The run has used the network or another program, so what it read cannot be listed."""


@portable
class Coverage(NamedTuple):
    """The lines of a traced file that ran."""

    path: str
    lines: FrozenSet[int] = frozenset()
    after_imports: FrozenSet[int] = frozenset()


@portable
class CheckedValues(NamedTuple):
    digest: str


@portable
class Measured(NamedTuple):
    measures: Measures


@portable
class MemoryBase(NamedTuple):
    """From this many bytes on, the process's memory counts as growth. None while it imports."""

    pid: int
    base: Optional[int]


# A campaign.


@portable
class Replayed(NamedTuple):
    """What became of a stored finding."""

    key: str
    keys: Tuple[str, ...]  # of the findings that its steps give now
    chain: Tuple[Raised, ...]  # what its last step raised


@portable
class CampaignMistake(NamedTuple):
    """The campaign is described wrongly."""

    message: str


@portable
class CampaignUnstable(NamedTuple):
    """A call gives another result each time."""

    message: str


@portable
class CampaignProgress(NamedTuple):
    """What a campaign has done so far. Each replaces the one before."""

    about: Optional[str] = None
    examples: int = 0
    out_of_time: bool = False
    never_returned: Tuple[str, ...] = ()
    covered: Optional[Dict[str, Any]] = None


@portable
class FindingMade(NamedTuple):
    record: Dict[str, Any]  # as it is stored. A later one with the same key is the same finding, shrunk further


CampaignEvent = Union[Replayed, CampaignMistake, CampaignUnstable, CampaignProgress, FindingMade]

# A forked child runs on through its parent's code, and must not speak for it.
OF_THE_MAIN_PROCESS = (CannotRun, Collected, Began, Clock, Skipped, Ended, Finished)
