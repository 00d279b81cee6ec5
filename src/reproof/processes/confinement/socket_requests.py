"""Answers a run's calls on sockets."""

import contextlib
import errno
import os
import socket
import struct
from typing import NamedTuple

from reproof.guest.confinement import rules
from reproof.guest.confinement.incidents import IncidentLog
from reproof.guest.confinement.rules import Change, Effect
from reproof.processes import family
from reproof.processes.confinement.file_requests import FileRequests
from reproof.processes.confinement.requests import Request, error
from reproof.processes.confinement.viewpoint import Viewpoint
from reproof.protocol.confinement import Attempt, Confinement

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_LONGEST_ADDRESS = 128
_SOCKET_TYPE = 0xF
_SO_BINDTOIFINDEX = 62
_NO_INTERFACE = 2**31 - 1
_NAME_SERVICE = 53
_LISTENING = "0A"  # in /proc/net/tcp
_PATIENCE = 2  # seconds for a socket of the run's own to take a connection
# The C library asks these services before it reads a file, and does without them.
_OPTIONAL_SERVICES = ("/run/nscd", "/var/run/nscd", "/run/systemd", "/dev/log", "/var/lib/sss")


class Address(NamedTuple):
    family: int
    name: str = ""  # a host or a path. That of an abstract socket starts with a null character
    port: int = 0

    @property
    def is_file(self) -> bool:
        return self.family == socket.AF_UNIX and self.name[:1] not in ("", "\0")

    @property
    def is_loopback(self) -> bool:
        return self.name.removeprefix("::ffff:").startswith("127.") or self.name in ("::1", "::", "0.0.0.0")


class SocketRequests:
    """Each answer is the call's result, or None to let the call through. An OSError is the call's error."""

    def __init__(self, confinement: Confinement, log: IncidentLog, files: FileRequests) -> None:
        self._confinement = confinement
        self._places = confinement.places
        self._log = log
        self._files = files
        self._is_isolated = self._places.readable is not None
        self._has_own_network = bool(confinement.mounts and confinement.mounts.has_own_network)
        self._abstract_names: set[str] = set()  # that the run has bound

    def answer(self, request: Request) -> int | None:
        if request.operation == "socket":
            return self._answer_new_socket(request)
        if request.operation == "listen":
            self._check_listening(request)
        elif request.operation == "bind":
            self._check_binding(request, _address_of(request))
        else:
            return self._answer_connecting(request, _address_of(request))
        return None

    def _answer_new_socket(self, request: Request) -> int | None:
        """Without a network of its own, an isolated run gets only sockets that can do nothing until they connect."""
        kind = request.integer("family")
        is_stream = request.integer("type") & _SOCKET_TYPE == socket.SOCK_STREAM
        if kind == socket.AF_UNIX and (is_stream or self._has_own_network):
            return None
        if self._has_own_network or self._confinement.has_network:
            if kind in _INTERNET or (kind, request.integer("protocol")) == (socket.AF_NETLINK, socket.NETLINK_ROUTE):
                return None
        elif kind in _INTERNET:
            if is_stream and request.integer("protocol") in (0, socket.IPPROTO_TCP):
                return _deaf_socket(request)  # urllib3 makes one as it is imported, and needs no network for that
            self._log.note(Attempt.NETWORK)
        raise error(errno.EAFNOSUPPORT)

    def _check_listening(self, request: Request) -> None:
        if not _protocol_of(request).startswith("UNIX"):
            self._log.note(Attempt.NETWORK)
            raise error(errno.EACCES)

    def _check_binding(self, request: Request, address: Address) -> None:
        if address.is_file:
            viewpoint = Viewpoint(self._confinement, request.thread)
            change = Change(Effect.CREATE, request.absolute(address.name), follows_link=False)
            path = viewpoint.real_path(change)
            if not viewpoint.exists(path):
                self._files.check_change(viewpoint, change, path)
        elif address.family == socket.AF_UNIX:
            self._abstract_names.add(address.name)
        elif self._has_own_network:
            self._log.note(Attempt.OPEN_PORT, str(address.port))

    def _answer_connecting(self, request: Request, address: Address) -> int | None:
        is_walled_in = not self._is_isolated or self._has_own_network
        if address.family == socket.AF_UNIX:
            path = self._check_socket_file(request, address) if address.is_file else address.name
            return None if is_walled_in else self._connect_to_its_own(request, path)
        if self._confinement.has_network:
            if address.family in _INTERNET:
                self._log.note(Attempt.DOWNLOAD)
            return None
        if address.family in _INTERNET:
            self._note_call(request, address)
        if not is_walled_in:
            raise error(errno.ENETUNREACH)
        return None

    def _note_call(self, request: Request, address: Address) -> None:
        if address.port == _NAME_SERVICE:
            self._log.note(Attempt.NETWORK)
        elif not address.is_loopback or not self._has_own_network:
            self._log.note(Attempt.NETWORK, f"{address.name}:{address.port}")
        elif _protocol_of(request).startswith("TCP") and not _is_listened_on(request.thread, address.port):
            self._log.note(Attempt.CALL_PORT, str(address.port))

    def _check_socket_file(self, request: Request, address: Address) -> str:
        """Notes a socket of the user's that a layer or isolation hides. Gives its real path."""
        viewpoint = Viewpoint(self._confinement, request.thread)
        path = viewpoint.real_path(Change(Effect.READ, request.absolute(address.name)))
        place = rules.writable_place(self._places, path)
        original = rules.host_path(self._places, path)
        is_hidden = place in self._places.layered
        if self._is_isolated:
            is_hidden = place is None or not viewpoint.exists(path)
        if is_hidden and os.path.exists(original) and not rules.is_under_any(original, _OPTIONAL_SERVICES):
            self._log.note(Attempt.SOCKET, path)
        return path

    def _connect_to_its_own(self, request: Request, name: str) -> int:
        """We connect a new socket and put it in the place of the caller's, so that the address cannot change."""
        if not rules.is_under(name, self._places.scratch) and name not in self._abstract_names:
            raise error(errno.EACCES)
        number = request.integer("socket")
        flags = _flags_of(request.thread, number)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("2l", _PATIENCE, 0))
            connection.connect(os.fsencode(name))
            peer, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if not family.is_descendant(peer):
                raise error(errno.EACCES)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, bytes(16))
            connection.setblocking(not flags & os.O_NONBLOCK)
            request.listener.hand_over(request.notice, connection.fileno(), flags, in_place_of=number)
        return 0


def _deaf_socket(request: Request) -> int:
    """A TCP socket on an interface that does not exist, so that nothing reaches it even if the run gets it to listen.

    Choosing another takes a privilege that the run lacks. A packet filter would take one of us, on recent kernels.
    """
    kind = request.integer("type")
    with socket.socket(request.integer("family")) as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, _SO_BINDTOIFINDEX, _NO_INTERFACE)
        deaf.setblocking(not kind & socket.SOCK_NONBLOCK)
        return request.listener.hand_over(request.notice, deaf.fileno(), kind)


def _address_of(request: Request) -> Address:
    size = min(request.integer("size"), _LONGEST_ADDRESS)
    if size < 2:
        raise error(errno.EINVAL)
    data = request.data("address", size)
    (kind,) = struct.unpack_from("H", data)
    if kind == socket.AF_UNIX:
        name = data[2:] if data[2:3] == b"\0" else data[2:].partition(b"\0")[0]
        return Address(kind, os.fsdecode(name))
    if kind not in _INTERNET:
        return Address(kind)
    data = data.ljust(24, b"\0")
    host = socket.inet_ntop(kind, data[4:8] if kind == socket.AF_INET else data[8:24])
    return Address(kind, host, int.from_bytes(data[2:4], "big"))


def _protocol_of(request: Request) -> str:
    """Such as TCP, UDPv6 or UNIX-STREAM."""
    return os.getxattr(f"/proc/{request.thread}/fd/{request.integer('socket')}", "system.sockprotoname").decode()


def _flags_of(thread: int, descriptor: int) -> int:
    with open(f"/proc/{thread}/fdinfo/{descriptor}") as facts:
        line = next(line for line in facts if line.startswith("flags:"))
    return int(line.split()[1], 8)


def _is_listened_on(thread: int, port: int) -> bool:
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{thread}/net/{table}") as sockets:
            for line in sockets:
                _, local_address, _, state, *_ = line.split()
                if state == _LISTENING and local_address.endswith(f":{port:04X}"):
                    return True
    return False
