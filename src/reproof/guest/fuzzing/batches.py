"""Takes single items out of a batch."""

from collections.abc import Mapping
from typing import Any


def item(batch: Any, index: int) -> Any:
    """A batch of one: a slice of an array or a list, or of each part of a tuple or a mapping."""
    if isinstance(batch, Mapping):
        return {key: item(part, index) for key, part in batch.items()}
    if _is_tuple_of_batches(batch):
        return tuple(item(part, index) for part in batch)
    if hasattr(batch, "iloc"):
        return batch.iloc[index : index + 1]
    if getattr(batch, "is_sparse", False) is True:  # a sparse torch tensor cannot be sliced
        return batch.narrow_copy(0, index, 1)
    if hasattr(batch, "tocsr"):
        return batch.tocsr()[index : index + 1]
    return batch[index : index + 1]


def size_of(batch: Any) -> int:
    if isinstance(batch, Mapping):
        return size_of(next(iter(batch.values())))
    if _is_tuple_of_batches(batch):
        return size_of(batch[0])
    if hasattr(batch, "tocsr"):
        return int(batch.shape[0])
    return len(batch)


def _is_tuple_of_batches(batch: Any) -> bool:
    return isinstance(batch, tuple) and bool(batch) and all(hasattr(part, "__len__") for part in batch)
