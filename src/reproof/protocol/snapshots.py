"""A value as plain data, which another process, another release and another Python can be compared with.

A snapshot is None, a bool, an int, a float, a complex, a str, a list of snapshots, or one of the classes here.
"""

import enum
from typing import Any, Dict, NamedTuple, Optional, Union

from reproof.protocol.codec import portable

Snapshot = Any
PAGE_LENGTH = 256  # items


@portable
class Blob(NamedTuple):
    """Bytes that are kept in a shelf's file."""

    digest: str
    size: int
    offset: Optional[int]  # None where the shelf was full, so that only the digest is known


Content = Union[bytes, Blob]


@portable
class Shelved(NamedTuple):
    """Stands for a large snapshot. The blob holds its text."""

    blob: Blob
    has_values: bool  # False where all that it holds is opaque


@portable
class SizedNumber(NamedTuple):
    """A NumPy scalar, or a tensor with no dimensions."""

    dtype: str
    value: Union[bool, int, float, complex]


@portable
class NumberArray(NamedTuple):
    dtype: str
    shape: Any  # a tuple of ints
    item_format: str  # as the `struct` module names it. A complex number takes two items
    content: Content


@portable
class NumberList(NamedTuple):
    """A long list that has only floats, or only ints."""

    array: NumberArray


@portable
class PagedList(NamedTuple):
    """Any other list that is longer than a page."""

    length: int
    pages: Snapshot  # a list of lists, which may be paged itself


@portable
class LongString(NamedTuple):
    content: Content  # UTF-8


@portable
class Keyed(NamedTuple):
    """A mapping."""

    pairs: Snapshot  # a list of [key, value], sorted unless the order counts


@portable
class Labelled(NamedTuple):
    """A value that equals only those with the same label, such as a set or a date."""

    label: str
    content: Snapshot


@portable
class Parts(NamedTuple):
    """A value that is made of named parts, such as a table."""

    label: str
    parts: Dict[str, Snapshot]


@portable
class Fields(NamedTuple):
    """An object. Unlike parts, its fields come and go from one release to the next."""

    class_name: str
    fields: Dict[str, Snapshot]


@portable
class Annotated(NamedTuple):
    """A value that has fields besides, such as a tensor with its gradient."""

    content: Snapshot
    extras: Fields


@portable
class Described(NamedTuple):
    """An object of which only the repr can be read."""

    text: str


@portable
class Opaque(NamedTuple):
    """An object that cannot be read."""

    class_name: str


@portable
class LineOrder(enum.Enum):
    AS_WRITTEN = "as written"
    ANY = "any"  # several workers wrote the lines


@portable
class PrintedText(NamedTuple):
    """Text in which numbers may be rounded. A str, in contrast, is exact."""

    content: Union[str, Content]
    order: LineOrder = LineOrder.AS_WRITTEN


@portable
class StatementOutput(NamedTuple):
    """What one statement printed."""

    text: PrintedText
    arguments: Snapshot  # a list with those of each call of `print`
    is_only_arguments: bool  # the text shows these arguments and nothing else


@portable
class FileBytes(NamedTuple):
    """A file in a format that is not known. Its bytes may change while the values in it stay the same."""

    digest: str
