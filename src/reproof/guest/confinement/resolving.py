"""Finds the real path that a change would reach. The mirror's links on the way are made private first."""

import errno
import os
import re
from typing import Optional

from reproof.guest.confinement import links
from reproof.guest.confinement.rules import Change, Effect, is_under
from reproof.protocol.confinement import Places

_MOST_LINKS = 40  # as in Linux
_DESCRIPTOR = re.compile(r"/proc/\d+/(task/\d+/)?fd/\d+")


class Resolver:
    """Follows paths as this process sees them."""

    def __init__(self, places: Places) -> None:
        self.places = places

    def read_link(self, path: str) -> Optional[str]:
        try:
            return os.readlink(path)
        except OSError:
            return None

    def make_private(self, link: str, with_content: bool) -> bool:
        mirror = self.places.mirror
        if mirror and not is_under(link, mirror):
            mirror = None
        return links.make_private(link, mirror, with_content)

    def real_path(self, change: Change) -> str:
        if os.name != "posix":
            return _real_path_on_windows(change)
        remaining = _parts_from_last(change.path)
        reached = ""
        links_followed = 0
        while remaining:
            name = remaining.pop()
            if name == "..":
                reached = reached.rpartition("/")[0]
                continue
            step = f"{reached}/{name}"
            target = self._target_to_follow(step, change, is_last=not remaining)
            if target is None:
                reached = step
                continue
            links_followed += 1
            if links_followed > _MOST_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), change.path)
            if target.startswith("/"):
                reached = ""
            remaining += _parts_from_last(target)
        return reached or "/"

    def _target_to_follow(self, step: str, change: Change, is_last: bool) -> Optional[str]:
        target = self.read_link(step)
        if target is None:
            return None
        original = links.original_behind(target)
        if original and is_under(step, self.places.scratch):
            return None if self._takes_over(step, original, change, is_last) else original
        if is_last and not change.follows_link:
            return None
        if _DESCRIPTOR.fullmatch(step) and (not target.startswith("/") or target.endswith(" (deleted)")):
            return None  # a pipe, a socket or a file without a name
        return target

    def _takes_over(self, link: str, original: str, change: Change, is_last: bool) -> bool:
        """Whether the change stays with this link of the mirror, or with the copy that has replaced it."""
        if change.effect == Effect.READ:
            return False
        if not is_last:
            return self.make_private(link, with_content=True)
        if change.effect == Effect.CREATE:
            return True
        if change.effect == Effect.REMOVE and not (change.may_create and os.path.isdir(original)):
            return True
        if change.effect == Effect.ENTER and not os.path.isdir(original):
            return False
        return self.make_private(link, with_content=change.effect != Effect.OVERWRITE)


def _parts_from_last(path: str) -> "list[str]":
    return [part for part in reversed(path.split("/")) if part not in ("", ".")]


def _real_path_on_windows(change: Change) -> str:
    if change.follows_link:
        return os.path.realpath(change.path)
    folder, name = os.path.split(os.path.abspath(change.path))
    return os.path.join(os.path.realpath(folder), name)
