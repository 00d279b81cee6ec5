"""The places in the user's code that the guest watches, and how often each has run."""

import binascii
import enum
from typing import NamedTuple, Tuple

from reproof.protocol.codec import portable

NUMBERING = 1  # raise it when a site's key changes, so that the records in locks are seen to be out of date
MOST_COUNTED = 1000  # results of one site. From then on it runs unwatched, at full speed


@portable
class Role(enum.Enum):
    USE = "use"  # of the package, or of a value that came from it
    CHECK = "check"  # an `assert`, or the condition before a `raise`
    DECLARATION = "declaration"  # an import from the package, or a definition that it decorates or is a base of
    PRINT = "print"  # of a value that came from the package
    CALL = "call"  # any other, of code that is not Python's own
    LOOP = "loop"  # its lines are the whole loop's
    ENTRY = "entry"  # the start of a function


@portable
class Foresight(enum.Enum):
    """What the code around a site makes of an exception from it."""

    UNFORESEEN = "unforeseen"
    ALLOWED = "allowed"  # an `except` names its class
    EXPECTED = "expected"  # it is a failure if there is none, as under pytest.raises


@portable
class Site(NamedTuple):
    key: str  # the same in each process, on each Python and under each release
    role: Role
    line: int  # where its statement begins
    last_line: int
    function: str = ""  # the key of the innermost function or lambda around it
    entry: str = ""  # the key of the outermost one, in a file that is not run as a script
    choice: str = ""  # the key of the innermost `if` or `try` around it
    arm: int = 0  # of that choice
    optional_block: str = ""  # the key of a block around it that need not run, such as an `except`
    is_printed: bool = False  # its value goes straight to the output
    foresight: Foresight = Foresight.UNFORESEEN
    only_stores: bool = False  # as `x[i] = 0` does. A call in its value is a site of its own

    @property
    def is_optional(self) -> bool:
        return bool(self.optional_block)

    def covers(self, line: int) -> bool:
        return self.line <= line <= self.last_line


@portable
class MarkedFile(NamedTuple):
    """An event: one of the user's files was loaded."""

    path: str
    digest: str  # of its code. Each site's key begins with it
    sites: Tuple[Site, ...]
    imports: Tuple[str, ...]  # the top-level modules that it imports
    quotes: Tuple[Tuple[int, str], ...] = ()  # the number and the text of each line where a site begins


@portable
class Counting(NamedTuple):
    """An event: a site has begun to run. Its counts are kept in a file, so that they survive a crash or a kill."""

    key: str
    file: str  # in the job's folder. It holds unsigned integers
    place: int  # of the times that the site was entered. The next holds the times that it gave its result


def digest_of(source: bytes) -> str:
    """It stays the same when only the header, a comment line or the line endings change."""
    lines = (line.rstrip() for line in source.replace(b"\xef\xbb\xbf", b"").splitlines())
    code = b"\n".join(line for line in lines if line and not line.lstrip().startswith(b"#"))
    return f"{binascii.crc32(code):08x}"
