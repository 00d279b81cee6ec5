"""What can go wrong. Messages are one line, and end with the next step where there is one."""

from reproof.protocol.obstacles import Obstacle


class ReproofError(Exception):
    """The command could not do its work. This says nothing about the bug."""


class UsageError(ReproofError):
    """A mistake in a flag, a header or a lock."""


class IndexUnreachable(ReproofError):
    """A package index did not answer, or refused us."""


class WeakConfinement(UserWarning):
    """A repro is about to run on a host whose kernel cannot confine it fully."""


class Untestable(ReproofError):
    """The repro cannot run here: no wheel, no interpreter, no device. Workflows turn this into a verdict."""

    def __init__(self, reason: str, cause: Obstacle) -> None:
        super().__init__(reason)
        self.cause = cause

    def __reduce__(self) -> tuple[object, ...]:
        """Dask's workers pickle it, and by default that would call `__init__` with the reason alone."""
        return type(self).__new__, (type(self), *self.args), vars(self)
