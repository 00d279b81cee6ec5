"""Compares two texts word by word, so that a time or an address in one does not hide the rest of it."""

import collections
import difflib
import itertools
from typing import Dict, Iterable, Iterator, List, Optional, Tuple, Union

from reproof.guest.values import printed
from reproof.guest.values.comparing import rounding, settings, tolerance, words
from reproof.guest.values.comparing.ledger import Difference, Gravity, Ledger, LeftOut, Place
from reproof.guest.values.shelf import is_same_content
from reproof.protocol.snapshots import Content, LineOrder

Text = Union[str, Content]
Row = List[str]

_FEW_RECORDS = 16  # in a longer text, what varies in one line varies in all lines of the same form
_MOST_ALIGNED = 1000  # records that are lined up with difflib, which is slow
_MOST_SORTED = 4_000_000  # characters
_SHOWN = 100  # characters of a line


class TextComparison:
    """In an exact text every character counts. In a printed one, numbers may be rounded and reprs may change."""

    def __init__(self, place: Place, ledger: Ledger, is_exact: bool) -> None:
        self._place = place
        self._ledger = ledger
        self._is_exact = is_exact
        self._split = words.exact_words if is_exact else words.printed_words
        self._is_long = False
        self._has_rounding = False
        self._other_spacing: Optional[str] = None  # the first such line, in words

    def differences(self, got: Text, expected: Text, order: LineOrder = LineOrder.AS_WRITTEN) -> Iterator[Difference]:
        got_records = words.records_of(got, self._ledger.got)
        expected_records = words.records_of(expected, self._ledger.expected)
        if is_same_content(got, expected):  # type: ignore[arg-type]
            self._note_equal(expected_records)
            return
        got_start, has_all_got = _start_of(got_records)
        expected_start, has_all_expected = _start_of(expected_records)
        self._is_long = len(expected_start) > _FEW_RECORDS
        order_place = self._place.aspect("order")
        if not (has_all_got and has_all_expected):
            got_records = itertools.chain(got_start, got_records)
            expected_records = itertools.chain(expected_start, expected_records)
            yield from self._in_order(itertools.zip_longest(got_records, expected_records, fillvalue=""))
        elif order is LineOrder.ANY or self._ledger.varies(order_place):
            yield from self._in_any_order(got_start, expected_start)
        elif got_start != expected_start and sorted(got_start) == sorted(expected_start):
            got_line, expected_line = next(pair for pair in zip(got_start, expected_start) if pair[0] != pair[1])
            reordered = self._in_words(got_line, expected_line) + ", in another order of the same lines"
            yield from self._ledger.differ(order_place, reordered, Gravity.WORKERS_ORDER)
        else:
            yield from self._in_order(self._aligned(got_start, expected_start))

    def _note_equal(self, records: Iterable[str]) -> None:
        if self._is_exact:
            self._ledger.has_compared = True
        for record in itertools.islice(records, _MOST_ALIGNED):
            if self._ledger.has_compared:
                return
            if "[" in record and "..." in record:  # the items that a long array's repr skips may differ
                continue
            for word in self._split(record).words:
                self._note_compared(word)

    def _note_compared(self, word: str) -> None:
        is_value = word.isalnum() or printed.is_number(word) or word == "["
        if is_value and word not in self._ledger.literal_words:
            self._ledger.has_compared = True

    def _aligned(self, got: List[str], expected: List[str]) -> Iterator[Tuple[str, str]]:
        """A record that one side lacks is paired with an empty one."""
        if len(got) == len(expected) or max(len(got), len(expected)) > _MOST_ALIGNED:
            yield from itertools.zip_longest(got, expected, fillvalue="")
            return
        got_forms = [words.template_of(self._split(record).words) for record in got]
        expected_forms = [words.template_of(self._split(record).words) for record in expected]
        matcher = difflib.SequenceMatcher(None, got_forms, expected_forms)
        for _, start, stop, expected_start, expected_stop in matcher.get_opcodes():
            yield from itertools.zip_longest(got[start:stop], expected[expected_start:expected_stop], fillvalue="")

    def _in_order(self, pairs: Iterable[Tuple[str, str]]) -> Iterator[Difference]:
        number = 0
        for got, expected in pairs:
            if got != expected or not self._ledger.has_compared:
                yield from self._records(got, expected, number)
            if expected:
                number += 1
        # A number with other digits changes the padding of a whole table.
        if self._other_spacing and not self._has_rounding:
            yield from self._ledger.differ(self._place.aspect("spacing"), self._other_spacing)

    def _records(self, got: str, expected: str, number: int) -> Iterator[Difference]:
        got_words, got_gaps = self._split(got)
        expected_words, expected_gaps = self._split(expected)
        if not (got and expected):
            place = self._place.aspect(f"lines like {words.template_of(got_words or expected_words)}")
            # A function that is traced prints only once, and a way may lead into a branch that prints.
            gravity = Gravity.OF_THE_WAY if self._ledger.rules.way and not self._is_exact else Gravity.RESULT
            yield from self._ledger.differ(place, self._in_words(got, expected), gravity)
            return
        place = self._place.aspect(words.template_of(expected_words) if self._is_long else f"line {number}")
        if self._ledger.varies(place):
            return
        if len(got_words) != len(expected_words):
            if not self._differ_where_it_varies(got_words, expected_words, place):
                yield from self._ledger.differ(place, self._in_words(got, expected))
            return
        for position, (got_word, expected_word) in enumerate(zip(got_words, expected_words)):
            word_place = place.aspect(f"word {position}")
            if not self._ledger.varies(word_place) and self._differ(got_word, expected_word):
                in_words = self._in_words(got, expected, (got_word, expected_word))
                yield from self._ledger.differ(word_place, in_words, self._gravity_of(got_word, expected_word))
        if got_words == expected_words and got != expected:
            if got_gaps == expected_gaps:
                self._ledger.left_out.add(LeftOut.REPR)
            elif self._other_spacing is None:
                self._other_spacing = self._in_words(got, expected)

    def _gravity_of(self, got: str, expected: str) -> Gravity:
        rules = self._ledger.rules
        if rules.way is None or self._is_exact:
            return Gravity.RESULT
        if settings.may_be_setting(expected, rules.way) or expected in self._ledger.literal_words:
            return Gravity.OF_THE_WAY
        if printed.is_number(got) and printed.is_number(expected):
            return rounding.gravity_of_number(float(got), float(expected), rules)
        return Gravity.RESULT

    def _differ_where_it_varies(self, got: Row, expected: Row, place: Place) -> bool:
        """A word that varies may be split in two now and then, as a random name may."""
        varying = [self._ledger.varies(place.aspect(f"word {position}")) for position in range(len(expected))]
        if not any(varying):
            return False
        before = varying.index(True)
        after = varying[::-1].index(True)
        is_one_stretch = all(varying[before : len(varying) - after])
        ends_agree = got[len(got) - after :] == expected[len(expected) - after :]
        return is_one_stretch and got[:before] == expected[:before] and ends_agree

    def _in_any_order(self, got: List[str], expected: List[str]) -> Iterator[Difference]:
        """The lines of each form are compared column by column, and then as whole rows."""
        got_rows = self._rows_by_template(got)
        expected_rows = self._rows_by_template(expected)
        for template in sorted({*got_rows, *expected_rows}):
            place = self._place.aspect(f"lines like {template[0]}")
            ours = got_rows[template]
            theirs = expected_rows[template]
            if len(ours) == len(theirs):
                yield from self._rows(ours, theirs, place)
            else:
                counts = f"{len(ours)} lines like {' '.join((ours or theirs)[0])[:_SHOWN]!r}, not {len(theirs)}"
                yield from self._ledger.differ(place, f"{self._place.text} has {counts}")

    def _rows_by_template(self, records: List[str]) -> Dict[Tuple[str, int], List[Row]]:
        rows = collections.defaultdict(list)
        for record in records:
            row = self._split(record).words
            rows[words.template_of(row), len(row)].append(row)
        return rows

    def _rows(self, got: List[Row], expected: List[Row], place: Place) -> Iterator[Difference]:
        steady_columns = []
        for column in range(len(expected[0])):
            column_place = place.aspect(f"word {column}")
            if not self._ledger.varies(column_place):
                steady_columns.append(column)
                yield from self._sorted_rows(got, expected, [column], column_place)
        yield from self._sorted_rows(got, expected, steady_columns, place.aspect("rows"))

    def _sorted_rows(
        self, got: List[Row], expected: List[Row], columns: List[int], place: Place
    ) -> Iterator[Difference]:
        def sort_key(row: Row) -> List[Tuple[float, str]]:
            return [_sort_key(row[column]) for column in columns]

        for got_row, expected_row in zip(sorted(got, key=sort_key), sorted(expected, key=sort_key)):
            if any(self._differ(got_row[column], expected_row[column]) for column in columns):
                yield from self._ledger.differ(place, self._in_words(" ".join(got_row), " ".join(expected_row)))
                return

    def _differ(self, got: str, expected: str) -> bool:
        if got == expected:
            self._note_compared(got)
            return False
        if self._ledger.are_versions(got.rstrip(".:"), expected.rstrip(".:")):
            self._ledger.left_out.add(LeftOut.VERSION)
            return False
        if words.is_address(got) and words.is_address(expected):
            self._ledger.left_out.add(LeftOut.PATH)
            return False
        way = self._ledger.rules.way
        if way and settings.names_the_way(got, expected, way):
            self._ledger.left_out.add(LeftOut.OF_THE_WAY)
            return False
        if self._is_exact or not self._are_close(got, expected):
            return True
        self._ledger.has_compared = True
        self._ledger.left_out.add(LeftOut.ROUNDING)
        self._has_rounding = True
        return False

    def _are_close(self, got: str, expected: str) -> bool:
        if not (printed.is_number(got) and printed.is_number(expected)):
            return False
        if got.lstrip("-+").isdigit() and expected.lstrip("-+").isdigit():
            return False
        got_number = float(got)
        expected_number = float(expected)
        rules = self._ledger.rules
        precision = tolerance.precision_of(rules, _dtype_of_printed(got, expected))
        atol = precision.floor if rules.atol is None else rules.atol
        # The least change can tip the last digit that is printed.
        last_digit = max(printed.last_digit(got), printed.last_digit(expected))
        if rules.rtol is None and last_digit <= 1e-3 * abs(expected_number):
            atol = max(atol, 1.001 * last_digit)
        return tolerance.are_close(got_number, expected_number, precision.rtol, atol)

    def _in_words(self, got: str, expected: str, wrong_words: Optional[Tuple[str, str]] = None) -> str:
        if got.rstrip("\n") != expected.rstrip("\n"):
            got = got.rstrip("\n")
            expected = expected.rstrip("\n")
        if wrong_words and max(len(got), len(expected)) > _SHOWN:
            got, expected = wrong_words
        return f"{self._place.text} has {got[:_SHOWN]!r}, not {expected[:_SHOWN]!r}"


def _start_of(records: Iterator[str]) -> Tuple[List[str], bool]:
    """As many records as may be sorted in memory, and whether that is all of them."""
    start = []
    size = 0
    for record in records:
        start.append(record)
        size += len(record) + 50
        if size > _MOST_SORTED:
            return start, False
    return start, True


def _dtype_of_printed(got: str, expected: str) -> str:
    """A float32 is printed with 9 digits at most, unless it was made a Python float first."""
    digits = max(len(word.lower().partition("e")[0].replace(".", "").lstrip("-+0")) for word in (got, expected))
    are_counts = float(got).is_integer() and float(expected).is_integer()
    if digits > 9 or are_counts:
        return tolerance.dtype_of_floats(float(got), float(expected))
    return "printed"


def _sort_key(word: str) -> Tuple[float, str]:
    if printed.is_number(word) and word.lower().lstrip("-+") != "nan":
        return float(word), ""
    return 0.0, word
