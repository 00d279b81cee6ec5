"""Holds the values of one run against another's. The fuzzer's `difference` has the last word on each plain one."""

import difflib
import math
import re
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from reproof.guest.values.frozen import difference
from reproof.guest.values.printed import is_number, last_digit, tokens_of
from reproof.guest.values.snapshots import FIELDS, OPAQUE
from reproof.protocol.measures import ENVIRONMENT, Frozen, Measures, Summary, Value

RTOL = 1e-4
_ATOL = 1e-5  # by default, as a share of an array's largest value
_HALF = 100  # times as much of both, for numbers of 16 bits
_LONGEST = 2000  # words that are lined up one by one
_ADDRESS = re.compile(rf"0x[0-9a-fA-F]{{8,}}|{ENVIRONMENT}.*")
VARYING, VERSIONS, REPR = "it varies from run to run", "it is a version number", "only its repr differs"
ROUNDING, PATHS, OBJECTS = (
    "it is within the tolerance",
    "it is a path or an address",
    "only a printed object is compared",
)
Found = Iterator[Tuple[str, str]]  # the place, and the difference in words


class Difference(NamedTuple):
    value: Value
    words: str


class Comparison:
    def __init__(self, rtol: Optional[float] = None, atol: Optional[float] = None, only: Optional[str] = None) -> None:
        self._rtol, self._atol, self._only = rtol, atol, only
        self.unstable: Set[str] = set()  # places that vary from run to run
        self.compared = 0  # plain values and arrays, in the last comparison
        self._left_out: Dict[str, Dict[str, None]] = {}
        self._versions: Set[Tuple[str, str]] = set()
        self._name = ""

    def note_noise(self, again: Measures, expected: Measures) -> None:
        self.unstable |= {place for _, place, _ in self._between(again, expected)}

    def keep_only_what_differs_in_both(self, one: Measures, again: Measures, expected: Measures) -> None:
        names = {value.layer or value.name for value, _ in self.differences(again, expected)}
        found = list(self._between(one, expected))
        self.unstable |= {place for value, place, _ in found if (value.layer or value.name) not in names}

    def differences(self, got: Measures, expected: Measures) -> List[Difference]:
        """Each value that differs, with the first way in which it does."""
        found: Dict[Any, Difference] = {}
        for value, _, words in self._between(got, expected):
            found.setdefault((value.name, value.line, value.layer), Difference(value, words))
        return list(found.values())

    @property
    def left_out(self) -> List[str]:
        """In the last comparison."""
        listed = {
            why: ", ".join([*names][:5]) + " and more" * (len(names) > 5) for why, names in self._left_out.items()
        }
        return [f"left out, as {why}: {names}" for why, names in listed.items()]

    def _leave_out(self, why: str) -> None:
        self._left_out.setdefault(why, {})[self._name] = None

    def _between(self, got: Measures, other: Measures) -> Iterator[Tuple[Value, str, str]]:
        names = got.versions.keys() & other.versions.keys()
        self._versions = {(_release(got.versions[name]), _release(other.versions[name])) for name in names}
        self.compared, self._left_out = 0, {}
        for ours, theirs in _pairs(_values_of(got), _values_of(other)):
            self._name = ours.layer or ours.name
            if self._only not in (None, ours.name):
                continue
            found = list(self._parts(ours.content, theirs.content, self._name))
            if found and self._shows_the_same(ours, theirs):
                self._leave_out(REPR)
            elif not (found and ours.layer and _form(ours.content) != _form(theirs.content)):
                yield from ((ours, place, words) for place, words in found)

    def _shows_the_same(self, ours: Value, theirs: Value) -> bool:
        shown = Comparison(self._rtol, self._atol)
        is_same = ours.shown and theirs.shown and not any(shown._parts(ours.shown, theirs.shown, ""))
        return bool(is_same and shown.compared and OBJECTS not in shown._left_out)

    def _parts(self, got: Any, expected: Any, place: str) -> Found:
        is_frozen = isinstance(got, Frozen) and isinstance(expected, Frozen) and got.kind == expected.kind
        if place in self.unstable:
            self._leave_out(VARYING)
        elif got == OPAQUE == expected:
            self._leave_out(OBJECTS)
        elif isinstance(got, str) and isinstance(expected, str):
            yield from self._texts(got, expected, place)
        elif is_frozen and got.kind == FIELDS and type(got.content) is type(expected.content) is dict:
            shared = [key for key in got.content if key in expected.content]
            ours, theirs = ({key: each.content[key] for key in shared} for each in (got, expected))
            yield from self._parts(ours, theirs, place)
        elif is_frozen and isinstance(got.content, Summary) and isinstance(expected.content, Summary):
            yield from self._summaries(got.kind, got.content, expected.content, place)
        elif is_frozen and " array " in got.kind and _are_numbers(got.content, expected.content):
            yield from self._arrays(got.kind, got.content, expected.content, place, "up to")
        elif is_frozen:
            yield from self._parts(got.content, expected.content, place)
        elif isinstance(got, dict) and isinstance(expected, dict) and got.keys() == expected.keys():
            self.compared += not got
            for key in got:
                yield from self._parts(got[key], expected[key], f"{place}[{key!r}]")
        elif type(got) is type(expected) is list and len(got) == len(expected):
            self.compared += not got
            for index, pair in enumerate(zip(got, expected)):
                yield from self._parts(*pair, f"{place}[{index}]")
        else:
            self.compared += 1
            words = difference(got, expected, *self._tolerance("", 1e-7), place)
            if words:
                yield place, words
            elif repr(got) != repr(expected):
                self._leave_out(ROUNDING)

    def _tolerance(self, kind: str, scale: float) -> Tuple[float, float]:
        if kind.startswith(("int", "uint", "bool")):
            return 1e-13, 0  # for sums of them
        coarse = _HALF if kind.startswith(("float16", "bfloat16")) else 1
        rtol = RTOL * coarse if self._rtol is None else self._rtol
        return rtol, _ATOL * coarse * scale if self._atol is None else self._atol

    def _arrays(self, kind: str, got: List[Any], expected: List[Any], place: str, bound: str) -> Found:
        self.compared += 1
        tolerance = self._tolerance(kind, _largest(expected))
        unequal = [pair for pair in zip(got, expected) if repr(pair[0]) != repr(pair[1])]
        wrong = [pair for pair in unequal if difference(*pair, *tolerance)]
        if wrong:
            one, other = max(wrong, key=lambda pair: _gap(*pair))
            gap = f" by {bound} {_gap(one, other):.3g}" if _gap(one, other) < math.inf else ""
            yield place, f"{place} ({kind}) differs{gap}: {_short(one)}, not {_short(other)}"
        elif unequal:
            self._leave_out(ROUNDING)

    def _summaries(self, kind: str, got: Summary, expected: Summary, place: str) -> Found:
        if _are_numbers(got.sample, expected.sample):
            in_sample = list(self._arrays(kind, got.sample, expected.sample, place, "at least"))
        else:
            in_sample = [(place, words) for _, words in self._parts(got.sample, expected.sample, f"{place}'s sample")]
        scale = _largest([math.sqrt(each.squares / each.size) for each in expected.stretches if each.size])
        rtol, atol = self._tolerance(kind, scale)
        # Independent errors within the tolerance add up to about the bracket, and never to 4 times as much.
        is_off = any(
            abs(one.weighted - other.weighted) > 4 * (rtol * math.sqrt(other.squares) + atol * math.sqrt(other.size))
            for one, other in zip(got.stretches, expected.stretches)
        )
        if in_sample or is_off or got.rest != expected.rest:
            yield in_sample[0] if in_sample else (place, f"{place} ({kind}) differs in a few of its items")

    def _texts(self, got: str, expected: str, place: str) -> Found:
        """A word's place is its number in the expected text."""
        ours, theirs = tokens_of(got), tokens_of(expected)
        self.compared += not theirs
        if ours == theirs and got != expected:
            self._leave_out(REPR)
        for start, stop, their_start, their_stop in _blocks(ours, theirs):
            numbers = range(their_start, their_stop)
            if stop - start == len(numbers):
                for one, number in zip(ours[start:stop], numbers):
                    if self._differ(one, theirs[number], f"{place} #{number}"):
                        yield f"{place} #{number}", _first_lines(got, expected, place, one, theirs[number])
                continue
            places = [f"{place} #{number}" for number in numbers] or [f"{place} #{their_start}+"]
            if self.unstable.issuperset(places):
                self._leave_out(VARYING)
            for each in (each for each in places if each not in self.unstable):
                self.compared += 1
                yield each, _first_lines(got, expected, place)

    def _differ(self, one: str, other: str, place: str) -> bool:
        if place in self.unstable:
            why = VARYING
        elif one == other:
            self.compared += 1
            return False
        elif (_release(one), _release(other)) in self._versions:
            why = VERSIONS
        elif _ADDRESS.fullmatch(one) and _ADDRESS.fullmatch(other):
            why = PATHS
        else:
            self.compared += 1
            why = ROUNDING if is_number(one) and is_number(other) and self._are_close(one, other) else ""
        if why:
            self._leave_out(why)
        return not why

    def _are_close(self, one: str, other: str) -> bool:
        if one.lstrip("-").isdigit() and other.lstrip("-").isdigit():
            return False
        rtol, atol = self._tolerance("", 1e-7)
        unit = max(last_digit(one), last_digit(other))  # the least change can tip the last digit that is printed
        tipped = 1.001 * unit if self._rtol is None and unit <= 1e-3 * abs(float(other)) else 0
        return not difference(float(one), float(other), rtol, max(atol, tipped))


def _values_of(run: Measures) -> List[Value]:
    lines = sorted("".join(run.from_children).splitlines())  # workers finish in any order
    return [*run.values, *[Value("output of child processes", 0, "\n".join(lines))] * bool(lines)]


def _pairs(ours: Sequence[Value], theirs: Sequence[Value]) -> List[Tuple[Value, Value]]:
    """What only one side has at its end is held against nothing."""

    def key(value: Value) -> Any:
        return value.name, value.layer, value.line if value.step or " " in value.name else None

    def nothing(value: Value) -> Value:
        return value._replace(content="" if " " in value.name else Frozen("name that is not set", None), shown=None)

    waiting: Dict[Any, List[Value]] = {}
    for value in theirs:
        waiting.setdefault(key(value), []).append(value)
    pairs = []
    for value in ours:
        if waiting.get(key(value)):
            pairs.append((value, waiting[key(value)].pop(0)))
        elif not value.step:
            pairs.append((value, nothing(value)))
    return pairs + [(nothing(value), value) for left in waiting.values() for value in left if not value.step]


def _blocks(ours: List[str], theirs: List[str]) -> List[Tuple[int, int, int, int]]:
    if len(ours) == len(theirs) or max(len(ours), len(theirs)) > _LONGEST:
        return [(0, len(ours), 0, len(theirs))]
    return [(a, b, c, d) for _, a, b, c, d in difflib.SequenceMatcher(None, ours, theirs, False).get_opcodes()]


def _first_lines(got: str, expected: str, place: str, word: str = "", other_word: str = "") -> str:
    pairs = list(zip([*got.splitlines(), ""], [*expected.splitlines(), ""]))
    unequal = (pair for pair in pairs[:_LONGEST] if tokens_of(pair[0]) != tokens_of(pair[1]))
    one, other = next((pair for pair in unequal if word in pair[0] and other_word in pair[1]), (word, other_word))
    if word and max(len(one), len(other)) > 100:
        one, other = word, other_word
    return f"{place} has {one[:100]!r}, not {other[:100]!r}"


def _form(content: Any) -> Any:
    """A release may hand other things from layer to layer, to the same end."""
    if isinstance(content, (list, dict)):
        return [_form(part) for part in (content.values() if isinstance(content, dict) else content)]
    return content.kind.partition(" array ")[2] if isinstance(content, Frozen) else None


def _are_numbers(*lists: Any) -> bool:
    return all(type(each) is list and all(type(x) in (float, int, bool, complex) for x in each) for each in lists)


def _largest(numbers: List[Any]) -> float:
    return float(max((abs(each) for each in numbers if abs(each) < math.inf), default=0))


def _gap(one: Any, other: Any) -> float:
    return abs(one - other) if abs(one - other) < math.inf else math.inf


def _short(number: Any) -> str:
    return f"{number:.8g}" if isinstance(number, float) else str(number)


def _release(word: str) -> str:
    return word.partition("+")[0].lstrip("v")
