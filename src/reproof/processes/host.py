"""What this host's kernel offers for confining a run."""

import enum
import functools
import os
import sys
from typing import NamedTuple

from reproof.processes.orders import Abilities
from reproof.processes.tree import probe_the_kernel


class HostKind(enum.StrEnum):
    OVERLAYS = "overlays"
    LANDLOCK = "landlock"
    SUPERVISOR = "supervisor"  # the keeper checks each system call, with no wall behind it
    GUARD = "guard"  # only Python's own calls are checked


class Host(NamedTuple):
    has_namespaces: bool = False
    landlock: int = 0  # its version
    can_supervise: bool = False

    @property
    def kind(self) -> HostKind:
        if self.has_namespaces:
            return HostKind.OVERLAYS
        if not self.can_supervise:
            return HostKind.GUARD
        return HostKind.LANDLOCK if self.landlock else HostKind.SUPERVISOR

    @property
    def can_isolate(self) -> bool:
        return self.can_supervise and (self.has_namespaces or bool(self.landlock))

    @property
    def weakness(self) -> str | None:
        """What the user is to be told before a run."""
        if self.kind == HostKind.GUARD:
            return (
                "this host's kernel cannot confine a run, so a guard in Python stands in: the run gets a copy of its"
                " folder and may start no other program, but compiled code can write to an absolute path"
            )
        if self.kind == HostKind.SUPERVISOR:
            return (
                "this host's kernel cannot confine a run, so a guard in Python stands in: it checks each system call,"
                " which stops accidents, but not code that means to get out"
            )
        if not self.can_supervise:
            return "this host cannot show which writes were refused to compiled code that keeps quiet about them"
        return None


def this_host(for_isolation: bool = False) -> Host:
    """Isolation needs more kinds of namespace, so a host may have them for other runs only.

    REPROOF_WITHOUT takes abilities away. It names any of overlay (all namespaces), landlock and seccomp.
    """
    without = os.environ.get("REPROOF_WITHOUT", "").lower()
    if all(name in without for name in ("overlay", "landlock", "seccomp")):
        return Host()
    abilities = _abilities(for_isolation)
    return Host(
        has_namespaces=abilities.has_namespaces and "overlay" not in without,
        landlock=0 if "landlock" in without else abilities.landlock,
        can_supervise=abilities.can_supervise and "seccomp" not in without,
    )


@functools.cache
def _abilities(for_isolation: bool) -> Abilities:
    return probe_the_kernel(for_isolation) if sys.platform == "linux" else Abilities()
