"""Compares the values of a run with those of a reference, leaving out what varies by itself."""

import collections
import itertools
import os
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from reproof.guest.values.comparing import settings
from reproof.guest.values.comparing.ledger import (
    Difference,
    Gravity,
    Ledger,
    LeftOut,
    Place,
    Rules,
    ValueSide,
    release_of,
)
from reproof.guest.values.comparing.lists import length_of
from reproof.guest.values.comparing.snapshots import SnapshotComparison
from reproof.guest.values.comparing.words import printed_words
from reproof.protocol.measures import Measures, Value, ValueOrigin
from reproof.protocol.snapshots import Labelled, PrintedText, StatementOutput
from reproof.protocol.ways import Way, WayKind

Key = Tuple[Any, ...]  # is equal for the two sides of one value

_MOST_DIFFERENCES = 2000  # that are looked through for a graver one
_MOST_NOISE = 200_000  # differences between two runs of the reference
_MOST_NOISE_ROUNDS = 3


class ValueChange(NamedTuple):
    value: Value
    words: str
    gravity: Gravity


class Compared(NamedTuple):
    """What the comparison of one value has found."""

    value: Value
    change: Optional[ValueChange]
    ledger: Ledger


class _ValuePair(NamedTuple):
    got: Value
    expected: Value


class RunComparison:
    def __init__(self, expected: Measures, rules: Rules = Rules(), only: Optional[str] = None) -> None:
        """`only` names the one value that counts."""
        self._expected = expected
        self._rules = rules
        self._only = only
        self._varying: Dict[Key, Set[str]] = collections.defaultdict(set)

    def compare(self, got: Measures, keys: Optional[Set[Key]] = None) -> Dict[Key, Compared]:
        """Steps come first, and then the other values in the order of the script."""
        results = {}
        for key, pair in self._pairs(got, keys).items():
            ledger = self._ledger(key, pair, got)
            differences = itertools.islice(_differences(pair, ledger), _MOST_DIFFERENCES)
            change = self._gravest(differences, pair.got, got)
            if change and self._rules.way and not self._only:
                change = self._between_ways(change, pair, ledger, self._rules.way)
            results[key] = Compared(pair.got, change, ledger)
        return results

    def learn_noise(self, reference_again: Measures, keys: Set[Key]) -> Set[Key]:
        """What differs between two runs of the reference is left out from now on. Gives the values with noise."""
        for key, pair in self._pairs(reference_again, keys).items():
            # Lines whose order is known to vary are sorted, and only then can their own noise be seen.
            for _ in range(_MOST_NOISE_ROUNDS):
                ledger = self._ledger(key, pair, reference_again)
                noise = itertools.islice(_differences(pair, ledger), _MOST_NOISE)
                patterns = [difference.place.pattern for difference in noise]
                self._varying[key].update(patterns)
                if not patterns:
                    break
        return {key for key in keys if self._varying[key]}

    def _between_ways(self, change: ValueChange, pair: _ValuePair, ledger: Ledger, way: Way) -> Optional[ValueChange]:
        """A way may lead the script into another branch, and compiled code has no variables that can be watched."""
        got, expected = pair
        contents = got.content, expected.content
        is_on_one_side = _NOT_WRITTEN in contents or _NOT_PRINTED in contents
        is_result = got.is_from_package or expected.is_from_package or bool(got.dtypes)
        is_like_a_setting = change.gravity is Gravity.OF_THE_WAY or settings.may_be_setting(expected.content, way)
        if got.content == _NOT_SET and way.kind is not WayKind.EAGER and expected is _last_result(self._expected):
            return change._replace(gravity=Gravity.OF_THE_WAY)  # this side may have skipped the work
        if _NOT_SET in contents or (is_on_one_side and not is_result):
            ledger.left_out.add(LeftOut.ONE_SIDED)
            return None
        if is_like_a_setting and not is_result:
            ledger.left_out.add(LeftOut.OF_THE_WAY)
            return None
        if is_on_one_side or not (is_result or way.kind is WayKind.EAGER):
            return change._replace(gravity=max(change.gravity, Gravity.OF_THE_WAY))
        return change

    def _gravest(self, differences: Iterator[Difference], value: Value, got: Measures) -> Optional[ValueChange]:
        has_workers = got.has_workers or self._expected.has_workers
        gravest = None
        for difference in differences:
            gravity = difference.gravity
            if value.layer and not difference.is_in_numbers:  # a release may hand other things from layer to layer
                continue
            if gravity is Gravity.WORKERS_ORDER and not has_workers:
                gravity = Gravity.RESULT
            if gravest is None or gravity < gravest.gravity:
                gravest = ValueChange(value, difference.words, gravity)
            if gravity is Gravity.RESULT:
                break
        if gravest and value.origin is ValueOrigin.INTERMEDIATE:
            return gravest._replace(gravity=max(gravest.gravity, Gravity.INTERMEDIATE))
        return gravest

    def _ledger(self, key: Key, pair: _ValuePair, got: Measures) -> Ledger:
        expected = self._expected
        names = got.versions.keys() & expected.versions.keys()
        versions = frozenset((release_of(got.versions[name]), release_of(expected.versions[name])) for name in names)
        got_side = ValueSide(pair.got.shelf, got.folders)
        expected_side = ValueSide(pair.expected.shelf, expected.folders)
        ledger = Ledger(self._rules._replace(versions=versions), got_side, expected_side)
        ledger.varying = frozenset(self._varying[key])
        ledger.literal_words = frozenset(word for text in pair.got.literals for word in printed_words(text).words)
        if pair.got.has_opaque_parts and pair.got.is_from_package:
            ledger.left_out.add(LeftOut.OPAQUE)
        return ledger

    def _pairs(self, got: Measures, keys: Optional[Set[Key]]) -> Dict[Key, _ValuePair]:
        expected_values = _by_key(self._expected)
        got_values = _with_renamed_files(_by_key(got), expected_values)
        pairs = {}
        for key in {**got_values, **expected_values}:
            present = got_values.get(key) or expected_values[key]
            pair = _ValuePair(got_values.get(key) or _missing(present), expected_values.get(key) or _missing(present))
            is_on_both_sides = key in got_values and key in expected_values
            is_on_the_way = present.origin in (ValueOrigin.STEP, ValueOrigin.INTERMEDIATE)
            is_wanted = self._only in (None, pair.got.name, pair.expected.name) and (keys is None or key in keys)
            if is_wanted and (is_on_both_sides or not is_on_the_way):
                pairs[key] = pair
        return dict(sorted(pairs.items(), key=lambda item: _rank(item[1].got)))


def _last_result(run: Measures) -> Optional[Value]:
    finals = [value for value in run.values if value.origin in (ValueOrigin.VARIABLE, ValueOrigin.OUTPUT)]
    return max((value for value in finals if value.is_from_package), key=_rank, default=None)


def _differences(pair: _ValuePair, ledger: Ledger) -> Iterator[Difference]:
    got, expected = pair
    place = Place(got.layer or got.name, "")
    comparison = SnapshotComparison(ledger)
    is_history = got.origin is ValueOrigin.INTERMEDIATE
    if is_history and length_of(got.content) != length_of(expected.content):  # a loop may take more rounds to one end
        yield from comparison.common_items(got.content, expected.content, place)
    elif got.origin is ValueOrigin.FILE:
        yield from _file_differences(pair, comparison, place)
    else:
        yield from comparison.differences(got.content, expected.content, place)


def _file_differences(pair: _ValuePair, comparison: SnapshotComparison, place: Place) -> Iterator[Difference]:
    """That a release writes one more file, such as a cache, weighs less than other values in a file."""
    is_on_one_side = _NOT_WRITTEN in (pair.got.content, pair.expected.content)
    for difference in comparison.differences(pair.got.content, pair.expected.content, place):
        yield difference._replace(gravity=Gravity.SETTING) if is_on_one_side else difference
    if pair.got.name != pair.expected.name:
        yield from comparison.renamed(place, pair.expected.name)


_NOT_SET = Labelled("missing", "not set")
_NOT_WRITTEN = Labelled("missing", "not written")
_NOT_PRINTED = StatementOutput(PrintedText(""), [], False)


def _missing(value: Value) -> Value:
    """Stands for a value that only the other side has."""
    if value.origin is ValueOrigin.OUTPUT:
        return value._replace(content=_NOT_PRINTED, place=())
    return value._replace(content=_NOT_WRITTEN if value.origin is ValueOrigin.FILE else _NOT_SET, place=())


def _by_key(run: Measures) -> Dict[Key, Value]:
    counts: Dict[Key, int] = collections.Counter()
    values = {}
    for value in run.values:
        line = value.line if value.origin in (ValueOrigin.STEP, ValueOrigin.OUTPUT) else None
        key = value.origin, value.name, value.layer, line
        counts[key] += 1
        values[(*key, counts[key])] = value
    return values


def _with_renamed_files(got: Dict[Key, Value], expected: Dict[Key, Value]) -> Dict[Key, Value]:
    """A file whose name has the time in it is paired with the one of its type that the other side alone has."""
    unpaired: Dict[str, List[Key]] = collections.defaultdict(list)
    for key, value in expected.items():
        if value.origin is ValueOrigin.FILE and key not in got:
            unpaired[os.path.splitext(value.name)[1]].append(key)
    paired = {}
    for key, value in got.items():
        partners = unpaired[os.path.splitext(value.name)[1]]
        is_renamed = value.origin is ValueOrigin.FILE and key not in expected and partners
        paired[partners.pop(0) if is_renamed else key] = value
    return paired


def _rank(value: Value) -> Tuple[int, float]:
    if value.origin is ValueOrigin.STEP:
        return 0, 0
    return 1, value.line or float("inf")
