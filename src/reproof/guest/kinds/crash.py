"""`signal`: a process dies of this signal, and the harness did not send it."""

import signal
from typing import TYPE_CHECKING, Any, Dict, Optional

from reproof.guest.kinds.keys import HeaderError, read_text, suggest
from reproof.guest.kinds.kind import Key, Kind
from reproof.protocol.failure import Failure

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

_WINDOWS_LACKS = ("SIGBUS", "SIGKILL", "SIGPIPE", "SIGSYS", "SIGTRAP")  # a header must open on every host


def _read_signal(value: Any, key: str) -> str:
    typed = read_text(value, key).upper()
    name = typed if typed.startswith("SIG") else "SIG" + typed
    if name in signal.Signals.__members__:
        return signal.Signals[name].name
    if name in _WINDOWS_LACKS:
        return name
    raise HeaderError(f"{key}: {value!r} is not a signal; {suggest(name, list(signal.Signals.__members__))}")


class Crash(Kind):
    keys = (Key("signal", "NAME", "the process dies of this signal", _read_signal),)
    own_process = True

    def matches(self, signature: "Signature", failure: Failure) -> bool:
        return bool(failure.signal == signature.signal)

    def offer(self, failure: Failure, version: str) -> Optional[Dict[str, Any]]:
        return {"signal": failure.signal} if failure.signal else None
