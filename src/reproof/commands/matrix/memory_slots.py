"""Decides when a cell may start.

It works through lock files. So it holds for all commands and Dask workers that share a cache on one machine, and a
killed one leaves no claim behind.
"""

import contextlib
import os
import platform
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import psutil

from reproof.environments.cache.store import digest
from reproof.environments.context import Context
from reproof.errors import ReproofError
from reproof.execution.process import default_memory
from reproof.processes.tree import ProcessTree

_LONGEST_PAUSE = 0.1  # seconds


@contextlib.contextmanager
def beside_others(context: Context, gigabytes: float | None) -> Iterator[None]:
    """Start once the memory is there. A cell that could never fit starts when it is the only one."""
    # A repro that names no limit may take as much as any earlier cell did.
    wanted = int(gigabytes * 2**30) if gigabytes else max(2**28, ProcessTree.largest)
    with _turn(context) as folder:
        _wait(lambda: _has_room(folder, wanted), context)
        claim = filelock.FileLock(folder / f"{wanted}-{os.urandom(6).hex()}.claim")
        claim.acquire()
    try:
        yield
    finally:
        claim.release()


@contextlib.contextmanager
def alone(context: Context) -> Iterator[None]:
    """Wait for the running cells to end, and let no other start."""
    with _turn(context) as folder:
        _wait(lambda: not _claims(folder), context)
        yield


@contextlib.contextmanager
def _turn(context: Context) -> Iterator[Path]:
    """Lets one cell at a time look at the claims, and gives their folder."""
    folder = context.cache.folder("running") / digest(platform.node())  # a cache may be on a shared disk
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / "turn.lock")
    _wait(lambda: _try_to_lock(lock), context)
    try:
        yield folder
    finally:
        lock.release()


def _has_room(folder: Path, wanted: int) -> bool:
    claims = _claims(folder)
    return not claims or sum(claims) + wanted <= _free_memory()


def _claims(folder: Path) -> list[int]:
    """The bytes that each running cell has claimed."""
    claims = []
    for path in folder.glob("*.claim"):
        lock = filelock.FileLock(path)
        if _try_to_lock(lock):  # its cell has ended
            lock.release()
            path.unlink(missing_ok=True)
        else:
            claims.append(int(path.name.partition("-")[0]))
    return claims


def _try_to_lock(lock: filelock.BaseFileLock) -> bool:
    with contextlib.suppress(filelock.Timeout):
        lock.acquire(timeout=0)
    return lock.is_locked


def _wait(condition: Callable[[], bool], context: Context) -> None:
    pause = 0.002
    while not condition():
        if context.cancelled.is_set():
            raise ReproofError("the cell was called off")
        pause = min(1.5 * pause, _LONGEST_PAUSE)
        time.sleep(pause)


def _free_memory() -> float:
    return min(psutil.virtual_memory().available, 2 * default_memory() * 2**30)
