"""What `prints` and `instead` conclude from a run's output."""

from types import SimpleNamespace

import pytest

from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Frame
from reproof.protocol.measures import Measures, Passage, PrintSite

PRINTS_RESULT = (Frame("/work/bug.py", 3, "<module>", "print(f())"),)
PRINTS_OTHER = (Frame("/work/bug.py", 2, "<module>", "print(g())"),)


def passage(text, place=PRINTS_RESULT, is_from_package=True, literals=()):
    return Passage(text, PrintSite("key", "name", place[0].line, place, is_from_package, literals))


def conclude(passages, wrong, right=None, failed_at=(), shown_when_failing="", is_pinned=False):
    signature = Signature(prints=wrong, instead=right)
    own = Measures(passages=tuple(passages))
    runs = SimpleNamespace(own=own, failed_at=failed_at, shown_when_failing=shown_when_failing, is_pinned=is_pinned)
    return signature.kind.conclude(signature, runs)


def outcome_of(conclusion):
    return next((name for name in ("bug", "other", "doubt", "is_unconfirmed") if getattr(conclusion, name)), "right")


@pytest.mark.parametrize(
    ("output", "wrong", "right", "outcome"),
    [
        ("[ 2.  5.]", "[2.0, 5.0]", None, "bug"),
        ("np.float64(2.5)", "2.5", None, "bug"),
        ("loss=0.33333334", "0.333", None, "bug"),
        ("12.57", "2.5", None, "is_unconfirmed"),
        ("-2.5", "2.5", None, "is_unconfirmed"),
        ("nan", "2.5", None, "is_unconfirmed"),
        ("3.2", "3", "4", "other"),
        ("2.04", "2.0", "2.04", "right"),
        ("not found", "found", "not found", "right"),
        ("expected 2.0, got 2.5", "2.5", "2.0", "bug"),
        ("bug.py:3: UserWarning: old\n  print(f(2.5))\n2.0", "2.5", "2.0", "right"),
        ("", "2.5", None, "doubt"),
    ],
)
def test_printed_text_is_read_as_values(output, wrong, right, outcome):
    assert outcome_of(conclude([passage(output)], wrong, right)) == outcome


def test_the_bug_is_placed_at_the_line_that_prints_the_packages_value():
    own_words = passage("not 2.5\n", PRINTS_OTHER, is_from_package=False)
    conclusion = conclude([own_words, passage("got 2.5\n")], "2.5")
    assert conclusion.place == PRINTS_RESULT
    assert conclusion.shown == "got 2.5"


def test_the_right_text_counts_only_in_the_line_that_failed():
    passages = [passage("2.0\n", PRINTS_OTHER), passage("7.0\n")]
    assert outcome_of(conclude(passages, "2.5", "2.0", failed_at=PRINTS_RESULT)) == "other"
    assert outcome_of(conclude(passages, "2.5", "2.0", failed_at=PRINTS_OTHER)) == "right"


def test_with_no_failing_side_only_the_packages_values_count():
    own_words = passage("expected 2.0\n", PRINTS_OTHER, is_from_package=False)
    assert outcome_of(conclude([own_words, passage("7.0\n")], "2.5", "2.0")) == "other"
    assert outcome_of(conclude([own_words], "2.5", "2.0")) == "doubt"


@pytest.mark.parametrize(("got", "outcome"), [("7.0", "other"), ("2.0", "right")])
def test_a_line_that_prints_the_expected_value_too(got, outcome):
    text = f"expected 2.0 got {got}\n"
    as_literal = conclude([passage(text, literals=("expected", "2.0", "got"))], "2.5", "2.0")
    as_variable = conclude([passage(text)], "2.5", "2.0", PRINTS_RESULT, "expected 2.0 got 2.5")
    assert outcome_of(as_literal) == outcome
    assert outcome_of(as_variable) == outcome


def test_other_text_on_the_pinned_release_is_another_failure():
    assert outcome_of(conclude([passage("7.0\n")], "2.5", is_pinned=True)) == "other"


def test_a_failing_line_that_prints_nothing_is_no_pass():
    assert outcome_of(conclude([passage("2.0\n", PRINTS_OTHER)], "2.5", "2.0", PRINTS_RESULT)) == "doubt"


@pytest.mark.parametrize(
    "text",
    ["[1.0, 2.0]\n", "a\nb\n", "loss 1\n" * 500, "tensor([" + "0.125, " * 200 + "1.0], dtype=float16)\n", "x" * 900],
    ids=["short", "two lines", "a loop", "a long line", "a long word"],
)
def test_what_is_shown_works_as_the_right_text(text):
    shown = conclude([passage(text)], "2.5", failed_at=PRINTS_RESULT).shown
    assert outcome_of(conclude([passage(text)], "2.5", shown, PRINTS_RESULT)) == "right"
