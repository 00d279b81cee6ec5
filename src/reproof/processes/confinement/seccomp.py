"""Linux's filter for system calls, which can hold a call until another process has answered it. Linux 5.9 or later."""

import contextlib
import errno
import fcntl
import os
import struct
from array import array
from collections.abc import Iterable
from typing import NamedTuple

from reproof.guest.confinement.libc import call
from reproof.processes.confinement.syscalls import ARCHITECTURE, number_of

ASK_SUPERVISOR = 0x7FC00000
ALLOW = 0x7FFF0000
_FAIL = 0x00050000

_LOAD = 0x20
_AND = 0x54
_JUMP_IF_EQUAL = 0x15
_JUMP_IF_AT_LEAST = 0x35
_RETURN = 0x06
_NUMBER_AT = 0
_ARCHITECTURE_AT = 4
_ARGUMENTS_AT = 16
_FIRST_OF_X32 = 0x40000000  # the calls of x86-64's 32-bit variant
_ALL_BITS = 0xFFFFFFFF

_SET_MODE_FILTER = 1
_NEW_LISTENER = 1 << 3
_ALLOW_SPECULATION = 1 << 2  # or older kernels slow the process down, which would change what a repro measures
_WAIT_KILLABLE = 1 << 5  # from Linux 5.19 on, no signal interrupts a call that we have begun to answer
_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_IS_VALID = 0x40082102
_ADD_DESCRIPTOR = 0x40182103
_SET_FLAGS = 0x40082104
_WAKE_ON_SAME_CORE = 1
_CONTINUE = 1
_AT_THIS_NUMBER = 1


class Condition(NamedTuple):
    """On the low 32 bits of an argument."""

    argument: int
    value: int
    mask: int = _ALL_BITS
    is_equal: bool = True


class Rule(NamedTuple):
    """The first rule whose conditions all hold decides. A call that no rule names is allowed."""

    syscall: str
    action: int = ASK_SUPERVISOR
    conditions: tuple[Condition, ...] = ()


class Notice(NamedTuple):
    """A call that waits for its answer."""

    ticket: int
    thread: int
    number: int
    arguments: tuple[int, ...]


def failing_with(code: int) -> int:
    return _FAIL | code


def install(rules: Iterable[Rule], allows_32_bits: bool) -> int:
    """Filters this process and all that it starts. Gives the descriptor on which the supervisor gets the calls."""
    instructions = array("B", _program(rules, allows_32_bits))
    header = struct.pack("HP", len(instructions) // 8, instructions.buffer_info()[0])
    flags = _NEW_LISTENER | _ALLOW_SPECULATION
    with contextlib.suppress(OSError):
        return call("syscall", number_of("seccomp"), _SET_MODE_FILTER, flags | _WAIT_KILLABLE, header)
    return call("syscall", number_of("seccomp"), _SET_MODE_FILTER, flags, header)


def _program(rules: Iterable[Rule], allows_32_bits: bool) -> bytes:
    if ARCHITECTURE is None:
        raise OSError(errno.ENOSYS, "the system calls of this processor are not known")
    for_32_bits = _instruction(_RETURN, ALLOW if allows_32_bits else failing_with(errno.ENOSYS))
    instructions = [
        _instruction(_LOAD, _ARCHITECTURE_AT),
        _instruction(_JUMP_IF_EQUAL, ARCHITECTURE, if_true=1),
        for_32_bits,
        _instruction(_LOAD, _NUMBER_AT),
        _instruction(_JUMP_IF_AT_LEAST, _FIRST_OF_X32, if_false=1),
        for_32_bits,
    ]
    for rule in rules:
        instructions += _instructions_for(rule)
    return b"".join([*instructions, _instruction(_RETURN, ALLOW)])


def _instructions_for(rule: Rule) -> list[bytes]:
    """Built from the end, since each test that fails jumps over all that follows it."""
    number = number_of(rule.syscall)
    if number is None:
        return []
    instructions = [_instruction(_RETURN, rule.action)]
    for condition in rule.conditions:
        if condition.is_equal:
            test = _instruction(_JUMP_IF_EQUAL, condition.value, if_false=len(instructions))
        else:
            test = _instruction(_JUMP_IF_EQUAL, condition.value, if_true=len(instructions))
        load = _instruction(_LOAD, _ARGUMENTS_AT + 8 * condition.argument)
        instructions = [load, _instruction(_AND, condition.mask), test, *instructions]
    is_this_call = _instruction(_JUMP_IF_EQUAL, number, if_false=len(instructions))
    return [_instruction(_LOAD, _NUMBER_AT), is_this_call, *instructions]


def _instruction(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


class Listener:
    """The supervisor's end. Each method raises FileNotFoundError where the caller has gone meanwhile."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        with contextlib.suppress(OSError):  # Linux 6.6 or later
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_SAME_CORE)

    def receive(self) -> Notice:
        notice = bytearray(80)
        fcntl.ioctl(self.descriptor, _RECEIVE, notice)
        ticket, thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
        return Notice(ticket, thread, number, tuple(arguments))

    def confirm(self, notice: Notice) -> None:
        """What was read from the caller's memory is its own only if it still waits."""
        fcntl.ioctl(self.descriptor, _IS_VALID, struct.pack("Q", notice.ticket))

    def let_through(self, notice: Notice) -> None:
        self._send(notice, 0, 0, _CONTINUE)

    def succeed(self, notice: Notice, result: int) -> None:
        self._send(notice, result, 0, 0)

    def fail(self, notice: Notice, code: int) -> None:
        self._send(notice, 0, -code, 0)

    def hand_over(self, notice: Notice, descriptor: int, flags: int, in_place_of: int | None = None) -> int:
        """Gives the caller a copy of our descriptor, and tells its number there. Of `flags`, O_CLOEXEC counts."""
        how = 0 if in_place_of is None else _AT_THIS_NUMBER
        order = struct.pack("QIIII", notice.ticket, how, descriptor, in_place_of or 0, flags & os.O_CLOEXEC)
        number: int = fcntl.ioctl(self.descriptor, _ADD_DESCRIPTOR, bytearray(order))
        return number

    def _send(self, notice: Notice, result: int, error: int, flags: int) -> None:
        fcntl.ioctl(self.descriptor, _SEND, struct.pack("QqiI", notice.ticket, result, error, flags))
