"""How a process is confined, as the harness tells the keeper and the guest."""

from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable


@portable
class Guard(NamedTuple):
    """What the guard in Python needs, where the kernel gives no overlays."""

    mirror: str
    writable: Tuple[str, ...]
    confined: bool
    without_kernel: bool

    def with_paths(self, translate: Callable[[str], str]) -> "Guard":
        return self._replace(mirror=translate(self.mirror), writable=tuple(map(translate, self.writable)))


@portable
class Serving(NamedTuple):
    """Do the imports once, and then fork a copy for each order."""

    opening: str  # the code with the imports
    orders: str  # a named pipe
    answers: str
    folder: str
    overlays: Optional[Dict[str, Any]]


@portable
class ForkOrder(NamedTuple):
    job: str  # its file
    folder: str
    overlays: Optional[Dict[str, Any]]
