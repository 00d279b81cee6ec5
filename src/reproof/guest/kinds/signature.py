"""What a bug looks like, and the one matcher. A new kind is a line in `KINDS`, and a field for each of its keys."""

import re
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from reproof.guest.kinds.crash import Crash
from reproof.guest.kinds.drift import Drift
from reproof.guest.kinds.exception import Raising
from reproof.guest.kinds.hang import Hang
from reproof.guest.kinds.keys import HeaderError, refuse_unknown
from reproof.guest.kinds.kind import Kind
from reproof.guest.kinds.leak import Leak
from reproof.guest.kinds.nan import Nan
from reproof.guest.kinds.slowdown import Slowdown
from reproof.guest.kinds.warning import Warns
from reproof.guest.kinds.wrong_text import WrongText
from reproof.protocol.codec import portable
from reproof.protocol.failure import Failure, Frame, Raised

KINDS: List[Kind] = [
    Raising(),
    Crash(),
    Hang(),
    Warns(),
    WrongText(),
    Drift(),
    Slowdown(),
    Leak(),
    Nan(),
]
KEYS = {key.name: key for kind in KINDS for key in kind.keys}


@portable
class Signature(NamedTuple):
    """The keys of one kind, such as `Signature(raises="ValueError", match="shape")`. The others are None."""

    raises: Optional[str] = None
    match: Optional[str] = None
    where: Optional[str] = None
    signal: Optional[str] = None
    hang: Optional[float] = None
    warns: Optional[str] = None
    prints: Optional[str] = None
    instead: Optional[str] = None
    differs_from: Optional[str] = None
    rtol: Optional[float] = None
    atol: Optional[float] = None
    value: Optional[str] = None
    same_as: Optional[str] = None
    slower_than: Optional[str] = None
    by: Optional[float] = None
    grows: Optional[float] = None
    nan: Optional[bool] = None

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> "Signature":
        return cls(**{key.replace("-", "_"): value for key, value in table.items()})

    @property
    def table(self) -> Dict[str, Any]:
        """As a header has it."""
        return {name.replace("_", "-"): value for name, value in self._asdict().items() if value is not None}

    @property
    def kind(self) -> Kind:
        """The first kind, that of exceptions, also takes `match` or `where` alone."""
        table = self.table
        return next((kind for kind in reversed(KINDS) if kind.name in table), KINDS[0])

    @property
    def references(self) -> List[str]:
        """The other releases that it compares with."""
        table = self.table
        return [table[key] for key in self.kind.references if key in table]

    @property
    def names_a_message(self) -> bool:
        return self.match is not None

    @property
    def names_a_place(self) -> bool:
        return self.where is not None

    @property
    def is_only_a_place(self) -> bool:
        return self.names_a_place and not self.anywhere().table

    @property
    def is_an_assertion(self) -> bool:
        """Whether the bug shows only as a failed check."""
        return self.raises == "AssertionError"

    def matches(self, raised: Raised) -> bool:
        return self.kind.matches(self, Failure((raised,)))

    def anywhere(self) -> "Signature":
        """Without its `where`."""
        return self._replace(where=None)

    def with_any_message(self) -> "Signature":
        return self._replace(match=None)

    def with_any_numbers(self) -> "Signature":
        """With a `match` that accepts other whole numbers, such as other sizes."""
        if self.match is None:
            return self
        return self._replace(match=re.sub(r"\b\d+\b", r"\\d+", self.match))

    def start_in(self, message: str) -> int:
        """Where `match` is found in the message, or 0."""
        found = re.search(self.match or "", message)
        return found.start() if found else 0

    def frame_in(self, frames: Sequence[Frame]) -> Optional[Frame]:
        """The innermost frame that `where` accepts."""
        return next((frame for frame in reversed(frames) if re.search(self.where or "", str(frame))), None)


def read_signature(table: Mapping[str, Any], prefix: str) -> Signature:
    """Check one signature, from a header (prefix "signature.") or from flags (prefix "--")."""
    refuse_unknown(table, KEYS, prefix)
    if not table:
        raise HeaderError(f"signature: is empty; give one of {', '.join(kind.name for kind in KINDS)}")
    signature = Signature.of({name: KEYS[name].read(value, prefix + name) for name, value in table.items()})
    kind = signature.kind
    foreign = [name for name in table if KEYS[name] not in kind.keys]
    if foreign and kind.name in table:
        raise HeaderError(f"{prefix}{kind.name}: cannot be combined with {foreign[0]}; make it a signature of its own")
    if foreign:
        owner = next(other for other in KINDS if KEYS[foreign[0]] in other.keys)
        raise HeaderError(f"{prefix}{foreign[0]}: means nothing alone; add {owner.name}")
    return signature


def first_match(signatures: Sequence[Signature], failure: Failure) -> Optional[Signature]:
    return next((signature for signature in signatures if signature.kind.matches(signature, failure)), None)


def signature_for(failure: Failure, version: str = "") -> Optional[Signature]:
    """The signature that would match. None for a time-out, a kill or an exit, which say too little."""
    for kind in KINDS:
        table = kind.offer(failure, version)
        if table:
            return Signature.of(table)
    return None


def hang_limit(signatures: Sequence[Signature]) -> Optional[float]:
    limits = (signature.kind.hang_limit(signature) for signature in signatures)
    return min(filter(None, limits), default=None)


def growth_limit(signatures: Sequence[Signature]) -> Optional[float]:
    limits = (signature.kind.growth_limit(signature) for signature in signatures)
    return min(filter(None, limits), default=None)


def ends_the_process(signatures: Sequence[Signature]) -> bool:
    return any(signature.kind.own_process for signature in signatures)


def needs_quiet(signatures: Sequence[Signature]) -> bool:
    return any(signature.kind.quiet_machine for signature in signatures)
