"""The walker and the comparison, on the standard library's values and on printed text."""

import collections
import ctypes
import dataclasses
import datetime
import decimal
import enum
import math
import struct
import time
import tracemalloc
from pathlib import PurePosixPath
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reproof.guest.values.comparing.ledger import Gravity, LeftOut, Rules
from reproof.guest.values.comparing.runs import RunComparison
from reproof.guest.values.shelf import FileShelf, Shelf
from reproof.guest.values.walking.walker import Walker
from reproof.protocol import codec
from reproof.protocol.measures import Measures, Value, ValueOrigin
from reproof.protocol.snapshots import LineOrder, PrintedText

Colour = enum.Enum("Colour", "RED GREEN")
Result = dataclasses.make_dataclass("Result", ["loss"])
Slotted = dataclasses.make_dataclass("Slotted", ["loss"], slots=True)
MANY = [math.sin(number) for number in range(70_000)]
TOKYO = datetime.timezone(datetime.timedelta(hours=9))


class Sized:
    def __init__(self, size):
        self.name = "a"
        self._size = size

    @property
    def size(self):
        raise AssertionError("no property is to be called")


def printed(text, order=LineOrder.AS_WRITTEN):
    return PrintedText(text, order)


def run_with(value, version, shelf=None):
    snapshot = value if isinstance(value, PrintedText) else Walker(shelf or Shelf()).snapshot(value)
    kept = Value("x", ValueOrigin.VARIABLE, snapshot, shelf=getattr(shelf, "path", ""))
    measures = Measures((kept,), versions={"lib": version}, folders=(f"/envs/{version}",))
    return codec.read(codec.write(measures), Measures)


def compared(got, expected, again=None, rules=Rules()):
    """`again` is what a second run of the reference gave."""
    comparison = RunComparison(run_with(expected, "1.0.0"), rules)
    own = run_with(got, "2.0.1")
    if again is not None:
        comparison.learn_noise(run_with(again, "1.0.0"), set(comparison.compare(own)))
    (result,) = comparison.compare(own).values()
    return result


def float32(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def short_id(value):
    return ascii(value).partition(" at 0x")[0][:24]


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (0.1 + 0.2, 0.3),
        (0.1 + 0.2 - 0.3, 0.0),
        (float32(0.300003), float32(0.3)),
        ([math.nan, math.inf], (math.nan, math.inf)),
        ({"b": 1, "a": {2, 1}}, {"a": {1, 2}, "b": 1}),
        ([number * (1 + 1e-9) for number in MANY], MANY),
        ("lib v2.0.1+cpu.", "lib 1.0.0."),
        ((2, 0, 1), (1, 0, 0)),
        ("<Box object at 0x7f0011223344>", "<Box object at 0x7f0011225566>"),
        (PurePosixPath("/envs/2.0.1/python3.9/lib.py"), "/envs/1.0.0/python3.8/lib.py"),
        (SimpleNamespace(a=1, added=2, _cache={}), SimpleNamespace(a=1)),
        (SimpleNamespace(a=1, _cache=[]), SimpleNamespace(a=1, _cache=None)),
        (printed("[np.float64(2.5), np.True_, np.nan]"), printed("[2.5, True, nan]")),
        (printed("array([ 2.,  5.], dtype=float32)"), printed("tensor([2.0, 5.0], grad_fn=<AddBackward0>)")),
        (printed("Tensor(shape=[1], dtype=float32, place=Place(cpu), stop_gradient=True,\n [2.])"), printed("[2.]")),
        (printed("[0.30000001 1.\n 2.]"), printed("[0.3 1. 2.]")),
        (printed("loss 0.1235"), printed("loss 0.1234")),
        (printed("    a\n0.30000001"), printed("  a\n0.3")),
        (printed("b 2\na 1\n", LineOrder.ANY), printed("a 1\nb 2\n", LineOrder.ANY)),
    ],
    ids=short_id,
)
def test_what_is_no_change(got, expected):
    assert compared(got, expected).change is None


@pytest.mark.parametrize(
    ("got", "expected", "words"),
    [
        ([1.0, 2.5], [1.0, 2.0], "x[1] is 2.5, not 2.0"),
        (1.00001, 1.0, "x is 1.00001, not 1.0"),
        (100_001.0, 100_000.0, "x is 100001.0, not 100000.0"),
        (1_700_000_061.0, 1_700_000_001.0, "x is 1700000061.0"),
        (10**9 + 1, 10**9, "x is 1000000001, not 1000000000"),
        ([10**1000 + 1], [10**1000], "x[0] has"),
        (math.nan, 1.0, "x is nan, not 1.0"),
        (2.0, 2, "x is 2.0, not 2"),
        (True, 1, "x is True, not 1"),
        (object(), None, "x is an object, not None"),
        ([object(), 2], [object(), 3], "x[1] is 2, not 3"),
        ([2, 1], [1, 2], "another order"),
        ("Hello , world", "Hello, world", "x has 'Hello , world', not 'Hello, world'"),
        ("0.30000001", "0.3", "x has '0.30000001', not '0.3'"),
        ("a\n", "a", r"x has 'a\n', not 'a'"),
        ("0xdeadbeef00", "0xdeadbeef01", "0xdeadbeef00"),
        ("a" * 300_000 + "b", "a" * 300_001, "x has"),
        (b"\0" * 999 + b"\1", b"\0" * 1000, "at [999]"),
        ({1: 2}, {"1": 2}, "x has the key 1, not '1'"),
        ({"a": 1}, {"a": 1, "b": 2}, "lacks 'b'"),
        ({str(n): n + (n == 777) for n in range(2000)}, {str(n): n for n in range(2000)}, "x['777'] is 778, not 777"),
        (collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1), "the key 'a', not 'b'"),
        ({1, 2}, [1, 2], "x is a set, not [1, 2]"),
        ([*MANY, 1.001], [*MANY, 1.0], "at [70000]"),
        (Result(7.5), Result(2.0), "x.loss is 7.5, not 2.0"),
        (Slotted(7.5), Slotted(2.0), "x.loss is 7.5, not 2.0"),
        (Sized(3), Sized(4), "x.size is 3, not 4"),
        (SimpleNamespace(_only=1), SimpleNamespace(_only=2), "x._only is 1, not 2"),
        (Colour.RED, Colour.GREEN, "x.name has 'RED', not 'GREEN'"),
        (decimal.Decimal("1.1"), decimal.Decimal("1.0"), "1.1"),
        (datetime.datetime(2020, 1, 1, tzinfo=TOKYO), datetime.datetime(2020, 1, 1), "+09:00"),
        (ValueError("a"), ValueError("b"), "x.args[0] has 'a', not 'b'"),
        (ctypes.c_double(7.5), ctypes.c_double(2.0), "x is 7.5, not 2.0"),
        ((ctypes.c_int * 2)(1, 3), (ctypes.c_int * 2)(1, 2), "x[1] is 3, not 2"),
        (int, float, "x has 'int', not 'float'"),
        (printed("loss 2.6"), printed("loss 2.5"), "x has 'loss 2.6', not 'loss 2.5'"),
        (printed("a,b"), printed("a,,b"), "x has 'a,b', not 'a,,b'"),
        (printed("a  b"), printed("a b"), "x has 'a  b', not 'a b'"),
        (printed("['a', 'b']"), printed("['a b']"), "x has"),
        (printed("00:00:00"), printed("01:00:00"), "x has '00:00:00', not '01:00:00'"),
        (printed("/data/a"), printed("/data/b"), "/data/a"),
        (printed("结果 对"), printed("结果 错"), "结果 对"),
        (printed("[1 2 3]"), printed("[1 2]"), "x has '[1 2 3]', not '[1 2]'"),
        (printed("1 4\n2 3\n", LineOrder.ANY), printed("1 3\n2 4\n", LineOrder.ANY), "x has '1 4', not '1 3'"),
    ],
    ids=short_id,
)
def test_what_is_a_change(got, expected, words):
    change = compared(got, expected).change
    assert words in change.words
    assert change.gravity <= Gravity.TYPE


@pytest.mark.parametrize(
    ("got", "expected", "gravity"),
    [
        (SimpleNamespace(loss=7.5), SimpleNamespace(loss=2.0), Gravity.RESULT),
        (SimpleNamespace(solver="lbfgs"), SimpleNamespace(solver="warn"), Gravity.SETTING),
        (SimpleNamespace(a=1, _total=7.5), SimpleNamespace(a=1, _total=2.0), Gravity.PRIVATE),
        (ElementTree.Element("a", v="1"), ElementTree.Element("a", v="2"), Gravity.PRIVATE),
        (1e-20, 1e-30, Gravity.TINY),
    ],
    ids=short_id,
)
def test_how_much_a_change_says(got, expected, gravity):
    assert compared(got, expected).change.gravity is gravity


def test_a_given_tolerance_replaces_the_default():
    assert compared(2.5, 2.0, rules=Rules(rtol=0.3)).change is None
    assert compared(2.5, 2.0, rules=Rules(atol=0.6)).change is None
    assert compared(0.1 + 0.2, 0.3, rules=Rules(rtol=0)).change is not None
    assert compared([0.1 + 0.2 - 0.3, *MANY], [0.0, *MANY], rules=Rules(rtol=0)).change is not None


@settings(max_examples=20)
@given(st.integers(0, 999), st.sampled_from([None, -1e9, -1e4]), st.sampled_from([1, 10, 1000]), st.booleans())
def test_any_one_item_counts_and_no_rounding_does(position, mask, row_length, is_last_bit):
    def shaped(numbers):
        masked = [mask if mask and index % 3 and index != position else number for index, number in enumerate(numbers)]
        return [masked[start : start + row_length] for start in range(0, 1000, row_length)]

    numbers = [2 + number for number in MANY[:1000]]
    rounded = [math.nextafter(number, 0) if is_last_bit else number * (1 + 5e-8) for number in numbers]
    wrong = [number * 1.00001 if index == position else number for index, number in enumerate(numbers)]
    assert compared(shaped(rounded), shaped(numbers)).change is None
    assert compared(shaped(wrong), shaped(numbers)).change is not None


def test_a_cycle_and_a_shared_part_are_read_once():
    def tangle(leaf):
        node = [leaf]
        for _ in range(50):
            node = [node, node]
        node.append(node)
        return node

    walker = Walker()
    walker.snapshot(tangle(1))
    assert walker.parts_read < 10_000


def test_a_value_that_is_too_deep_is_not_called_whole():
    nested = []
    for _ in range(200):
        nested = [nested]
    walker = Walker()
    walker.snapshot(nested)
    assert not walker.is_whole


def test_large_values_are_compared_from_their_files_in_little_memory(tmp_path):
    def run(name, last):
        rows = [{"text": f"{number} " * 1000} for number in range(1500)]
        return run_with([rows, [*MANY * 20, last]], "1.0", FileShelf(str(tmp_path / name)))

    got = run("got", 7.5)
    expected = run("expected", 2.0)
    tracemalloc.start()
    (result,) = RunComparison(expected).compare(got).values()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "7.5, not 2.0, at [1400000]" in result.change.words
    assert peak < (tmp_path / "got").stat().st_size / 2


def test_a_full_shelf_keeps_a_digest_and_cannot_tell_a_mismatch(tmp_path, monkeypatch):
    monkeypatch.setattr("reproof.guest.values.shelf._MOST_BYTES", 0)
    comparison = RunComparison(run_with(MANY, "1.0", FileShelf(str(tmp_path / "expected"))))
    (same,) = comparison.compare(run_with(MANY, "1.0", FileShelf(str(tmp_path / "same")))).values()
    (other,) = comparison.compare(run_with(MANY[::-1], "1.0", FileShelf(str(tmp_path / "other")))).values()
    assert same.change is None
    assert other.change.gravity is Gravity.NOT_KEPT


@pytest.mark.parametrize("as_value", [str, printed])
def test_what_varies_in_a_line_does_not_hide_the_rest_of_it(as_value):
    expected = as_value("took 0.5 s: [1 2]")
    again = as_value("took 0.7 s: [1 2]")
    result = compared(as_value("took 9.9 s: [1 2]"), expected, again)
    assert result.change is None
    assert result.ledger.left_out == {LeftOut.VARYING}
    assert compared(as_value("took 9.9 s: [1 2 3]"), expected, again).change is not None


def test_what_varies_in_one_row_of_a_long_list_varies_in_all():
    def log(slow_row, loss=2.0):
        return [{"seconds": float(row == slow_row), "loss": loss} for row in range(30)]

    assert compared(log(3), log(1), again=log(2)).change is None
    assert compared(log(3, loss=7.5), log(1), again=log(2)).change is not None


def test_what_varies_in_a_long_flat_list_does_not_hide_its_neighbours():
    assert compared([3.0, 7.5] * 20, [1.0, 2.0] * 20, again=[2.0, 2.0] * 20).change is not None


def test_lines_whose_order_varies_are_still_compared():
    expected = printed("a 1\nb 2\nc 3\n")
    again = printed("b 2\na 1\nc 3\n")
    assert compared(printed("c 3\nb 2\na 1\n"), expected, again).change is None
    assert compared(printed("c 4\nb 2\na 1\n"), expected, again).change is not None


@pytest.mark.parametrize("form", ["%F %T", "%FT%TZ", "run_%F_%H-%M-%S", "%m-%d-%T", "%F-%H-%M-%S.log", "%H-%M-%S"])
def test_a_time_varies_as_a_whole_though_two_runs_share_their_second(form):
    def at(seconds, loss=2.5):
        return printed(f"{time.strftime(form, time.gmtime(seconds))} loss {loss}")

    assert compared(at(85), at(10), again=at(70)).change is None
    assert compared(at(85, loss=2.6), at(10), again=at(70)).change is not None
