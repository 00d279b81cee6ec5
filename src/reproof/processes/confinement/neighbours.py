"""Keeps an isolated run from signalling, or otherwise steering, a process that is not its own."""

import errno
import os

from reproof.guest.confinement.incidents import IncidentLog
from reproof.processes import family
from reproof.processes.confinement.requests import Request, error
from reproof.protocol.confinement import Attempt


def check_target(request: Request, log: IncidentLog) -> None:
    if all(map(family.is_descendant, _targets(request))):
        return
    if request.integer("signal"):
        log.note(Attempt.SIGNAL, str(request.integer("process")))
    raise error(errno.EPERM)


def _targets(request: Request) -> list[int]:
    """The existing processes that the call would reach."""
    process = request.integer("process")
    if process == -1 or request.integer("which", os.PRIO_PROCESS) != os.PRIO_PROCESS:
        return [os.getpid()]  # it reaches many, and the keeper stands for those that are not the run's
    if process < 0:
        return [member for member, ties in family.everyone().items() if ties.group == -process]
    if process == 0:  # the caller, or its group. It cannot join a group outside its own session
        return []
    if family.ties_of(process) is None:
        raise error(errno.ESRCH)
    return [process]
