"""Gives the calling process mounts of its own, in which the user's files are read-only or under a private layer.

An ordinary user can do this on Linux 5.12 or later, where user namespaces are switched on.
"""

import contextlib
import os
import struct
from typing import List, NamedTuple, Optional, Sequence

from reproof.guest.confinement.libc import AT_FDCWD, call
from reproof.guest.confinement.rules import O_PATH
from reproof.protocol.confinement import Layer, Mounts

NEW_MOUNTS = 0x20000
NEW_USER = 0x10000000
_NEW_IPC = 0x8000000
_NEW_NETWORK = 0x40000000

# These system calls have the same numbers on every processor.
_OPEN_TREE = 428
_MOVE_MOUNT = 429
_MOUNT_SETATTR = 442

_MS_REC = 0x4000
_MS_SLAVE = 0x80000
_MNT_DETACH = 2
_AT_RECURSIVE = 0x8000
_OPEN_TREE_CLONE = 1
_MOVE_MOUNT_F_EMPTY_PATH = 4
_MOUNT_ATTR_RDONLY = 1
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1

_CAPABILITY_VERSION = 0x20080522
_FILE_CAPABILITIES = 0b11011  # CHOWN, DAC_OVERRIDE, FOWNER and FSETID
# Also KILL, SETGID, SETUID, NET_BIND_SERVICE, NET_RAW, IPC_LOCK, SYS_NICE and SYS_RESOURCE.
_ORDINARY_CAPABILITIES = _FILE_CAPABILITIES | sum(1 << bit for bit in (5, 6, 7, 10, 13, 14, 23, 24))
_PR_CAPBSET_DROP = 24
_PR_SET_NO_NEW_PRIVS = 38

_first_namespace: Optional[int] = None  # the mounts as they were, for a fork that needs layers of its own


class _Tree(NamedTuple):
    """A copy of a mount, which is still to be attached."""

    path: str
    descriptor: int


def enter(mounts: Mounts) -> None:
    _leave_the_users_mounts(mounts)
    trees = [_copy_of(path) for path in mounts.writable]
    trees += [_overlay(layer) for layer in mounts.layers]
    new_root = _copy_of(mounts.root) if mounts.root else None
    _make_everything_read_only()
    layered = [layer.folder for layer in mounts.layers]
    trees += [_copy_of(path) for path in mounts.read_only if path not in layered]
    if new_root:
        _move_into(new_root, trees)
    else:
        _attach(trees, "")
    if mounts.has_own_network:
        _switch_loopback_on()


def cover(layers: Sequence[Layer]) -> None:
    """Puts layers on some folders, and leaves all other files as they are."""
    _leave_the_users_mounts(Mounts())
    _attach([_overlay(layer) for layer in layers], "")


def drop_privileges(is_isolated: bool) -> None:
    """Gives up the right to mount, to trace other processes and to gain rights through programs such as sudo.

    Root keeps its rights over files, so that it can read and write what it could without Reproof.
    """
    if _first_namespace is not None:
        os.close(_first_namespace)
    kept = 0
    if os.geteuid() == 0:
        wanted = _FILE_CAPABILITIES if is_isolated else _ORDINARY_CAPABILITIES
        kept = wanted & _permitted_capabilities()
        _narrow_the_bounds(kept)
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0))
    forbid_new_privileges()


def forbid_new_privileges() -> None:
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def is_real_root() -> bool:
    """Whether the process can mount without a user namespace, and so has overlays without their limits."""
    sys_admin = 1 << 21
    with open("/proc/self/uid_map") as users:
        knows_every_user = users.read().split()[2] == str(2**32 - 1)
    return knows_every_user and bool(_permitted_capabilities() & sys_admin) and os.geteuid() == 0


def _narrow_the_bounds(kept: int) -> None:
    """Or each program that root starts seems to gain rights, for which the kernel resets what `setarch` has set."""
    for capability in range(64):
        if not kept >> capability & 1:
            with contextlib.suppress(OSError):  # there is no such capability, or we may not drop it
                call("prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)


def _permitted_capabilities() -> int:
    with open("/proc/self/status", "rb") as status:
        line = next(line for line in status if line.startswith(b"CapPrm:"))
    return int(line.split()[1], 16)


def _leave_the_users_mounts(mounts: Mounts) -> None:
    global _first_namespace
    if _first_namespace is not None:
        call("setns", _first_namespace, NEW_MOUNTS)
        call("unshare", NEW_MOUNTS)
        return
    if mounts.root:  # the user namespace also keeps the run out of other processes' memory and variables
        network = _NEW_NETWORK if mounts.has_own_network else 0
        _become_same_user(NEW_MOUNTS | _NEW_IPC | network)
    else:
        try:
            call("unshare", NEW_MOUNTS)
        except PermissionError:
            _become_same_user(NEW_MOUNTS)
    call("mount", "none", "/", None, _MS_SLAVE | _MS_REC, None)  # or our mounts would show in the user's own session


def try_isolating() -> None:
    """Takes the steps of isolation that a host may forbid."""
    _leave_the_users_mounts(Mounts(root="/", has_own_network=True))
    _make_everything_read_only()
    _switch_loopback_on()


def keep_a_way_back() -> None:
    """Lets this process, and each of its forks, call `enter` on the mounts as they are now."""
    global _first_namespace
    _leave_the_users_mounts(Mounts())
    _first_namespace = os.open("/proc/self/ns/mnt", os.O_RDONLY)


def _become_same_user(namespaces: int) -> None:
    user = os.geteuid()
    group = os.getegid()
    call("unshare", NEW_USER | namespaces)
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in settings.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


def _copy_of(path: str) -> _Tree:
    flags = _OPEN_TREE_CLONE | _AT_RECURSIVE | os.O_CLOEXEC
    return _Tree(path, call("syscall", _OPEN_TREE, AT_FDCWD, path, flags))


def _overlay(layer: Layer) -> _Tree:
    # The folders are named by descriptor, because a comma or a colon in a path would end the option.
    descriptors = [os.open(folder, O_PATH) for folder in layer]
    folders = "lowerdir=/proc/self/fd/{},upperdir=/proc/self/fd/{},workdir=/proc/self/fd/{}".format(*descriptors)
    marks = "redirect_dir=on,metacopy=off" if is_real_root() else "userxattr"
    options = f"{folders},{marks},index=off,volatile"  # a volatile overlay never syncs the disk
    # It is mounted out of the way at first, so that it hides no folder which another mount still needs.
    parking = os.path.dirname(layer.work)
    call("mount", "overlay", parking, "overlay", 0, options)
    tree = _copy_of(parking)
    call("umount2", parking, _MNT_DETACH)
    for descriptor in descriptors:
        os.close(descriptor)
    return tree._replace(path=layer.folder)


def _make_everything_read_only() -> None:
    change = struct.pack("4Q", _MOUNT_ATTR_RDONLY, 0, 0, 0)
    call("syscall", _MOUNT_SETATTR, AT_FDCWD, "/", _AT_RECURSIVE, change, len(change))


def _attach(trees: List[_Tree], root: str) -> None:
    for tree in sorted(trees, key=lambda tree: len(tree.path)):  # outer folders first
        place = root + tree.path
        if root and not os.path.exists(place):
            _make_mount_point(place, is_folder=os.path.isdir(tree.path))
        call("syscall", _MOVE_MOUNT, tree.descriptor, "", AT_FDCWD, place, _MOVE_MOUNT_F_EMPTY_PATH)
        os.close(tree.descriptor)


def _make_mount_point(path: str, is_folder: bool) -> None:
    os.makedirs(path if is_folder else os.path.dirname(path), exist_ok=True)
    if not is_folder:
        open(path, "x").close()


def _move_into(root: _Tree, trees: List[_Tree]) -> None:
    _attach([root], "")
    os.makedirs(root.path + "/dev/shm", exist_ok=True)
    call("mount", "tmpfs", root.path + "/dev/shm", "tmpfs", 0, None)
    _attach(trees, root.path)
    os.chdir(root.path)
    pivot_root = 155 if os.uname().machine == "x86_64" else 41
    call("syscall", pivot_root, ".", ".")
    call("umount2", ".", _MNT_DETACH)  # the old root now lies on top of the new one
    os.chdir("/")


def _switch_loopback_on() -> None:
    internet, datagram = 2, 2
    socket = call("socket", internet, datagram, 0)
    call("ioctl", socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    os.close(socket)
