"""Hands a new environment the bytecode that a similar one has, which saves torch ten seconds."""

import contextlib
import os
from pathlib import Path
from typing import Any

from reproof.environments.cache.store import Cache, Entry


def inherit(entry: Entry, manifest: dict[str, Any], cache: Cache) -> None:
    def packages_in_common(other: Entry) -> int:
        theirs = other.manifest()
        if theirs is None or theirs["python"] != manifest["python"]:
            return 0
        return len(theirs["packages"].items() & manifest["packages"].items())

    donor = max(cache.entries("environments"), key=packages_in_common, default=None)
    if donor is not None and packages_in_common(donor):
        _link_bytecode(donor.path / manifest["site"], entry.path / manifest["site"])


def _link_bytecode(old_site: Path, new_site: Path) -> None:
    for folder, subfolders, names in os.walk(old_site):
        new_folder = new_site / Path(folder).relative_to(old_site)
        if new_folder.name == "__pycache__":
            for name in names:
                _link_if_same_source(Path(folder, name), new_folder / name)
        elif not new_folder.is_dir():
            subfolders.clear()


def _link_if_same_source(old: Path, new: Path) -> None:
    """Both sources must be one file in uv's cache. A link is safe, as Python replaces a .pyc and never edits one."""
    source = old.name.partition(".")[0] + ".py"
    with contextlib.suppress(OSError):
        if "-pytest-" not in old.name and old.parent.with_name(source).samefile(new.parent.with_name(source)):
            new.parent.mkdir(exist_ok=True)
            new.hardlink_to(old)
