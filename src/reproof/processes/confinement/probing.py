"""Finds out by trying what this host's kernel lets us do. Containers and security modules each forbid something."""

import ctypes
import functools
import os
import re
from collections.abc import Callable

from reproof.guest.confinement import namespaces
from reproof.processes.confinement import landlock, seccomp
from reproof.processes.confinement.requests import read_memory
from reproof.processes.orders import Abilities, ProbeOrder
from reproof.protocol.confinement import Mounts

_HANDS_OVER_DESCRIPTORS = (5, 9)  # the first Linux whose seccomp does


@functools.cache
def abilities(order: ProbeOrder) -> Abilities:
    try_namespaces = namespaces.try_isolating if order.is_for_isolation else lambda: namespaces.enter(Mounts())
    return Abilities(_works(try_namespaces), landlock.version(), _can_supervise())


def _can_supervise() -> bool:
    """A process can have only one supervisor, and some container managers are one already."""
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if release < _HANDS_OVER_DESCRIPTORS:
        return False
    sample = ctypes.create_string_buffer(1)

    def install_filter() -> None:
        namespaces.forbid_new_privileges()
        seccomp.install([], allows_32_bits=True)

    return _works(install_filter, lambda child: read_memory(child, ctypes.addressof(sample), 1))


def _works(in_child: Callable[[], object], in_parent: Callable[[int], object] = lambda _: None) -> bool:
    """We do not wait for the child to end, since the kernel takes milliseconds to tear a namespace down."""
    answers, childs_answers = os.pipe()
    childs_leave, leave = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(leave)
            in_child()
            os.write(childs_answers, b".")
            os.read(childs_leave, 1)
        finally:
            os._exit(0)
    os.close(childs_answers)
    try:
        has_worked = bool(os.read(answers, 1))
        in_parent(child)
    except Exception:
        has_worked = False
    for descriptor in (answers, childs_leave, leave):
        os.close(descriptor)
    return has_worked
