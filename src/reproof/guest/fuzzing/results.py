"""What a call did, as a value that can be sent to another process and compared there."""

from typing import Any, Callable, NamedTuple, Optional, Tuple

from reproof.guest.values.comparing.ledger import Rules
from reproof.guest.values.comparing.snapshots import first_difference
from reproof.guest.values.walking.walker import Reach, Walker
from reproof.guest.watching.describing import describe
from reproof.protocol.failure import Raised
from reproof.protocol.snapshots import Opaque, Snapshot

_WHOLE = Reach(gradients=False)  # a call that trains may well add to the gradient of its input


class Tolerances(NamedTuple):
    rtol: float
    atol: float


class CallResult(NamedTuple):
    """The call gave a value, raised, or took its process down."""

    value: Snapshot = None
    raised: Tuple[Raised, ...] = ()
    died: Optional[str] = None  # a signal's name, "hang" or "exit"

    @property
    def kind(self) -> str:
        """A finding's key has this word, so it is part of the stored format."""
        if self.raised:
            return self.raised[0].name
        return self.died or "value"

    @property
    def has_value(self) -> bool:
        return not self.raised and not self.died

    def __str__(self) -> str:
        if self.raised:
            first_line = self.raised[0].message.strip().partition("\n")[0]
            return f"raises {self.raised[0].name}: {first_line[:200]}"
        return f"ends its process ({self.died})" if self.died else "returns"

    def against(self, expected: "CallResult", tolerances: Tolerances) -> Optional[str]:
        """How it differs, in words. None where the two agree."""
        if self.kind != expected.kind:
            return f"the call {self}, where the reference {expected}"
        return first_difference(self.value, expected.value, Rules(*tolerances, is_one_release=True), "the result")


def result_of(call: Callable[[], Any], subject: Any = None) -> Tuple[CallResult, Any]:
    """The result, and the live value. A method that returns its own object has returned nothing to compare."""
    try:
        value = call()
    except Exception as error:
        return CallResult(raised=describe(error)), None
    if value is subject and value is not None:
        return CallResult(Opaque(type(value).__name__)), value
    return CallResult(snapshot_of(value)), value


def snapshot_of(value: Any) -> Snapshot:
    return Walker(reach=_WHOLE).snapshot(value)


def change_in(value: Any, before: Snapshot, name: str) -> Optional[str]:
    """How the value has changed since the snapshot was taken, in words."""
    return first_difference(snapshot_of(value), before, Rules(0, 0, is_one_release=True), name)
