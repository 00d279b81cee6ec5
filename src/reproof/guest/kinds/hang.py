"""`hang`: a bug test is still running this many seconds after the imports."""

from typing import Any

from reproof.guest.kinds import Key, Kind
from reproof.guest.kinds.keys import read_positive
from reproof.protocol.failure import Failure


def _read_seconds(value: Any, key: str) -> Any:
    read_positive(value, key, "seconds")
    return value


class _Hang(Kind):
    place = 3
    keys = (Key("hang", "SECONDS", "still running this long after its imports", _read_seconds, is_number=True),)
    own_process = quiet_machine = True

    def matches(self, signature: Any, failure: Failure) -> bool:
        return failure.hung


KIND = _Hang()
