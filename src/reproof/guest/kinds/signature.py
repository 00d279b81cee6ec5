"""What a bug looks like, and the one matcher that the harness and plain pytest share."""

import collections
import re
from typing import TYPE_CHECKING, Any, Dict, List, Mapping, Optional, Sequence, Tuple

from reproof.guest.kinds import KEYS, KINDS, Kind
from reproof.guest.kinds.keys import HeaderError, refuse_unknown
from reproof.protocol.failure import Failure
from reproof.protocol.raised import Frame, Raised

if TYPE_CHECKING:
    from typing import Self

    class _Fields(Tuple[Any, ...]):
        def __new__(cls, *values: Any, **keys: Any) -> "Self": ...
        def __getattr__(self, name: str) -> Any: ...

else:
    _Fields = collections.namedtuple("Signature", [name.replace("-", "_") for name in KEYS])
    _Fields.__new__.__defaults__ = (None,) * len(KEYS)


class Signature(_Fields):
    """The keys of one kind, such as `Signature(raises="ValueError", match="shape")`. The others are None."""

    __slots__ = ()

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> "Signature":
        return cls(**{key.replace("-", "_"): value for key, value in table.items()})

    @property
    def table(self) -> Dict[str, Any]:
        """As a header has it."""
        return {key: value for key, value in zip(KEYS, self) if value is not None}

    @property
    def kind(self) -> Kind:
        return next((kind for kind in reversed(KINDS) if kind.keys[0].name in self.table), KINDS[0])

    @property
    def references(self) -> List[str]:
        """The other releases that it compares with."""
        return [self.table[key] for key in self.kind.references if key in self.table]

    def matches(self, raised: Raised) -> bool:
        return self.kind.matches(self, Failure((raised,)))

    def frame_in(self, frames: Sequence[Frame]) -> Optional[Frame]:
        """The innermost frame that `where` accepts."""
        return next((frame for frame in reversed(frames) if re.search(self.where or "", str(frame))), None)


def read_signature(table: Mapping[str, Any], prefix: str) -> Signature:
    """Check one signature, from a header (prefix "signature.") or from flags (prefix "--")."""
    refuse_unknown(table, KEYS, prefix)
    if not table:
        raise HeaderError(f"signature: is empty; give one of {', '.join(kind.keys[0].name for kind in KINDS)}")
    signature = Signature.of({key: KEYS[key].read(value, prefix + key) for key, value in table.items()})
    own = [key.name for key in signature.kind.keys]
    for key in (key for key in table if key not in own):
        if own[0] in table:
            raise HeaderError(f"{prefix}{own[0]}: cannot be combined with {key}; make it a signature of its own")
        owner = next(kind.keys[0].name for kind in KINDS if KEYS[key] in kind.keys)
        raise HeaderError(f"{prefix}{key}: means nothing alone; add {owner}")
    return signature


def first_match(signatures: Sequence[Signature], failure: Failure) -> Optional[Signature]:
    return next((signature for signature in signatures if signature.kind.matches(signature, failure)), None)


def signature_for(failure: Failure, version: str = "") -> Optional[Signature]:
    """The signature that would match. None for a time-out, a kill or an exit, which say too little."""
    return next((Signature.of(table) for table in (kind.offer(failure, version) for kind in KINDS) if table), None)


def hang_limit(signatures: Sequence[Signature]) -> Optional[float]:
    return min((signature.hang for signature in signatures if signature.hang is not None), default=None)


def ends_the_process(signatures: Sequence[Signature]) -> bool:
    return any(signature.kind.own_process for signature in signatures)


def needs_quiet(signatures: Sequence[Signature]) -> bool:
    return any(signature.kind.quiet_machine for signature in signatures)
