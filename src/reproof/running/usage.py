"""Marks for the user's files that a run depended on, to tell later whether they have changed."""

import hashlib
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from reproof.model.observation import Observation
from reproof.model.repro import Repro

_MOST = 2000  # files of one folder that the repro names


def files_used(repro: Repro, observations: Iterable[Observation]) -> set[str]:
    """Those that Python opened, and those that the repro names, which compiled code or a child may have opened."""
    read, written = set[str](), set[str]()
    for observation in observations:
        read |= observation.read
        written |= observation.written
    folders = {repro.path.parent, repro.root}
    source = repro.path.read_text("utf-8", "replace")
    words = set(re.findall(r"""["']([^"'\n\0]{1,200})["']""", source))
    modules = {"conftest", *re.findall(r"(?:import|from|,) +(\w+)", source)}
    names = words | {f"{name}.py" for name in modules} | {f"{name}/__init__.py" for name in modules}
    named = {folder / name for folder in folders for name in names}
    for folder in [path for path in named if path.is_dir() and any(root in path.resolve().parents for root in folders)]:
        named |= set(itertools.islice(folder.rglob("*"), _MOST))
    # Not the listings of the folders that imports search: any new file there, a log even, would change them.
    searched = {str(path) for folder in folders for path in (folder, *folder.parents)}
    used = read | {str(path) for path in named if not path.is_dir()}
    return {path for path in used - written - searched if "__pycache__" not in path}


def mark_of(name: str) -> str | None:
    path = Path(name)
    try:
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
