"""Digests of the user's files that a run depended on, to tell later whether they have changed."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from reproof.guest.observation import Observation
from reproof.repro.values import Repro

_MOST = 2000  # files of one folder that the repro names
EXISTS = "?"  # before a path of which the run only asked whether it is there


def files_used(repro: Repro, working: Path, observations: Iterable[Observation]) -> set[str] | None:
    """Those that were opened, listed or looked for, and those that the repro names. None where that is not known."""
    uses: dict[str, set[str]] = {use: set() for use in ("read", "list", "look", "write", "open")}
    for observation in observations:
        if observation.used is None:
            return None
        for use, path in observation.used:
            uses[use].add(path)
    folders = {repro.path.parent, repro.root, working}
    words = set(re.findall(r"""["']([^"'\n\0]{1,200})["']""", repro.source))
    modules = {"conftest", *re.findall(r"(?:import|from|,) +(\w+)", repro.source)}
    names = words | {f"{name}.py" for name in modules} | {f"{name}/__init__.py" for name in modules}
    named = {folder / name for folder in folders for name in names}
    for folder in [path for path in named if os.path.isdir(path) and not folders.isdisjoint(path.resolve().parents)]:  # noqa: PTH112
        named |= set(itertools.islice(folder.rglob("*"), _MOST))
    # Imports and pytest list these folders for their own ends, and any new file there, a log even, would count.
    searched = {str(path) for folder in folders for path in (folder, *folder.parents)}
    used = uses["read"] | uses["open"] | {str(path) for path in named if not os.path.isdir(path)} - uses["write"]  # noqa: PTH112
    used = used - searched | uses["list"] | {EXISTS + path for path in uses["look"] - uses["write"] - used}
    return {path for path in used if "__pycache__" not in path}


def mark_of(name: str) -> str | None:
    path = Path(name.removeprefix(EXISTS))
    try:
        if name.startswith(EXISTS):
            return "there" if path.exists() else None
        if path.is_dir():
            content = repr(sorted(each.name for each in path.iterdir() if each.name != "__pycache__")).encode()
        elif not path.is_file():
            return None
        elif (status := path.stat()).st_size > 20_000_000:
            content = repr((status.st_size, status.st_mtime_ns)).encode()
        else:
            content = path.read_bytes()
    except OSError:
        return None
    return hashlib.sha256(content).hexdigest()[:16]
