"""A report only says that its code fails. A mistake in that code is not the package's bug."""

import pytest

from reproof.commands.new.reports import symptoms
from reproof.commands.new.reports.reading import read
from reproof.commands.new.trial.releases import for_a_contrast
from tests.unit.commands.test_new import new, written
from tests.unit.commands.test_new_releases import RUN, listed, versions_of

TILER = """
from os import abort

def logged(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

@logged
def cut(width, size=1):
    return [width // size]

def each(callback):
    callback(cut(30))

def broken():
    return None.width

class Grid:
    def __getattr__(self, name):
        raise AttributeError(f"the grid has no {name}")
"""


def crash(user, line, words="It crashes"):
    return new(user, f"{words} with tiler 1.4.0\n```python\nimport tiler\n{line}\n```", *RUN)


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "tiler.cut(30).apend(1)",
        "tiler.cut(30, sise=7)",
        "tiler.Grid().widht",
        "tiler.cut(30)[1]",
        "tiler.each(lambda tiles: tiles + 1)",
        "assert tiler.cut(30).count_of(30)",
    ],
    ids=["a name", "a keyword behind a decorator", "a name behind a hook", "an index", "a callback", "an assert"],
)
def test_with_no_other_release_a_slip_in_the_scripts_own_line_is_not_learned(user, index, line):
    index.add("tiler", "1.4.0", TILER)
    answer = crash(user, line)
    assert answer["verdict"] != "reproduced"
    assert "a mistake in the code" in answer["notes"][0]
    assert written(answer).draft


@pytest.mark.slow
@pytest.mark.parametrize("line", ["width = ...  # my data\ntiler.cut(width)", "tiler.cut(30, 0)", "int('x')"])
def test_what_fails_on_every_release_is_not_learned(user, index, line):
    index.add("tiler", "1.4.0", TILER)
    index.add("tiler", "1.5.0", TILER)
    answer = crash(user, line)
    assert answer["verdict"] == "different"
    assert answer["needs"] == ["signature"]
    assert answer["run"]["offered_signature"]


@pytest.mark.slow
@pytest.mark.parametrize("good", ["1.3.2", "1.5.0"])
def test_it_is_learned_once_another_release_passes(user, index, good):
    index.add("tiler", "1.4.0", "def cut(width): pass")
    index.add("tiler", good, TILER)
    answer = crash(user, "tiler.cut(30)[0]")
    assert answer["verdict"] == "reproduced"
    assert answer["packages"] == {"tiler": "1.4.0"}


@pytest.mark.slow
def test_with_no_other_release_a_failure_inside_the_package_is_learned(user, index):
    index.add("tiler", "1.4.0", TILER)
    assert crash(user, "tiler.broken()")["verdict"] == "reproduced"


@pytest.mark.slow
@pytest.mark.parametrize(("line", "words"), [("tiler.cut()", "I get a TypeError"), ("tiler.abort()", "It crashes")])
def test_a_failure_that_the_report_names_or_that_kills_python_needs_no_release_that_passes(user, index, line, words):
    index.add("tiler", "1.4.0", TILER)
    index.add("tiler", "1.5.0", TILER)
    assert crash(user, line, words)["verdict"] == "reproduced"


@pytest.mark.slow
@pytest.mark.parametrize(("newer", "is_a_hang"), [("pass", True), ("time.sleep(600)", False)])
def test_a_hang_counts_only_if_another_release_finishes(user, index, monkeypatch, newer, is_a_hang):
    monkeypatch.setattr(symptoms, "_HANG_SECONDS", 5)
    index.add("tiler", "1.4.0", "import time\ndef cut(): time.sleep(600)")
    index.add("tiler", "1.5.0", f"import time\ndef cut(): {newer}")
    answer = crash(user, "tiler.cut()", "It hangs")
    assert (answer["verdict"] == "reproduced") == is_a_hang
    assert answer["signature"] == ([{"hang": 5}] if is_a_hang else [])


def test_the_releases_that_are_likeliest_to_pass_are_run():
    releases = listed("1.0.0", "1.2.0", "1.3.0", "1.3.2", "1.4.0", "1.4.1", "1.5.0", "1.5.3", "2.0.0")
    report = read("It fails with tiler 1.4.0, but works with tiler 1.0.0", "tiler")
    assert versions_of(for_a_contrast(report, {"tiler": "1.4.0"}, releases)) == ["1.0.0", "2.0.0", "1.3.2", "1.5.3"]
