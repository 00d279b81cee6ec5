"""Values and text, as two releases are compared by them."""

import pickle
import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reproof.guest.kinds.signature import Signature
from reproof.guest.kinds.slowdown import Pair, decide
from reproof.guest.values.comparison import Comparison
from reproof.guest.values.snapshots import snapshot
from reproof.protocol.measures import Measures, Value


def run(value, version="1.0", **options):
    return Measures((Value("x", 1, snapshot(value, **options)),), versions={"lib": version})


def differences(got, expected, **options):
    return [each.words for each in Comparison().differences(run(got, "2.0.1", **options), run(expected, **options))]


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (0.1 + 0.2, 0.3),
        ([float("nan"), float("inf")], (float("nan"), float("inf"))),
        ({"b": 1, "a": {2, 1}}, {"a": {1, 2}, "b": 1}),
        ("[np.float64(2.5), np.True_, np.nan]", "[2.5, True, nan]"),
        ("array([ 2.,  5.], dtype=float32)", "tensor([2.0, 5.0], grad_fn=<AddBackward0>)"),
        ("Tensor(shape=[2], dtype=float32, place=Place(cpu), stop_gradient=True,\n [2., 5.])", "[2., 5.]"),
        ("loss 0.1235", "loss 0.1234"),
        ("lib v2.0.1+cpu", "lib 1.0"),
        ("<Box at 0x7f0011223344> /ENVIRONMENT/lib/python3.9", "<Box at 0x7f0011225566> /ENVIRONMENT/lib/python3.8"),
        (SimpleNamespace(a=1, added=2), SimpleNamespace(a=1)),
    ],
)
def test_what_is_no_difference(got, expected):
    assert differences(got, expected) == []


@pytest.mark.parametrize(
    ("got", "expected", "words"),
    [
        ([1.0, 2.5], [1.0, 2.0], "x[1] is 2.5, not 2.0"),
        (10**9 + 1, 10**9, "x is 1000000001, not 1000000000"),
        (float("nan"), 1.0, "x is nan, not 1.0"),
        (object(), None, "not None"),
        ("loss 2.6", "loss 2.5", "x has 'loss 2.6', not 'loss 2.5'"),
        ("00:00:00", "01:00:00", "x has '00:00:00', not '01:00:00'"),
        ("-1", "1", "x has '-1', not '1'"),
        ("/data/a 0x1f", "/data/b 0x1f", "/data/a"),
        ("0x1f", "0x2f", "0x1f"),
        ("结果 对", "结果 错", "结果 对"),
        ("[1 2 3]", "[1 2]", "x has '[1 2 3]', not '[1 2]'"),
        ("a" * 300_000 + "b", "a" * 300_001, "text of length 300001"),
        ({str(n): n for n in range(20_000)}, {str(n): n + (n == 777) for n in range(20_000)}, "mapping of 20000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_what_is_a_difference(got, expected, words):
    (found,) = differences(got, expected)
    assert words in found


@settings(max_examples=30)
@given(st.integers(0, 2999), st.integers(1, 2999), st.booleans(), st.sampled_from([1, 64]))
def test_a_summary_notices_one_wrong_number_and_no_rounding(place, distance, nested, room):
    def shaped(numbers):
        return [numbers[start : start + 30] for start in range(0, 3000, 30)] if nested else numbers

    numbers = [1 + (n * 7919 % 1000) / 1000 for n in range(3000)]
    rounded = [each * (1 + 5e-5 * (-1) ** (n * distance)) for n, each in enumerate(numbers)]
    wrong = [each + (n == place) for n, each in enumerate(numbers)]
    assert not differences(shaped(rounded), shaped(numbers), room=room)
    assert differences(shaped(wrong), shaped(numbers), room=room)


def test_a_snapshot_is_bounded():
    assert len(pickle.dumps(snapshot([[[n / 3] * 20] * 50 for n in range(200)], 1000))) < 100_000


def test_what_varies_in_a_line_does_not_hide_the_rest_of_it():
    comparison, expected = Comparison(), run("took 0.5 s: [1 2]")
    comparison.note_noise(run("took 0.7 s: [1 2]"), expected)
    assert not comparison.differences(run("took 9.9 s: [1 2]"), expected)
    assert comparison.left_out == ["left out, as it varies from run to run: x"]
    assert comparison.differences(run("took 9.9 s: [1 2 3]"), expected)


@pytest.mark.parametrize("form", ["%F %T", "%FT%TZ", "run_%F_%H-%M-%S", "%m-%d-%T", "%F-%H-%M-%S.log", "%H-%M-%S"])
def test_a_time_varies_as_a_whole_though_two_runs_share_their_second(form):
    def at(seconds, loss=2.5):
        return run(f"{time.strftime(form, time.gmtime(seconds))} loss {loss}")

    comparison = Comparison()
    comparison.note_noise(at(70), at(10))
    assert not comparison.differences(at(85), at(10))
    assert comparison.differences(at(85, loss=2.6), at(10))


@pytest.mark.parametrize(
    ("output", "wrong", "right", "outcome"),
    [
        ("[ 2.  5.]", "[2.0, 5.0]", None, "bug"),
        ("np.float64(2.5)", "2.5", None, "bug"),
        ("loss=0.33333334", "0.333", None, "bug"),
        ("12.57", "2.5", None, "notes"),
        ("-2.5", "2.5", None, "notes"),
        ("3.2", "3", "4", "other"),
        ("2.04", "2.0", "2.04", None),
        ("not found", "found", "not found", None),
        ("expected 2.0, got 2.5", "2.5", "2.0", "bug"),
        ("bug.py:3: UserWarning: old\n  print(f(2.5))\n2.0", "2.5", "2.0", None),
        ("", "2.5", None, "doubt"),
    ],
)
def test_printed_text_is_read_as_values(output, wrong, right, outcome):
    signature = Signature(prints=wrong, instead=right)
    found = signature.kind.conclude(signature, SimpleNamespace(own=Measures(output=output), is_pinned=False))
    assert next((name for name, value in found._asdict().items() if value), None) == outcome


@pytest.mark.parametrize(
    ("ours", "answer"),
    [
        ([20], None),
        ([20, 20], True),
        ([2, 2], True),
        ([2, 2.5], None),
        ([2, 2.5, 2], True),
        ([1, 1, 1], False),
        ([3, 3, 1], None),
        ([3, 1, 1, 1, 1, 1], False),
        ([1.52] * 15, None),
    ],
)
def test_timing_goes_on_until_the_answer_is_clear(ours, answer):
    assert decide([Pair(seconds, 1) for seconds in ours], 1.5) is answer
