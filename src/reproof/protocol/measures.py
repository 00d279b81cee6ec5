"""What a run measured of itself."""

import enum
from typing import Dict, NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable
from reproof.protocol.failure import Frame, Raised
from reproof.protocol.snapshots import Snapshot
from reproof.protocol.ways import LayerCall, WayFact

# The files in a job's folder.
SHELF_FILE = "shelf.bin"  # the large parts of the snapshots
JOURNAL_FILE = "journal.jsonl"  # a `PrintSite` or a `Written` on each line
NATIVE_FILE = "stdout.bin"  # the standard output of compiled code and of other programs
NATIVE_HEADER = b"reproof\n"  # starts that file, unless a program has truncated it


@portable
class ValueOrigin(enum.Enum):
    VARIABLE = "variable"
    INTERMEDIATE = "intermediate"  # a value that was overwritten, or a variable of an inner function
    OUTPUT = "output"
    FILE = "file"
    STEP = "step"  # the value after a statement or a layer, which `explain` asks for


@portable
class Value(NamedTuple):
    name: str  # such as "logits", "output of print(x)" or "file out.csv"
    origin: ValueOrigin
    content: Snapshot
    line: int = 0
    place: Tuple[Frame, ...] = ()  # the user's frames that printed or made it
    is_from_package: bool = True
    literals: Tuple[str, ...] = ()  # the text that the statement prints by itself
    layer: Optional[str] = None  # of a model, where this is that layer's output
    history_of: str = ""  # the variable of which this has every value, down to the last
    has_opaque_parts: bool = False
    is_whole: bool = True  # False where it is too large or too deep to be taken down
    shelf: str = ""  # the path of the file that has its blobs
    dtypes: Tuple[str, ...] = ()  # of the arrays in it


@portable
class PrintSite(NamedTuple):
    """A statement that prints, with the calls that led to it."""

    key: str
    name: str  # of its value
    line: int
    place: Tuple[Frame, ...]
    is_from_package: bool
    literals: Tuple[str, ...]


class Written(NamedTuple):
    """One write to a standard stream. The journal has it as a list, which is quicker to read."""

    text: str
    site: str  # the key of a `PrintSite`, or empty where none of the user's code was running
    writer: str  # empty for the main thread of the main process
    is_error_stream: bool
    is_result: bool  # False for a warning, a progress bar, a library's log, and whatever an import prints
    is_working: bool  # no import is under way, so the native output before this write is a result
    native_size: int  # of the native file at that moment, which tells what was printed first


@portable
class Passage(NamedTuple):
    """A stretch of the output that one statement printed."""

    text: str
    site: Optional[PrintSite] = None  # None for compiled code and other programs
    is_result: bool = True  # as in `Written`


@portable
class Measures(NamedTuple):
    values: Tuple[Value, ...] = ()
    warnings: Tuple[Raised, ...] = ()
    seconds: float = 0.0  # of the work after the imports
    growth: Optional[float] = None  # megabytes, after the imports
    passages: Tuple[Passage, ...] = ()  # standard output in its order, and then standard error
    is_cut: bool = False  # a part of the output is missing
    has_workers: bool = False  # it started threads or processes
    script_strings: Tuple[str, ...] = ()  # the string constants in the script
    folders: Tuple[str, ...] = ()  # that are another one in each run, such as the environment
    versions: Dict[str, str] = {}  # noqa: RUF012  # of Python and the packages
    way_facts: Tuple[WayFact, ...] = ()
    layer_calls: Tuple[LayerCall, ...] = ()  # in the order in which they ended

    def plus(self, more: "Measures") -> "Measures":
        """A process reports its measures in parts, and a run may have several processes."""
        growths = [growth for growth in (self.growth, more.growth) if growth is not None]
        return Measures(
            values=self.values + more.values,
            warnings=self.warnings + more.warnings,
            seconds=self.seconds + more.seconds,
            growth=max(growths, default=None),
            passages=self.passages + more.passages,
            is_cut=self.is_cut or more.is_cut,
            has_workers=self.has_workers or more.has_workers,
            script_strings=self.script_strings + more.script_strings,
            folders=self.folders + more.folders,
            way_facts=self.way_facts + more.way_facts,
            layer_calls=self.layer_calls + more.layer_calls,
        )
