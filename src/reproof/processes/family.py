"""Which processes descend from which, as Linux's /proc tells."""

import os
from typing import NamedTuple


class Ties(NamedTuple):
    parent: int
    group: int


def ties_of(process: int) -> Ties | None:
    """None where there is no such process or thread."""
    try:
        with open(f"/proc/{process}/stat", "rb") as status:
            _, parent, group, *_ = status.read().rpartition(b")")[2].split()
    except (OSError, ValueError):
        return None
    return Ties(int(parent), int(group))


def everyone() -> dict[int, Ties]:
    processes = (int(name) for name in os.listdir("/proc") if name.isdecimal())
    return {process: ties for process in processes if (ties := ties_of(process))}


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for process, ties in everyone().items():
        children.setdefault(ties.parent, []).append(process)
    family = children.pop(os.getpid(), [])
    for process in family:
        family += children.pop(process, [])
    return family


def is_descendant(process: int) -> bool:
    while ties := ties_of(process):
        if ties.parent == os.getpid():
            return True
        process = ties.parent
    return False
