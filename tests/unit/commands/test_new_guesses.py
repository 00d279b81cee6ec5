"""What a report's code would do anyway, by a mistake or for want of something, is not the package's bug."""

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


NOT_FOUND = "FileNotFoundError: [Errno 2] No such file or directory: '{}'"
LACKS = {
    "a file": ("open('data/a.txt')", NOT_FOUND.format("data/a.txt"), "a.txt", ["data"]),
    "a variable": ("import os\nos.environ['GRID']", "KeyError: 'GRID'", "GRID", ["data"]),
    "a module": ("import helpers", "ModuleNotFoundError: No module named 'helpers'", "helpers", ["module"]),
    "a name": ("tiler.cut(width)", "NameError: name 'width' is not defined", "width", ["names"]),
    "a GPU": ("tiler.to_cuda()", "AssertionError: Torch not compiled with CUDA enabled", "GPU", []),
    "a GPU to print": ("print(tiler.has_gpu())", "This prints `False` instead of `True`.", "GPU", []),
}
ON_A_CPU = "def has_gpu(): return False\ndef to_cuda(): raise AssertionError('Torch not compiled with CUDA enabled')"


@pytest.mark.slow
@pytest.mark.parametrize(("line", "symptom", "lack", "needs"), LACKS.values(), ids=LACKS)
def test_the_reports_symptom_proves_nothing_where_the_run_lacks_its_cause(user, index, line, symptom, lack, needs):
    index.add("tiler", "1.4.0", TILER + ON_A_CPU)
    index.add("tiler", "1.5.0", TILER + ON_A_CPU)
    answer = new(user, f"Odd\ntiler 1.4.0\n```python\nimport tiler\n{line}\n```\n{symptom}\n", *RUN)
    assert answer.code == 125
    assert answer["signature"] == []
    assert answer["notes"][0].startswith(f"the run has no {lack},")
    assert answer["needs"] == needs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "newer"),
    [("tiler.save('own/a.txt')", "def save(path): pass"), ("tiler.save()", None)],
    ids=["another release passes", "the package chose the name"],
)
def test_a_missing_file_can_be_the_bug(user, index, line, newer):
    saving = "def save(path='own/a.txt'): open(path)"
    index.add("tiler", "1.4.0", saving)
    index.add("tiler", "1.5.0", newer or saving)
    text = f"Odd\ntiler 1.4.0\n```python\nimport tiler\n{line}\n```\n{NOT_FOUND.format('own/a.txt')}\n"
    assert new(user, text, *RUN)["verdict"] == "reproduced"


def test_the_releases_that_are_likeliest_to_pass_are_run():
    releases = listed("1.0.0", "1.2.0", "1.3.0", "1.3.2", "1.4.0", "1.4.1", "1.5.0", "1.5.3", "2.0.0")
    report = read("It fails with tiler 1.4.0, but works with tiler 1.0.0", "tiler")
    assert versions_of(for_a_contrast(report, {"tiler": "1.4.0"}, releases)) == ["1.0.0", "2.0.0", "1.3.2", "1.5.3"]
