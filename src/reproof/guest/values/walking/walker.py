"""Takes a snapshot of a whole value: every item of a container, and every field of an object."""

import array
import collections
import itertools
import math
from collections.abc import Mapping, MappingView, Set
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Tuple

from reproof.guest.values.shelf import INLINE_SIZE, Shelf
from reproof.guest.values.walking import arrays, objects, standard, tables
from reproof.protocol.snapshots import (
    PAGE_LENGTH,
    Annotated,
    Blob,
    Content,
    Fields,
    Keyed,
    Labelled,
    LongString,
    NumberArray,
    NumberList,
    Opaque,
    PagedList,
    Parts,
    Shelved,
    Snapshot,
)

_DEEPEST = 60
_MOST_PRIVATE_HOPS = 3  # private fields, one inside the other
_NODE_SIZE = 16  # about the bytes that a number takes as text
_LARGEST_INT = 1 << 2000  # newer Pythons refuse to write a much longer one in decimal
_CHUNK = 1 << 20
_SEQUENCES = (list, tuple, collections.deque, collections.UserList, MappingView)
# Each gives None for a value that is not of its sort.
_READERS = (standard.read, tables.read, arrays.read)


class Reach(NamedTuple):
    """How much of a value a snapshot holds. By default it holds everything."""

    depth: int = _DEEPEST
    private_depth: int = _DEEPEST  # of the objects whose private fields are read
    items: Optional[int] = None  # of each container
    gradients: bool = True


class Walker:
    """One walker serves one value, or one series of values."""

    def __init__(self, shelf: Optional[Shelf] = None, reach: Reach = Reach()) -> None:
        self.shelf = shelf or Shelf()
        self.reach = reach
        self.has_opaque_parts = False
        self.is_whole = True
        self.dtypes: Dict[str, None] = {}  # of the arrays that were read
        self.work = 0  # about the bytes that were read
        self.parts_read = 0
        self._held = 0  # about the bytes of the snapshots that are not shelved
        self._private_hops = 0
        self._open: Dict[int, None] = {}  # the ids of the values that hold the present one
        # Each entry has the value too, so that no other value gets its id.
        self._finished: Dict[Tuple[int, int], Tuple[Any, Snapshot, int]] = {}

    def snapshot(self, value: Any) -> Snapshot:
        """Later changes of the value do not reach it."""
        try:
            return self.part(value)
        finally:
            self._finished.clear()

    def part(self, value: Any) -> Snapshot:
        """A snapshot of a part of the present value."""
        self.parts_read += 1
        self._count(_NODE_SIZE)
        value_type = type(value)
        if value is None or value_type in (bool, float, complex):
            return value
        if value_type is int:
            return value if abs(value) < _LARGEST_INT else Labelled("large int", self.string(hex(value)))
        if value_type is str:
            return self.string(value)
        if id(value) in self._open:
            return Opaque("cycle")
        if len(self._open) >= self.reach.depth:
            return self.too_large(value)
        return self._compound(value)

    def string(self, text: str) -> Snapshot:
        if len(text) <= INLINE_SIZE:
            self._count(len(text))
            return text
        pieces = (text[start : start + _CHUNK] for start in range(0, len(text), _CHUNK))
        return LongString(self.content(piece.encode("utf-8", "surrogatepass") for piece in pieces))

    def content(self, chunks: Iterable[bytes]) -> Content:
        content = self.shelf.put(chunks)
        if isinstance(content, Blob):
            self.work += content.size
        else:
            self._count(2 * len(content))
        return content

    def sequence(self, items: Iterable[Any]) -> Snapshot:
        builder = ListBuilder(self)
        for item in itertools.islice(items, self.reach.items):
            builder.append(self.part(item))
        return builder.finished()

    def parts(self, label: str, **parts: Any) -> Snapshot:
        return Parts(label, {name: self.part(part) for name, part in parts.items()})

    def fields(self, class_name: str, fields: Dict[str, Any]) -> Fields:
        snapshots = {}
        has_public_fields = not all(map(objects.is_private, fields))
        for name, field in fields.items():
            if objects.is_private(name) and len(self._open) > self.reach.private_depth:
                continue
            hops = int(has_public_fields and objects.is_private(name))
            if self._private_hops + hops <= _MOST_PRIVATE_HOPS:
                self._private_hops += hops
                self._count(len(name))
                snapshots[name] = self.part(field)
                self._private_hops -= hops
        return Fields(class_name, snapshots)

    def opaque(self, value: Any) -> Opaque:
        self.has_opaque_parts = True
        return Opaque(type(value).__name__)

    def too_large(self, value: Any) -> Opaque:
        if not self._private_hops:
            self.is_whole = False
        return self.opaque(value)

    def _count(self, size: int) -> None:
        self._held += size
        self.work += size

    def _compound(self, value: Any) -> Snapshot:
        key = id(value), self._private_hops
        if key in self._finished:
            _, snapshot, size = self._finished[key]
            self._held += size
            return snapshot
        held_before = self._held
        work_before = self.work
        self._open[id(value)] = None
        try:
            snapshot = self._read(value)
        except (MemoryError, RecursionError, OSError):
            snapshot = self.too_large(value)
        except Exception:  # such as a file that was closed
            snapshot = self.opaque(value)
        finally:
            del self._open[id(value)]
        if self._held - held_before > INLINE_SIZE:
            snapshot = self.shelf.stow(snapshot, has_values(snapshot))
            self._held = held_before + 8 * _NODE_SIZE
        if self.work - work_before > INLINE_SIZE:  # a small value is quicker to read again than to remember
            self._finished[key] = value, snapshot, self._held - held_before
        return snapshot

    def _read(self, value: Any) -> Snapshot:
        if isinstance(value, _SEQUENCES):
            return self._with_own_fields(value, self._list(value))
        if isinstance(value, Mapping) and not hasattr(value, "tocsr"):  # one format of sparse matrices is a dict
            return self._with_own_fields(value, self._mapping(value))
        if isinstance(value, Set):
            return Labelled("set", self.sequence(sorted(value, key=self._sort_key)))
        for read in _READERS:
            snapshot = read(value, self)
            if snapshot is not None:
                return snapshot
        return objects.read(value, self)

    def _list(self, items: Any) -> Snapshot:
        if len(items) <= PAGE_LENGTH or self.reach.items:
            return self.sequence(items)
        item_types = set(map(type, items))
        if item_types == {float}:
            return self._number_list(items, "float", "d")
        if item_types == {int} and -(2**63) <= min(items) <= max(items) < 2**63:
            return self._number_list(items, "int", "q")
        return self.sequence(items)

    def _number_list(self, items: Any, dtype: str, item_format: str) -> Snapshot:
        remaining = iter(items)
        starts = range(0, len(items), _CHUNK)
        chunks = (array.array(item_format, itertools.islice(remaining, _CHUNK)).tobytes() for _ in starts)
        return NumberList(NumberArray(dtype, (len(items),), item_format, self.content(chunks)))

    def _mapping(self, mapping: Any) -> Snapshot:
        pairs = list(itertools.islice(mapping.items(), self.reach.items))
        if type(mapping) is not collections.OrderedDict and not self.reach.items:
            pairs.sort(key=lambda pair: self._sort_key(pair[0]))
        return Keyed(self.sequence(pairs))

    def _with_own_fields(self, container: Any, snapshot: Snapshot) -> Snapshot:
        """A subclass of a container may have fields too."""
        fields = objects.public_fields(container)
        if not fields or type(container).__module__ == "collections":
            return snapshot
        return Annotated(snapshot, self.fields(type(container).__name__, fields))

    def _sort_key(self, key: Any) -> Tuple[int, Any]:
        """Equal keys get the same place under every release, whatever their reprs are."""
        if hasattr(type(key), "dtype") and getattr(key, "shape", None) == ():
            key = key.item()
        if isinstance(key, str):
            return 0, key
        if isinstance(key, int) or (isinstance(key, float) and not math.isnan(key)):
            return 1, key
        if isinstance(key, tuple):
            return 2, [self._sort_key(part) for part in key]
        return 3, repr(Walker(reach=Reach(depth=3, items=20)).snapshot(key))


class ListBuilder:
    """Shelves a long list page by page, as it grows."""

    def __init__(self, walker: Walker) -> None:
        self.length = 0
        self._walker = walker
        self._held_before = walker._held
        self._page: List[Snapshot] = []
        self._pages: Optional[ListBuilder] = None

    def append(self, snapshot: Snapshot) -> None:
        if len(self._page) == PAGE_LENGTH:
            self._turn_page()
        self._page.append(snapshot)
        self.length += 1

    def finished(self) -> Snapshot:
        if self._pages is None:
            return self._page
        pages = self._turn_page()
        return PagedList(self.length, pages.finished())

    def _turn_page(self) -> "ListBuilder":
        if self._pages is None:
            self._pages = ListBuilder(self._walker)
        self._pages.append(self._walker.shelf.stow(self._page, has_values(self._page)))
        self._page = []
        self._walker._held = self._held_before + 8 * _NODE_SIZE * len(self._pages._page)
        return self._pages


def has_values(snapshot: Snapshot) -> bool:
    """Whether it holds anything that is not opaque."""
    if isinstance(snapshot, Opaque):
        return False
    if isinstance(snapshot, Shelved):
        return snapshot.has_values
    if isinstance(snapshot, Fields):
        return any(map(has_values, snapshot.fields.values()))
    if isinstance(snapshot, Annotated):
        return has_values(snapshot.content)
    if isinstance(snapshot, PagedList):
        return has_values(snapshot.pages)
    if type(snapshot) is list:
        return not snapshot or any(map(has_values, snapshot))
    return True
