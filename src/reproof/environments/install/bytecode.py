"""Hands a new environment the bytecode that a similar one has compiled, which saves torch ten seconds."""

import contextlib
import os
from pathlib import Path
from typing import Any

from reproof.environments.cache.store import Cache, Entry


def inherit(entry: Entry, manifest: dict[str, Any], cache: Cache) -> None:
    def shared(other: Entry) -> int:
        theirs = other.manifest()
        if theirs is None or theirs["python"] != manifest["python"]:
            return 0
        return len(theirs["packages"].items() & manifest["packages"].items())

    donor = max(cache.entries("environments"), key=shared, default=None)
    if donor is None or not shared(donor):
        return
    old, new = donor.path / manifest["site"], entry.path / manifest["site"]
    for folder, subfolders, names in os.walk(old):
        twin = new / Path(folder).relative_to(old)
        if twin.name != "__pycache__":
            subfolders[:] = subfolders if twin.is_dir() else []
            continue
        for name in names:
            source = name.partition(".")[0] + ".py"
            # Only where both sources are one file in uv's cache. Python replaces a .pyc, and never writes into it.
            with contextlib.suppress(OSError):
                if "-pytest-" not in name and Path(folder).with_name(source).samefile(twin.with_name(source)):
                    twin.mkdir(exist_ok=True)
                    (twin / name).hardlink_to(Path(folder, name))
