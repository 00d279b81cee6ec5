"""Reads a list in any of the three forms that its snapshot may have, one page at a time."""

from typing import Iterator

from reproof.guest.values.comparing.numbers import blocks_of
from reproof.guest.values.shelf import fetched
from reproof.protocol.snapshots import PAGE_LENGTH, NumberList, PagedList, Snapshot

FEW_ITEMS = 16  # in a longer list, what varies in one row varies in all


def is_list(snapshot: Snapshot) -> bool:
    return type(snapshot) in (list, PagedList, NumberList)


def length_of(items: Snapshot) -> int:
    if isinstance(items, PagedList):
        return items.length
    if isinstance(items, NumberList):
        return int(items.array.shape[0])
    return len(items)


def pages_of(items: Snapshot, shelf: str) -> Iterator[Snapshot]:
    """A page may still be shelved, so that equal pages need not be read."""
    if isinstance(items, PagedList):
        for page_of_pages in pages_of(items.pages, shelf):
            yield from fetched(page_of_pages, shelf)
    elif isinstance(items, NumberList):
        for block in blocks_of(items.array, shelf):
            for start in range(0, len(block), PAGE_LENGTH):
                yield block[start : start + PAGE_LENGTH].tolist()
    else:
        yield items


def items_of(items: Snapshot, shelf: str) -> Iterator[Snapshot]:
    for page in pages_of(items, shelf):
        for item in fetched(page, shelf):
            yield fetched(item, shelf)
