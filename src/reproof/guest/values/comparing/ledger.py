"""What the comparison of one value knows, and what it notes on its way."""

import enum
from typing import FrozenSet, Iterator, NamedTuple, Optional, Set, Tuple

from reproof.protocol.ways import Way


class Gravity(enum.IntEnum):
    """How much a difference says, from the most to the least."""

    RESULT = 1
    SETTING = 2  # a field of an object that is no computed number, such as an option's default
    TYPE = 3  # the values are equal, as those of 2 and 2.0 are
    # Each of the others may or may not be a changed result.
    INTERMEDIATE = 4
    WORKERS_ORDER = 5
    FILE_FORMAT = 6
    OF_THE_WAY = 7  # it may be something that the way sets
    WEIGHT = 8  # between two ways
    REPR = 9
    PRIVATE = 10
    ADDED_UP = 11
    TINY = 12
    NOT_KEPT = 13


class LeftOut(enum.Enum):
    """Why a part is not compared, or why its change does not count."""

    VARYING = enum.auto()
    VERSION = enum.auto()
    REPR = enum.auto()
    ROUNDING = enum.auto()
    PATH = enum.auto()
    OPAQUE = enum.auto()
    FIELD = enum.auto()
    OF_THE_WAY = enum.auto()
    ONE_SIDED = enum.auto()


class Place(NamedTuple):
    """Where a part is in its value."""

    text: str  # such as `rows[40]['loss']`
    pattern: str  # such as `rows[*]['loss']`. What is seen to vary in one row of a long list varies in all of them
    is_in_object: bool = False
    is_private: bool = False

    def then(self, step: str, pattern_step: Optional[str] = None) -> "Place":
        pattern = self.pattern + (pattern_step or step)
        return Place(self.text + step, pattern, self.is_in_object, self.is_private)

    def aspect(self, name: str) -> "Place":
        """The same place, for a property of it that may vary by itself."""
        return self._replace(pattern=f"{self.pattern} {name}")


class Difference(NamedTuple):
    place: Place
    words: str
    gravity: Gravity
    is_in_numbers: bool = False  # and not in the form of the value


class Rules(NamedTuple):
    rtol: Optional[float] = None  # None for that of each dtype
    atol: Optional[float] = None
    is_one_release: bool = False  # so no field and no repr has a reason to change
    versions: FrozenSet[Tuple[str, str]] = frozenset()  # of Python and of each package, on this side and on the other
    way: Optional[Way] = None  # where the reference is the same environment, run in that way
    coarsest: str = ""  # a dtype that either way has computed in, whose tolerance every number gets


class ValueSide(NamedTuple):
    """What is needed to read one side's snapshot."""

    shelf: str = ""
    folders: Tuple[str, ...] = ()  # that are another one in each run


class Ledger:
    def __init__(self, rules: Rules, got: ValueSide = ValueSide(), expected: ValueSide = ValueSide()) -> None:
        self.rules = rules
        self.got = got
        self.expected = expected
        self.varying: FrozenSet[str] = frozenset()  # the patterns that differ between two runs of the reference
        self.literal_words: FrozenSet[str] = frozenset()  # that the script prints by itself
        self.left_out: Set[LeftOut] = set()
        self.has_compared = False
        self.has_varying_array = False
        self.has_varying_order = False

    def varies(self, place: Place) -> bool:
        if place.pattern in self.varying:
            self.left_out.add(LeftOut.VARYING)
            return True
        return False

    def differ(self, place: Place, words: str, gravity: Gravity = Gravity.RESULT) -> Iterator[Difference]:
        """The difference, unless this place varies. It weighs less inside an object."""
        if place.is_in_object:
            gravity = max(gravity, Gravity.SETTING)
        if gravity is Gravity.SETTING and self.rules.way:
            gravity = Gravity.OF_THE_WAY
        for difference in self.differ_in_numbers(place, words, gravity):
            yield difference._replace(is_in_numbers=False)

    def differ_in_numbers(self, place: Place, words: str, gravity: Gravity = Gravity.RESULT) -> Iterator[Difference]:
        """Computed numbers are a result, also inside an object."""
        if place.is_private:
            gravity = max(gravity, Gravity.PRIVATE)
        if not self.varies(place):
            yield Difference(place, words, gravity, is_in_numbers=True)

    def are_versions(self, got: str, expected: str) -> bool:
        return (release_of(got), release_of(expected)) in self.rules.versions


def release_of(version: str) -> str:
    return version.partition("+")[0].lstrip("v")
