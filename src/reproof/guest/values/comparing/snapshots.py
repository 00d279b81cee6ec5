"""Compares two snapshots part by part."""

import itertools
from typing import Any, Iterator, Optional, Set

from reproof.guest.values import printed
from reproof.guest.values.comparing import numbers, settings, words
from reproof.guest.values.comparing.describing import describe
from reproof.guest.values.comparing.ledger import Difference, Gravity, Ledger, LeftOut, Place, Rules
from reproof.guest.values.comparing.lists import FEW_ITEMS, is_list, items_of, length_of, pages_of
from reproof.guest.values.comparing.texts import TextComparison
from reproof.guest.values.shelf import NotKept, fetched
from reproof.guest.values.walking.objects import is_private
from reproof.protocol.snapshots import (
    PAGE_LENGTH,
    Annotated,
    Described,
    Fields,
    FileBytes,
    Keyed,
    Labelled,
    LongString,
    NumberArray,
    NumberList,
    Opaque,
    Parts,
    PrintedText,
    Shelved,
    Snapshot,
    StatementOutput,
)

Differences = Iterator[Difference]

_UNREAD = (Opaque, Fields, Described)
_ROWS = (list, Keyed, Fields, Parts, Shelved)
_MOST_NUMBERS_READ = 10_000  # in a repr


def first_difference(got: Snapshot, expected: Snapshot, rules: Rules, name: str) -> Optional[str]:
    """For two snapshots that are held in memory. None where they agree."""
    if type(got) is type(expected) and got == expected:
        return None
    differences = SnapshotComparison(Ledger(rules)).differences(got, expected, Place(name, name))
    return next((difference.words for difference in differences), None)


class SnapshotComparison:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._has_met_object = False

    def differences(self, got: Snapshot, expected: Snapshot, place: Place) -> Differences:
        ledger = self._ledger
        if ledger.varies(place):
            ledger.has_varying_array |= _is_float_array(expected) and not place.is_in_object
            return
        if isinstance(got, Shelved) and isinstance(expected, Shelved) and got.blob.digest == expected.blob.digest:
            ledger.has_compared |= got.has_values
            return
        try:
            yield from self._fetched(fetched(got, ledger.got.shelf), fetched(expected, ledger.expected.shelf), place)
        except NotKept:
            yield from ledger.differ(place, f"{place.text} has another digest", Gravity.NOT_KEPT)

    def renamed(self, place: Place, expected_name: str) -> Differences:
        words = f"there is {place.text}, not {expected_name}"
        return self._ledger.differ(place.aspect("name"), words, Gravity.SETTING)

    def _fetched(self, got: Snapshot, expected: Snapshot, place: Place) -> Differences:
        way = self._ledger.rules.way
        if way and settings.is_setting(got, expected, place, way):
            self._ledger.left_out.add(LeftOut.OF_THE_WAY)
            return iter(())
        if numbers.is_number(got) and numbers.is_number(expected):
            return numbers.compare_numbers(got, expected, place, self._ledger)
        if isinstance(got, (str, LongString)) and isinstance(expected, (str, LongString)):
            return self._strings(got, expected, place)
        if isinstance(got, Annotated) or isinstance(expected, Annotated):
            return self._annotated(got, expected, place)
        if is_list(got) and is_list(expected):
            return self._lists(got, expected, place)
        if type(got) is type(expected):
            return self._of_one_class(got, expected, place)
        return self._of_other_sorts(got, expected, place)

    def _of_one_class(self, got: Snapshot, expected: Snapshot, place: Place) -> Differences:
        ledger = self._ledger
        if isinstance(got, NumberArray):
            yield from numbers.compare_arrays(got, expected, place, ledger)
        elif isinstance(got, Keyed):
            yield from self._mappings(got, expected, place)
        elif isinstance(got, Fields):
            yield from self._objects(got, expected, place)
        elif isinstance(got, Labelled) and got.label == expected.label:
            yield from self.differences(got.content, expected.content, place)
        elif isinstance(got, Parts) and got.label == expected.label and got.parts.keys() == expected.parts.keys():
            for name, part in got.parts.items():
                yield from self.differences(part, expected.parts[name], place.then(f".{name}" if name else ""))
        elif isinstance(got, PrintedText):
            yield from TextComparison(place, ledger, False).differences(got.content, expected.content, expected.order)
        elif isinstance(got, StatementOutput):
            yield from self._outputs(got, expected, place)
        elif isinstance(got, Described):
            for difference in TextComparison(place, ledger, False).differences(got.text, expected.text):
                yield difference._replace(gravity=max(difference.gravity, Gravity.REPR))
        elif isinstance(got, FileBytes) and got != expected:
            yield from ledger.differ(place, f"{place.text} has other bytes", Gravity.FILE_FORMAT)
        elif got is None or isinstance(got, FileBytes):
            ledger.has_compared = True
        else:
            yield from self._of_other_sorts(got, expected, place)

    def _of_other_sorts(self, got: Snapshot, expected: Snapshot, place: Place) -> Differences:
        if isinstance(got, _UNREAD) and isinstance(expected, _UNREAD):
            self._ledger.left_out.add(LeftOut.OPAQUE)
        elif place.is_private:
            self._ledger.left_out.add(LeftOut.FIELD)
        else:
            yield from self._ledger.differ(place, f"{place.text} is {describe(got)}, not {describe(expected)}")

    def _strings(self, got: Any, expected: Any, place: Place) -> Differences:
        got_text = got if isinstance(got, str) else got.content
        expected_text = expected if isinstance(expected, str) else expected.content
        if got_text == expected_text and isinstance(got_text, str):
            self._ledger.has_compared = True
            return
        yield from TextComparison(place, self._ledger, is_exact=True).differences(got_text, expected_text)

    def _annotated(self, got: Snapshot, expected: Snapshot, place: Place) -> Differences:
        got_content = got.content if isinstance(got, Annotated) else got
        expected_content = expected.content if isinstance(expected, Annotated) else expected
        differences = self.differences(got_content, expected_content, place)
        if self._ledger.rules.way and place.is_in_object and _is_weight(expected):
            differences = (one._replace(gravity=max(one.gravity, Gravity.WEIGHT)) for one in differences)
        yield from differences
        if isinstance(got, Annotated) and isinstance(expected, Annotated):
            had_compared = self._ledger.has_compared  # a dtype that is the same says nothing about a result
            yield from self._fields(got.extras, expected.extras, place)
            self._ledger.has_compared = had_compared

    def _lists(self, got: Snapshot, expected: Snapshot, place: Place) -> Differences:
        ledger = self._ledger
        if length_of(got) != length_of(expected):
            yield from ledger.differ(place, f"{place.text} is {describe(got)}, not {describe(expected)}")
        elif isinstance(got, NumberList) and isinstance(expected, NumberList):
            yield from numbers.compare_arrays(got.array, expected.array, place, ledger)
        elif not length_of(got):
            ledger.has_compared = True
        elif self._are_version_tuples(got, expected):
            ledger.left_out.add(LeftOut.VERSION)
        elif type(got) is list and ledger.varies(place.aspect("order")):
            ledger.has_varying_order = True
            yield from self.common_items(sorted(got, key=repr), sorted(expected, key=repr), place)
        elif _are_reordered(got, expected):
            reordered = f"{place.text} is {describe(got)}, not {describe(expected)}, which has another order"
            yield from ledger.differ(place.aspect("order"), reordered, Gravity.WORKERS_ORDER)
        else:
            yield from self.common_items(got, expected, place)

    def common_items(self, got: Snapshot, expected: Snapshot, place: Place) -> Differences:
        """As far as both lists go."""
        ledger = self._ledger
        is_long = length_of(expected) > FEW_ITEMS
        pages = zip(pages_of(got, ledger.got.shelf), pages_of(expected, ledger.expected.shelf))
        for start, (got_page, expected_page) in zip(itertools.count(0, PAGE_LENGTH), pages):
            if isinstance(got_page, Shelved) and got_page == expected_page:
                ledger.has_compared |= got_page.has_values
                continue
            pairs = zip(fetched(got_page, ledger.got.shelf), fetched(expected_page, ledger.expected.shelf))
            for index, (got_item, expected_item) in enumerate(pairs, start):
                pattern = "[*]" if is_long and isinstance(expected_item, _ROWS) else None
                yield from self.differences(got_item, expected_item, place.then(f"[{index}]", pattern))

    def _are_version_tuples(self, got: Snapshot, expected: Snapshot) -> bool:
        if type(got) is not list or not 2 <= len(got) <= 5 or got == expected:
            return False
        got_version, expected_version = (".".join(map(str, numbers[:3])) for numbers in (got, expected))
        return self._ledger.are_versions(got_version, expected_version)

    def _mappings(self, got: Keyed, expected: Keyed, place: Place) -> Differences:
        ledger = self._ledger
        if not length_of(got.pairs) and not length_of(expected.pairs):
            ledger.has_compared = True
        got_pairs = items_of(got.pairs, ledger.got.shelf)
        expected_pairs = items_of(expected.pairs, ledger.expected.shelf)
        for got_pair, expected_pair in itertools.zip_longest(got_pairs, expected_pairs):
            if not self._have_same_key(got_pair, expected_pair):
                surplus = length_of(got.pairs) - length_of(expected.pairs)
                yield from self._other_keys(got_pair, expected_pair, surplus, place)
                if got_pair is None or expected_pair is None or not ledger.varies(place.aspect("keys")):
                    return
            key = expected_pair[0]
            pattern = "[*]" if type(key) is int and length_of(expected.pairs) > FEW_ITEMS else None
            yield from self.differences(got_pair[1], expected_pair[1], place.then(f"[{describe(key)}]", pattern))

    def _have_same_key(self, got_pair: Any, expected_pair: Any) -> bool:
        if got_pair is None or expected_pair is None:
            return False
        if type(got_pair[0]) is str and got_pair[0] == expected_pair[0]:
            return True
        keys = SnapshotComparison(Ledger(self._ledger.rules, self._ledger.got, self._ledger.expected))
        return not any(keys.differences(got_pair[0], expected_pair[0], Place("", "")))

    def _other_keys(self, got_pair: Any, expected_pair: Any, surplus: int, place: Place) -> Differences:
        if surplus > 0 and got_pair:
            change = f"has more keys, such as {describe(got_pair[0])}"
        elif surplus < 0 and expected_pair:
            change = f"has fewer keys, and lacks {describe(expected_pair[0])}"
        else:
            change = f"has the key {describe(got_pair[0])}, not {describe(expected_pair[0])}"
        if place.is_private:
            self._ledger.left_out.add(LeftOut.FIELD)
        else:
            yield from self._ledger.differ(place.aspect("keys"), f"{place.text} {change}")

    def _objects(self, got: Fields, expected: Fields, place: Place) -> Differences:
        self._has_met_object = True
        share_nothing = not got.fields.keys() & expected.fields.keys()
        is_other_class = got.class_name != expected.class_name
        if is_other_class and (share_nothing or self._ledger.rules.is_one_release) and not place.is_private:
            yield from self._ledger.differ(place, f"{place.text} is {describe(got)}, not {describe(expected)}")
        else:
            yield from self._fields(got, expected, place)

    def _fields(self, got: Fields, expected: Fields, place: Place) -> Differences:
        ledger = self._ledger
        unshared = sorted(got.fields.keys() ^ expected.fields.keys())
        if unshared and ledger.rules.is_one_release:
            yield from ledger.differ(place, f"only one side of {place.text} has the field {unshared[0]}")
        elif unshared:
            ledger.left_out.add(LeftOut.FIELD)
        # An object that has only private fields keeps its result in them.
        hides_fields = not all(map(is_private, expected.fields)) and not ledger.rules.is_one_release
        for name, field in expected.fields.items():
            if name in got.fields:
                is_hidden = place.is_private or (hides_fields and is_private(name))
                field_place = place.then(f".{name}")._replace(is_in_object=True, is_private=is_hidden)
                yield from self.differences(got.fields[name], field, field_place)

    def _outputs(self, got: StatementOutput, expected: StatementOutput, place: Place) -> Differences:
        """The arguments of `print` have the items and the digits that the text leaves out, and no repr."""
        ledger = self._ledger
        if ledger.varies(place.aspect("order")):  # the calls of the two sides cannot be paired
            yield from self.differences(got.text, expected.text, place)
            return
        in_text = self.differences(got.text, expected.text, place)
        first_in_text = list(itertools.islice(in_text, 1))
        if first_in_text and first_in_text[0].gravity is Gravity.WORKERS_ORDER:
            yield from first_in_text
            return
        in_arguments = self._arguments(got.arguments, expected.arguments, place)
        first_in_arguments = list(itertools.islice(in_arguments, 1))
        if first_in_text and not first_in_arguments and self._is_only_repr(got, expected):
            ledger.left_out.add(LeftOut.REPR)
            return
        yield from itertools.chain(first_in_text, first_in_arguments, in_text, in_arguments)

    def _arguments(self, got_calls: Snapshot, expected_calls: Snapshot, place: Place) -> Differences:
        ledger = self._ledger
        is_long = length_of(expected_calls) > FEW_ITEMS
        calls = zip(items_of(got_calls, ledger.got.shelf), items_of(expected_calls, ledger.expected.shelf))
        for number, (got_call, expected_call) in enumerate(calls):
            call_place = place.aspect("calls" if is_long else f"call {number}")
            if len(got_call) != len(expected_call):
                yield from ledger.differ(call_place, f"{place.text} has another number of values")
            for position, (got, expected) in enumerate(zip(got_call, expected_call)):
                yield from self.differences(got, expected, call_place.aspect(f"argument {position}"))

    def _is_only_repr(self, got: StatementOutput, expected: StatementOutput) -> bool:
        """Whether equal arguments account for the two texts."""
        if not (got.is_only_arguments and expected.is_only_arguments):
            return False
        if length_of(got.arguments) != length_of(expected.arguments):
            return False
        if not self._has_met_object:
            return True
        # An object's repr may show more than its fields. A new repr adds or drops numbers, but it changes none.
        got_numbers = _numbers_in(words.records_of(got.text.content, self._ledger.got))
        expected_numbers = _numbers_in(words.records_of(expected.text.content, self._ledger.expected))
        return got_numbers <= expected_numbers or expected_numbers <= got_numbers


def _numbers_in(records: Iterator[str]) -> Set[str]:
    tokens = (token for record in records for token in words.printed_words(record).words)
    return {f"{float(token):.3g}" for token in itertools.islice(filter(printed.is_number, tokens), _MOST_NUMBERS_READ)}


def _are_reordered(got: Snapshot, expected: Snapshot) -> bool:
    if type(got) is not list or got == expected:
        return False
    got_items = list(map(repr, got))
    expected_items = list(map(repr, expected))
    return got_items != expected_items and sorted(got_items) == sorted(expected_items)


def _is_weight(snapshot: Snapshot) -> bool:
    return isinstance(snapshot, Annotated) and "grad" in snapshot.extras.fields


def _is_float_array(snapshot: Snapshot) -> bool:
    if isinstance(snapshot, Annotated):
        return _is_float_array(snapshot.content)
    if isinstance(snapshot, NumberList):
        return _is_float_array(snapshot.array)
    return isinstance(snapshot, NumberArray) and snapshot.item_format in "fd"
