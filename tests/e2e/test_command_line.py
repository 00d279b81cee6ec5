"""The command, in a process of its own, answers as `main` does in the tests' process."""

import re

import pytest

from tests.user import HERE, finish


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["run", "bug.py", "--raises", "ValueError", *HERE], 0),
        (["run", "bug.py", "--raises", "ValueError", "--expect", "absent", *HERE], 1),
        (["run", "bug.py", "--raises", "KeyError"], 125),
        (["run", "missing.py", "--git-bisect"], 128),
        (["run", "--wiht"], 2),
        (["run", "--help"], 0),
        (["--version"], 0),
    ],
)
def test_the_same_answer(user, words, code):
    def lines(answer):
        said = answer.out.splitlines() + answer.err.splitlines()
        return [re.sub(r" in [\d.]+ s|\S+\.log", "", line) for line in said if not line.startswith("[")]

    user.write("bug.py", r"raise ValueError('形状\ud800')")
    user.variables["COLUMNS"] = "100"
    outside = finish(user.start(*words))
    inside = user(*words)
    assert outside.code == code
    assert inside.code == code
    assert lines(outside) == lines(inside) != []
