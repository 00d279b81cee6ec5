"""The kernel grants a folder only as a whole. So one with a withheld file in it is granted entry by entry."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle

_MOST_PATHS = 900  # each takes a descriptor while it is mounted, and a process often has 1,024


@dataclass
class Grants:
    whole: list[Path] = field(default_factory=list)
    in_part: list[Path] = field(default_factory=list)  # folders, which can be listed
    links: list[Path] = field(default_factory=list)  # in those folders. What they lead to is not granted with them


def grants_for(paths: Iterable[Path], withheld: Collection[Path]) -> Grants:
    """`withheld` has real paths. One of `paths` is granted even where it lies in a withheld folder."""
    holders = {folder for path in withheld for folder in path.parents}
    grants = Grants()

    def grant(path: Path) -> None:
        if path not in holders:
            grants.whole.append(path)
            return
        grants.in_part.append(path)
        for entry in set(path.iterdir()).difference(withheld):
            if entry.is_symlink():
                grants.links.append(entry)
            else:
                grant(entry)

    for real in dict.fromkeys(path.resolve() for path in paths):
        grant(real)
    if len(set(grants.whole)) > _MOST_PATHS:
        raise Untestable(
            f"the repro is isolated, and private files such as {min(withheld)} lie among too many others to be hidden"
            " from it; run it on a fresh clone",
            Obstacle.CANNOT_ISOLATE,
        )
    return grants
