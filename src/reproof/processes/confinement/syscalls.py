"""The system calls that the supervisor knows: their numbers, and what their arguments mean."""

import os
from typing import NamedTuple


class Syscall(NamedTuple):
    x86_64: int
    generic: int | None  # on 64-bit Arm and RISC-V, which lack the oldest calls
    operation: str = ""  # calls that do the same share one
    parameters: str = ""  # "link" is a path whose last part is not followed, and "folder" is where a path starts


FILE_CALLS = {
    "open": Syscall(2, None, "open", "path open_flags mode"),
    "openat": Syscall(257, 56, "open", "folder path open_flags mode"),
    "creat": Syscall(85, None, "open", "path mode"),
    "truncate": Syscall(76, 45, "truncate", "path length"),
    "mkdir": Syscall(83, None, "mkdir", "link mode"),
    "mkdirat": Syscall(258, 34, "mkdir", "folder link mode"),
    "mknod": Syscall(133, None, "mknod", "link"),
    "mknodat": Syscall(259, 33, "mknod", "folder link"),
    "symlink": Syscall(88, None, "symlink", "target link"),
    "symlinkat": Syscall(266, 36, "symlink", "target folder link"),
    "rmdir": Syscall(84, None, "rmdir", "link"),
    "unlink": Syscall(87, None, "unlink", "link"),
    "unlinkat": Syscall(263, 35, "unlink", "folder link unlink_flags"),
    "rename": Syscall(82, None, "rename", "link new_link"),
    "renameat": Syscall(264, 38, "rename", "folder link new_folder new_link"),
    "renameat2": Syscall(316, 276, "rename", "folder link new_folder new_link rename_flags"),
    "link": Syscall(86, None, "link", "link new_link"),
    "linkat": Syscall(265, 37, "link", "folder link new_folder new_link at_flags"),
    "chmod": Syscall(90, None, "chmod", "path mode"),
    "fchmod": Syscall(91, 52, "chmod", "descriptor mode"),
    "fchmodat": Syscall(268, 53, "chmod", "folder path mode"),
    "fchmodat2": Syscall(452, 452, "chmod", "folder path mode at_flags"),
    "chown": Syscall(92, None, "chown", "path user group"),
    "fchown": Syscall(93, 55, "chown", "descriptor user group"),
    "lchown": Syscall(94, None, "chown", "link user group"),
    "fchownat": Syscall(260, 54, "chown", "folder path user group at_flags"),
    "utime": Syscall(132, None, "utime", "path times"),
    "utimes": Syscall(235, None, "utimes", "path times"),
    "futimesat": Syscall(261, None, "utimes", "folder path times"),
    "utimensat": Syscall(280, 88, "utimensat", "folder path times at_flags"),
    "setxattr": Syscall(188, 5, "setxattr", "path name value size xattr_flags"),
    "lsetxattr": Syscall(189, 6, "setxattr", "link name value size xattr_flags"),
    "fsetxattr": Syscall(190, 7, "setxattr", "descriptor name value size xattr_flags"),
    "removexattr": Syscall(197, 14, "removexattr", "path name"),
    "lremovexattr": Syscall(198, 15, "removexattr", "link name"),
    "fremovexattr": Syscall(199, 16, "removexattr", "descriptor name"),
    "chdir": Syscall(80, 49, "chdir", "path"),
    "execve": Syscall(59, 221, "execve", "path"),
    "access": Syscall(21, None, "access", "path rights"),
    "faccessat": Syscall(269, 48, "access", "folder path rights"),
    "faccessat2": Syscall(439, 439, "access", "folder path rights"),
}
NETWORK_CALLS = {
    "socket": Syscall(41, 198, "socket", "family type protocol"),
    "connect": Syscall(42, 203, "connect", "socket address size"),
    "bind": Syscall(49, 200, "bind", "socket address size"),
    "listen": Syscall(50, 201, "listen", "socket"),
    "sendto": Syscall(44, 206, "sendto", "socket data length flags address size"),
}
PROCESS_CALLS = {
    "kill": Syscall(62, 129, "signal", "process signal"),
    "tkill": Syscall(200, 130, "signal", "process signal"),
    "tgkill": Syscall(234, 131, "signal", "process thread signal"),
    "rt_sigqueueinfo": Syscall(129, 138, "signal", "process signal"),
    "rt_tgsigqueueinfo": Syscall(297, 240, "signal", "process thread signal"),
    "prlimit64": Syscall(302, 261, "adjust", "process"),
    "sched_setaffinity": Syscall(203, 122, "adjust", "process"),
    "sched_setscheduler": Syscall(144, 119, "adjust", "process"),
    "sched_setattr": Syscall(314, 274, "adjust", "process"),
    "setpriority": Syscall(141, 140, "adjust", "which process"),
}
# The filter answers these by itself.
OTHER_CALLS = {
    "seccomp": Syscall(317, 277),
    "ioctl": Syscall(16, 29),
    "fcntl": Syscall(72, 25),
    "socketpair": Syscall(53, 199),
    "sendmsg": Syscall(46, 211),
    "sendmmsg": Syscall(307, 269),
    "openat2": Syscall(437, 437),
    "io_uring_setup": Syscall(425, 425),
    "setxattrat": Syscall(463, 463),
    "removexattrat": Syscall(466, 466),
    "file_setattr": Syscall(469, 469),
    "pidfd_send_signal": Syscall(424, 424),
    "add_key": Syscall(248, 217),
    "request_key": Syscall(249, 218),
    "keyctl": Syscall(250, 219),
    "syslog": Syscall(103, 116),
    "bpf": Syscall(321, 280),
    "perf_event_open": Syscall(298, 241),
    "inotify_add_watch": Syscall(254, 27),
    "fanotify_init": Syscall(300, 262),
    "shmget": Syscall(29, 194),
    "shmat": Syscall(30, 196),
    "shmctl": Syscall(31, 195),
    "semget": Syscall(64, 190),
    "semop": Syscall(65, 193),
    "semctl": Syscall(66, 191),
    "semtimedop": Syscall(220, 192),
    "msgget": Syscall(68, 186),
    "msgsnd": Syscall(69, 189),
    "msgrcv": Syscall(70, 188),
    "msgctl": Syscall(71, 187),
    "mq_open": Syscall(240, 180),
    "mq_unlink": Syscall(241, 181),
}
ALL_CALLS = FILE_CALLS | NETWORK_CALLS | PROCESS_CALLS | OTHER_CALLS

_MACHINE = os.uname().machine
ARCHITECTURE = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7, "riscv64": 0xC00000F3}.get(_MACHINE)  # as seccomp names it


def number_of(name: str) -> int | None:
    """None where this processor has no such call."""
    syscall = ALL_CALLS[name]
    return syscall.x86_64 if _MACHINE == "x86_64" else syscall.generic


NAMES = {number_of(name): name for name in ALL_CALLS}
