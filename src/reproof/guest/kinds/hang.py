"""`hang`: a bug test is still running this many seconds after the imports."""

from typing import TYPE_CHECKING, Any, Optional

from reproof.guest.kinds.keys import read_positive
from reproof.guest.kinds.kind import Key, Kind
from reproof.protocol.failure import Failure

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature


def _read_seconds(value: Any, key: str) -> Any:
    read_positive(value, key, "seconds")
    return value


class Hang(Kind):
    keys = (Key("hang", "SECONDS", "still running this long after its imports", _read_seconds, is_number=True),)
    own_process = True
    quiet_machine = True

    def hang_limit(self, signature: "Signature") -> Optional[float]:
        return signature.hang

    def matches(self, signature: "Signature", failure: Failure) -> bool:
        return failure.hung
