"""What the harness and a keeper say to each other. Each is one line of text."""

from typing import NamedTuple

from reproof.protocol.codec import portable
from reproof.protocol.confinement import Confinement


class CannotConfine(Exception):
    """The kernel refused a part of the confinement."""


@portable
class StartOrder(NamedTuple):
    command: str | list[str]  # one string is for the system's shell
    folder: str
    variables: dict[str, str]
    confinement: Confinement | None = None
    terminal: tuple[int, ...] = ()  # descriptors for the command's three standard streams


@portable
class ProbeOrder(NamedTuple):
    """Asks for the host's `Abilities`, and starts nothing."""

    is_for_isolation: bool  # which needs more kinds of namespace


@portable
class Abilities(NamedTuple):
    has_namespaces: bool = False
    landlock: int = 0  # its version
    can_supervise: bool = False


@portable
class CommandStarted(NamedTuple):
    pid: int
    keeper: int


@portable
class CommandNotStarted(NamedTuple):
    reason: str
    is_the_kernels_refusal: bool = False


@portable
class CommandEnded(NamedTuple):
    """Nothing of its tree is left."""

    returncode: int
