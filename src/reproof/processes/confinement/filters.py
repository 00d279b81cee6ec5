"""Which system calls of a run wait for the supervisor, and which fail at once."""

import errno
import os
import socket

from reproof.processes.confinement.seccomp import ALLOW, Condition, Rule, failing_with
from reproof.processes.confinement.syscalls import FILE_CALLS, PROCESS_CALLS
from reproof.protocol.confinement import Confinement

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_MISSING = failing_with(errno.ENOSYS)
_FORBIDDEN = failing_with(errno.EPERM)
_SOCKET_TYPE = 0xF  # the other bits of that argument are flags
# These do what the supervised calls do, out of the supervisor's sight. Programs fall back on the older calls.
_UNSEEN = ("openat2", "io_uring_setup", "setxattrat", "removexattrat", "file_setattr")
_FILE_FLAG_REQUESTS = (0x40086602, 0x401C5820)  # FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR, which `chattr` uses
# TIOCSTI and TIOCLINUX type into a terminal. FIOSETOWN and SIOCSPGRP have the kernel signal another process.
_REACHING_REQUESTS = (0x5412, 0x541C, 0x8901, 0x8902)
_SET_OWNER_COMMANDS = (8, 15)  # F_SETOWN and F_SETOWN_EX do the same
_SPYING = ("add_key", "request_key", "keyctl", "syslog", "bpf", "perf_event_open", "fanotify_init")
_SHARED_IPC = (
    *("shmget", "shmat", "shmctl", "semget", "semop", "semctl", "semtimedop"),
    *("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"),
)


def rules_for(confinement: Confinement) -> list[Rule]:
    rules = [*_for_files(confinement), Rule("connect"), Rule("bind")]
    if confinement.places.readable is not None:
        rules += _for_isolation(confinement)
    return rules


def _for_files(confinement: Confinement) -> list[Rule]:
    rules = [Rule(name, _MISSING) for name in _UNSEEN]
    for name, syscall in FILE_CALLS.items():
        parameters = syscall.parameters.split()
        if "open_flags" in parameters:
            rules += _for_opening(name, parameters.index("open_flags"), confinement)
        elif "rights" in parameters:
            rules.append(Rule(name, conditions=(Condition(parameters.index("rights"), os.W_OK, os.W_OK),)))
        elif name != "execve":
            rules.append(Rule(name))
    if confinement.mounts is None:
        rules += [Rule("ioctl", _FORBIDDEN, (Condition(1, request),)) for request in _FILE_FLAG_REQUESTS]
    return rules


def _for_opening(name: str, flags: int, confinement: Confinement) -> list[Rule]:
    rules = []
    if confinement.landlock in (1, 2):  # these versions take truncating while opening to read for a mere read
        truncates = Condition(flags, os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE)
        rules.append(Rule(name, failing_with(errno.EINVAL), (truncates,)))
    if confinement.places.readable is not None:
        return [*rules, Rule(name)]
    rules.append(Rule(name, conditions=(Condition(flags, 0, WRITING, is_equal=False),)))
    # `opendir` adds O_NONBLOCK. Without it, the folder is opened to work in, and must not be behind a link of ours.
    is_to_work_in = Condition(flags, os.O_DIRECTORY, os.O_DIRECTORY | os.O_NONBLOCK)
    return [*rules, Rule(name, conditions=(is_to_work_in,))]


def _for_isolation(confinement: Confinement) -> list[Rule]:
    rules = [Rule("execve"), Rule("pidfd_send_signal", _MISSING)]
    for name, syscall in PROCESS_CALLS.items():
        is_itself = Condition(syscall.parameters.split().index("process"), 0)
        if syscall.parameters == "process":
            rules.append(Rule(name, ALLOW, (is_itself,)))
        rules.append(Rule(name))
    rules += [Rule(name, _FORBIDDEN) for name in _SPYING]
    rules += [Rule("ioctl", _FORBIDDEN, (Condition(1, request),)) for request in _REACHING_REQUESTS]
    rules += [Rule("fcntl", _FORBIDDEN, (Condition(1, command),)) for command in _SET_OWNER_COMMANDS]
    if confinement.mounts is None:
        rules += [Rule(name, _MISSING) for name in (*_SHARED_IPC, "inotify_add_watch")]
    return rules + _for_sockets(confinement)


def _for_sockets(confinement: Confinement) -> list[Rule]:
    rules = [Rule("socket")]
    if confinement.mounts and confinement.mounts.has_own_network:
        has_address = Condition(5, 0, is_equal=False)
        return [*rules, Rule("sendto", conditions=(has_address,))]
    # One end of a pair of datagram sockets can send to any socket file.
    is_stream = Condition(1, socket.SOCK_STREAM, _SOCKET_TYPE)
    has_packets = Condition(1, socket.SOCK_SEQPACKET, _SOCKET_TYPE)
    rules += [Rule("socketpair", ALLOW, (is_stream,)), Rule("socketpair", ALLOW, (has_packets,))]
    rules.append(Rule("socketpair", _FORBIDDEN))
    if not confinement.has_network:
        rules.append(Rule("listen"))
        for name, flags in {"sendto": 3, "sendmsg": 2, "sendmmsg": 3}.items():
            connects = Condition(flags, socket.MSG_FASTOPEN, socket.MSG_FASTOPEN)
            rules.append(Rule(name, _FORBIDDEN, (connects,)))
    return rules
