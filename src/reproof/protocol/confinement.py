"""How a process is confined, and what it was refused. The harness, the keeper and the guest share these values."""

import enum
from typing import Callable, NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable

Paths = Tuple[str, ...]

HOME_FOLDER = "home"  # in the scratch folder

# Variables that guest/path/sitecustomize.py reads. It spells their names out, as it runs before any import of ours.
BYTECODE_STORE_VARIABLE = "REPROOF_BYTECODE_STORE"  # a folder with bytecode that the harness has compiled
BYTECODE_WANTED_VARIABLE = "REPROOF_BYTECODE_WANTED"  # a file that lists the sources which had no bytecode
GUARD_VARIABLE = "REPROOF_GUARD"  # a Guard, for a Python that has no job


@portable
class Places(NamedTuple):
    """Where a run may write. Where two of these folders hold a path, the inner one decides."""

    scratch: str  # the run's own folder
    allowed: Paths = ()  # writes there are real
    layered: Paths = ()  # writes there go to a private layer
    protected: Paths = ()  # cannot be changed, even inside one of the others
    mirror: Optional[str] = None  # the folder in `scratch` that stands for the root of the file system
    readable: Optional[Paths] = None  # what an isolated run may read besides. None where it may read everything

    def with_paths(self, translate: Callable[[str], str]) -> "Places":
        return Places(
            scratch=translate(self.scratch),
            allowed=tuple(map(translate, self.allowed)),
            layered=tuple(map(translate, self.layered)),
            protected=tuple(map(translate, self.protected)),
            mirror=self.mirror and translate(self.mirror),
            readable=self.readable and tuple(map(translate, self.readable)),
        )


@portable
class Layer(NamedTuple):
    """An overlay on one folder."""

    folder: str
    upper: str  # takes the writes
    work: str  # the kernel's own, and good for one mount


@portable
class Mounts(NamedTuple):
    """A mount namespace in which everything is read-only, except for what is named here."""

    writable: Paths = ()
    layers: Tuple[Layer, ...] = ()
    read_only: Paths = ()
    root: Optional[str] = None  # with this folder as the new root, only the named paths exist
    has_own_network: bool = False  # the only interface is a loopback of its own


@portable
class Confinement(NamedTuple):
    """What a keeper sets up around its command."""

    places: Places
    record: str  # the file that gets the run's incidents. The run cannot reach it
    mounts: Optional[Mounts] = None
    landlock: int = 0  # the version of Landlock to use; 0 for none
    is_supervised: bool = False  # the keeper decides on each system call that would change a file
    has_network: bool = True
    mounts_by_itself: bool = False  # the command makes a namespace for each of its forks, and needs the right to
    closed_while: Optional[str] = None  # while this file exists, the run can change nothing
    watched: Paths = ()  # folders in which every opened file is noted
    report: Optional[str] = None  # the file that gets that note
    listable: Paths = ()  # folders of which an isolated run may read only some files


@portable
class Guard(NamedTuple):
    """What the guard inside each of a run's Pythons needs."""

    places: Places
    record: str  # the file that gets the guard's incidents
    is_supervised: bool  # the keeper does the refusing
    refuses_programs: bool = False  # nothing would confine a program that is not Python
    has_links: bool = False  # the scratch folder has links that stand for files, in a mirror or among the models
    sees_part: bool = False  # some of the user's files are missing from the run's view

    def with_paths(self, translate: Callable[[str], str]) -> "Guard":
        return self._replace(places=self.places.with_paths(translate), record=translate(self.record))


@portable
class Attempt(enum.Enum):
    """What a run tried to do."""

    WRITE = "write"  # change a path that it may not change
    BEYOND_OVERLAY = "beyond overlay"  # change a path in a way that its overlay cannot follow
    SOCKET = "socket"  # connect to a socket file that it cannot reach
    READ = "read"  # open a file that is hidden from it
    OUTDATED = "outdated"  # read the user's file, of which it has changed its own copy
    ASK = "ask"  # the script's own code asked whether a missing path exists
    LIST = "list"  # the script's own code listed a folder
    PROBE = "probe"  # a library looked for a missing path, which most can do without
    NETWORK = "network"  # reach an address, without a network
    CALL_PORT = "call port"  # connect to a port of its own loopback on which nothing listened
    OPEN_PORT = "open port"  # bind a port of its own loopback. That is allowed
    DOWNLOAD = "download"  # connect to an address, with a network. That is allowed
    SIGNAL = "signal"  # signal a process that is not its own
    PROGRAM = "program"  # start a program that nothing would confine
    INSTALL = "install"  # replace one of its environment's packages
    INTERRUPTED = "interrupted"  # make a call, which a signal ended while it waited for the keeper
    UNKNOWN = "unknown"  # make a call that the keeper could not read, or did not see


@portable
class Incident(NamedTuple):
    attempt: Attempt
    subject: str = ""  # a path as the run sees it, an address, a port or a program


@portable
class Serving(NamedTuple):
    """Do the imports once, and then fork a copy for each order."""

    opening: str  # the code with the imports
    orders: str  # a named pipe
    answers: str
    folder: str
    mounts: Optional[Mounts]


@portable
class ForkOrder(NamedTuple):
    job: str  # its file
    folder: str
    mounts: Optional[Mounts]
