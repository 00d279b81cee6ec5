"""The files as one of a run's threads sees them."""

import errno
import os
import warnings
from collections.abc import Callable

from reproof.guest.confinement import namespaces
from reproof.guest.confinement.libc import call
from reproof.guest.confinement.resolving import Resolver
from reproof.processes.confinement import landlock
from reproof.processes.confinement.requests import error
from reproof.protocol.confinement import Confinement


class Viewpoint(Resolver):
    def __init__(self, confinement: Confinement, thread: int) -> None:
        super().__init__(confinement.places)
        self._confinement = confinement
        self._thread = thread
        self.has_own_mounts = confinement.mounts is not None
        if confinement.mounts_by_itself:
            self.has_own_mounts = self._has_own("mnt")
        self._root = f"/proc/{thread}/root" if self.has_own_mounts else ""

    def reach(self, path: str) -> str:
        """Our way to a real path of the thread's."""
        return self._root + path

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.reach(path))

    def read_link(self, path: str) -> str | None:
        if path in ("/proc/self", "/proc/thread-self"):
            return str(self._thread)
        return super().read_link(self.reach(path))

    def make_private(self, link: str, with_content: bool) -> bool:
        make_private = super().make_private
        if self.places.readable is None:
            return make_private(link, with_content)
        # A stranger's code may have forged the link, to have us copy a file that it cannot read.
        self.do_as_the_run(lambda: make_private(link, with_content))
        return self.read_link(link) is None

    def do_as_the_run(self, work: Callable[[], object]) -> None:
        """Does the work in a child that is behind the same walls as the run. Raises the work's OSError."""
        with warnings.catch_warnings(action="ignore"):  # about our other threads, which only wait
            child = os.fork()
        if child == 0:
            code = errno.EIO
            try:
                self._step_inside()
                work()
                code = 0
            except OSError as failure:
                code = failure.errno or errno.EIO
            finally:
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code:
            raise error(code if code > 0 else errno.EIO)

    def _step_inside(self) -> None:
        if self.has_own_mounts:
            mounts = os.open(f"/proc/{self._thread}/ns/mnt", os.O_RDONLY)
            if self._has_own("user"):
                call("setns", os.open(f"/proc/{self._thread}/ns/user", os.O_RDONLY), namespaces.NEW_USER)
            call("setns", mounts, namespaces.NEW_MOUNTS)
        namespaces.drop_privileges(is_isolated=self.places.readable is not None)
        if self._confinement.landlock:
            landlock.restrict(self._confinement)

    def _has_own(self, namespace: str) -> bool:
        return os.readlink(f"/proc/{self._thread}/ns/{namespace}") != os.readlink(f"/proc/self/ns/{namespace}")
