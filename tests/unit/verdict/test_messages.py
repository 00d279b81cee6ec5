"""Verdicts on a script that prints an exception's message, where the bug is in those words or in their absence."""

import pytest

import reproof
from tests.unit.verdict import releases

PRINTS_THE_OUTCOME = """
try:
    outcome = repr(lib.f())
except Exception as error:
    outcome = error
print("[", outcome, "]")
"""
MISLEADING = "raise AttributeError('there is no attribute size')"
HELPFUL = "raise AttributeError('there is no attribute width')"
REFUSAL = "raise NotImplementedError('only square tiles are supported')"


def verdicts(user, bodies, prints, instead):
    """On a release for each body of `f`, with no failing side and then held against the first."""
    branches = [f"    if os.environ['REPROOF_SEED'] == '{seed}': {body}" for seed, body in enumerate(bodies)]
    user.write("lib.py", "\n".join(["import os", "def f():", *branches]))
    signature = reproof.Signature(prints=prints, instead=instead)
    result = releases.run(user, PRINTS_THE_OUTCOME, len(bodies), signature)
    return releases.alone(result), releases.compared(result)


@pytest.mark.parametrize(
    ("bodies", "prints", "instead"),
    [
        ((MISLEADING, HELPFUL, "raise AttributeError('there is no attribute f')"), "is no attribute size", "width"),
        (("return 3", REFUSAL, "raise NotImplementedError('not written yet')"), "[ 3 ]", "only square tiles"),
        (("return 3", "raise TypeError('只支持正方形')", "raise TypeError('参数的个数不对')"), "[ 3 ]", "只支持正方形"),
    ],
    ids=["wrong words", "a missing error", "in Chinese"],
)
def test_only_the_right_message_is_a_fix(user, bodies, prints, instead):
    alone, compared = verdicts(user, bodies, prints, instead)
    assert alone == ["reproduced", "absent", "different"]
    assert compared == ["reproduced", "absent", "different"]


def test_a_value_that_another_error_quotes_is_neither_the_bug_nor_the_fix(user):
    bodies = ("return 3", "raise TypeError('f takes 3 arguments')", "raise TypeError('f takes 2 arguments')")
    alone, compared = verdicts(user, bodies, "3", "2")
    assert alone == ["reproduced", "different", "different"]
    assert compared == ["reproduced", "different", "different"]


def test_a_right_value_that_an_unrelated_error_quotes_is_no_fix(user):
    bodies = ("return 'the mean is 3'", "raise TypeError('the call is short of 4 arguments')")
    alone, compared = verdicts(user, bodies, "the mean is 3", "4")
    assert alone == ["reproduced", "different"]
    assert compared == ["reproduced", "different"]
