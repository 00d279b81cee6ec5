"""One reading of a recording, and the script that it gives."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from reproof.protocol.recording import FailingCall, Term


class Unusable(Exception):
    """No script can make this term."""


class Trait(enum.Enum):
    """A fact about a real input, beyond its form. A repro has it only if the bug needs it."""

    LARGEST = "one large value"
    SMALLEST = "one small value"
    NAN = "a NaN"
    INFINITY = "an infinity"
    ZERO_ROW = "a row of zeros"
    ZERO = "a zero"
    UNSEEN = "a text that is unlike the others"
    MISSING = "a missing value"
    EMPTY = "an empty text"
    LONGEST = "the length of the longest text"
    FOREIGN = "a text that is not ASCII"
    INDEX = "an index that does not count from 0"
    CONSTANT = "that all values are equal"
    SPREAD = "the range of the values"
    SORTED = "that the values are in order"
    KNOWN = "the texts that the project's code names"


OF_ALL_VALUES = frozenset((Trait.CONSTANT, Trait.SPREAD, Trait.SORTED, Trait.KNOWN))
ODDITIES = frozenset(Trait) - OF_ALL_VALUES
Feature = tuple[int, Trait]  # the key of an input, and its trait


class Purpose(enum.Enum):
    """Why an earlier call is in a script."""

    SETTING = enum.auto()  # it changes the whole process
    SET_UP = enum.auto()  # it prepares an object
    STATE = enum.auto()  # it gives an object data


class Part(enum.Enum):
    FAILING_CALL = enum.auto()
    EARLIER_CALL = enum.auto()
    VARIABLE = enum.auto()
    CONTEXT = enum.auto()
    IMPORT = enum.auto()
    INPUT = enum.auto()


@dataclass(frozen=True)
class Origin:
    """What a line of the script stands for."""

    part: Part
    subject: Term = None  # an earlier call's index, a variable's key and way, a context's term, or a module


@dataclass(frozen=True, kw_only=True)
class Plan:
    call: FailingCall
    failed: frozenset[Origin] = frozenset()  # what did not work in a replay, or was not needed
    earlier: frozenset[int] | None = None  # the earlier calls to make. None for all that may matter
    derives: bool = True  # the lines that led up to the failing call are run too
    repeats: int = 1
    traits: frozenset[Trait] = frozenset()
    without: frozenset[Feature] = frozenset()
    extremes: Mapping[Feature, int] = field(default_factory=dict)  # in the place of the real ones
    sizes: Mapping[int, int] = field(default_factory=dict)  # equal sizes stay equal
    masks_text: bool = False  # a made-up string has the form of the real one
    rounded_settings: frozenset[int] = frozenset()  # of the large whole numbers that objects are built with
    hidden_numbers: frozenset[int | float] = frozenset()
    hidden_words: frozenset[str] = frozenset()
    dropped_items: frozenset[tuple[int, int]] = frozenset()  # each a batch's key, and a place in it
    dropped_columns: frozenset[Term] = frozenset()  # by their names


@dataclass
class Usage:
    """What a script has taken from the recording."""

    earlier: dict[int, Purpose] = field(default_factory=dict)
    contexts: list[Term] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    extremes: dict[Feature, int] = field(default_factory=dict)  # whole numbers that are too large to show
    rows: list[int] = field(default_factory=list)  # the real sizes of first axes
    other_sizes: list[int] = field(default_factory=list)
    numbers: list[int | float] = field(default_factory=list)
    doubtful_numbers: list[int | float] = field(default_factory=list)  # the real ones that look like data
    exact_settings: list[int] = field(default_factory=list)
    project_words: list[str] = field(default_factory=list)
    doubtful_words: list[str] = field(default_factory=list)  # code has them too, but they may be data
    made_up: dict[str, str] = field(default_factory=dict)  # for each real string
    columns: dict[Term, bool] = field(default_factory=dict)  # by name: whether the project's code names it
    items: list[tuple[int, int]] = field(default_factory=list)  # of batches
    forms: list[str] = field(default_factory=list)  # of the inputs, in words
    facts: list[str] = field(default_factory=list)  # the features, in words
    libraries: list[str] = field(default_factory=list)  # modules
    project_names: list[tuple[str, str]] = field(default_factory=list)  # each a module and a name in it
    copied: list[str] = field(default_factory=list)  # definitions
    seeds: list[str] = field(default_factory=list)
    real: dict[str, object] = field(default_factory=dict)  # with --keep-values: each file, and its value if we have it

    @property
    def has_inputs(self) -> bool:
        return bool(self.forms or self.items)

    @property
    def batch_sizes(self) -> list[int]:
        """Those that only ever count rows."""
        return [size for size in dict.fromkeys(self.rows) if size not in (*self.other_sizes, *self.numbers)]

    def copy(self) -> "Usage":
        return Usage(**{name: value.copy() for name, value in vars(self).items()})


@dataclass(frozen=True)
class Script:
    plan: Plan
    text: str
    origins: tuple[Origin | None, ...]  # for each line
    call: str
    usage: Usage
