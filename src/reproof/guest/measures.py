"""What a run measured of itself, and the differences between two such runs."""

import re
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from .printed import is_number, tokens_of
from .raised import Raised
from .snapshots import OPAQUE
from .values import Frozen, difference

RTOL = 1e-4
_ATOL = 1e-5  # by default, as a share of an array's largest value
_NO_VALUE = re.compile(r"0x[0-9a-f]+|(?:[A-Z]:)?[/\\].+", re.IGNORECASE)  # an address or a path


class Value(NamedTuple):
    name: str  # a variable's, or "output of line 3"
    line: int
    content: Any  # a snapshot
    layer: Optional[str] = None  # of a model, where this is that layer's output


class Measures(NamedTuple):
    values: Tuple[Value, ...] = ()  # in the order of the script
    warnings: Tuple[Raised, ...] = ()
    seconds: float = 0.0  # of the work after the imports
    growth: Optional[float] = None  # megabytes, after the imports
    output: str = ""
    versions: Dict[str, str] = {}  # noqa: RUF012  # of Python and the packages


class Comparison:
    """Holds the values of one side against another's. What varies between two runs of a side is left out."""

    def __init__(self, rtol: Optional[float], atol: Optional[float]) -> None:
        self._rtol, self._atol = rtol, atol
        self.unstable: Set[str] = set()
        self.compared = 0
        self._versions: Set[Tuple[str, str]] = set()

    def note_noise(self, one: Measures, again: Measures) -> None:
        self.unstable |= {place for _, place, _ in self._between(one, again)}

    def differences(self, got: Measures, expected: Measures, only: Optional[str] = None) -> List[Tuple[Value, str]]:
        """Each value that differs, with the first way in which it does."""
        self.compared = 0
        found: Dict[Any, Tuple[Value, str]] = {}
        for value, _, words in self._between(got, expected, only):
            found.setdefault((value.name, value.line, value.layer), (value, words))
        return list(found.values())

    def _between(self, got: Measures, other: Measures, only: Optional[str] = None) -> Iterator[Tuple[Value, str, str]]:
        names = got.versions.keys() & other.versions.keys()
        self._versions = {(got.versions[n].partition("+")[0], other.versions[n].partition("+")[0]) for n in names}
        theirs: Dict[Any, List[Any]] = {}
        for value in other.values:
            theirs.setdefault((value.name, value.line, value.layer), []).append(value.content)
        for value in got.values:
            twins = theirs.get((value.name, value.line, value.layer))
            if twins and only in (None, value.name):
                for place, words in self._parts(value.content, twins.pop(0), value.layer or value.name):
                    yield value, place, words

    def _parts(self, got: Any, expected: Any, place: str) -> Iterator[Tuple[str, str]]:
        if place in self.unstable or OPAQUE in (got, expected):
            return
        if isinstance(got, str) and isinstance(expected, str):
            yield from self._texts(got, expected, place)
        elif isinstance(got, Frozen) and isinstance(expected, Frozen) and got.kind == expected.kind:
            if " array " in got.kind and all(type(x) in (float, int, bool) for x in got.content + expected.content):
                yield from self._arrays(got, expected, place)
            else:
                yield from self._parts(got.content, expected.content, place)
        elif isinstance(got, dict) and isinstance(expected, dict) and got.keys() == expected.keys():
            for key in got:
                yield from self._parts(got[key], expected[key], f"{place}[{key!r}]")
        elif type(got) is type(expected) is list and len(got) == len(expected):
            for index, pair in enumerate(zip(got, expected)):
                yield from self._parts(*pair, f"{place}[{index}]")
        else:
            self.compared += 1
            words = difference(got, expected, RTOL if self._rtol is None else self._rtol, self._atol or 1e-12, place)
            yield from [(place, words)] if words else ()

    def _arrays(self, got: Frozen, expected: Frozen, place: str) -> Iterator[Tuple[str, str]]:
        self.compared += 1
        coarse = 100 if "16" in got.kind.partition(" ")[0] and "int" not in got.kind else 1  # half precision
        scale = max((abs(each) for each in expected.content if abs(each) < float("inf")), default=0)
        rtol = RTOL * coarse if self._rtol is None else self._rtol
        atol = _ATOL * coarse * scale if self._atol is None else self._atol
        wrong = [pair for pair in zip(got.content, expected.content) if difference(*pair, rtol, atol)]
        if wrong:
            one, other = max(wrong, key=lambda pair: abs(pair[0] - pair[1]) if pair[0] == pair[0] else float("inf"))
            gap = f"differs by up to {abs(one - other):.3g}" if abs(one - other) < float("inf") else "differs"
            yield place, f"{place}, a {got.kind}, {gap}: {one:.7g}, not {other:.7g}"

    def _texts(self, got: str, expected: str, place: str) -> Iterator[Tuple[str, str]]:
        ours, theirs = tokens_of(got), tokens_of(expected)
        if len(ours) != len(theirs):
            is_noisy = any(each.startswith(f"{place} #") for each in self.unstable)
            self.compared += not is_noisy
            yield from () if is_noisy else [(place, _first_lines(got, expected, place))]
            return
        for number, (one, other) in enumerate(zip(ours, theirs)):
            is_version = (one.partition("+")[0], other.partition("+")[0]) in self._versions and one != other
            if not (f"{place} #{number}" in self.unstable or is_version or _NO_VALUE.fullmatch(one)):
                self.compared += 1
                if not self._same_token(one, other):
                    yield f"{place} #{number}", f"{place} has {one} for {other}: {_around(ours, number)}"
        self.compared += not ours

    def _same_token(self, one: str, other: str) -> bool:
        if not (is_number(one) and is_number(other)) or (one.isdigit() and other.isdigit()):
            return one == other
        return not difference(float(one), float(other), RTOL if self._rtol is None else self._rtol, self._atol or 1e-12)

    @property
    def left_out(self) -> str:
        names = sorted({re.sub(r" #\d+$", " (in part)", place) for place in self.unstable})
        return ", ".join(names[:5]) + " and more" * (len(names) > 5)


def _first_lines(got: str, expected: str, place: str) -> str:
    pairs = zip([*got.splitlines(), ""], [*expected.splitlines(), ""])
    one, other = next((pair for pair in pairs if tokens_of(pair[0]) != tokens_of(pair[1])), (got, expected))
    return f"{place} is {one[:100]!r}, not {other[:100]!r}"


def _around(tokens: Sequence[str], number: int) -> str:
    return " ".join(tokens[max(0, number - 6) : number + 7])[:150]
