"""`reproof new --run`, on a tiny package."""

import os

import pytest

import reproof
from tests.unit.commands.test_new import GRID, new
from tests.user import HERE, finish

TILER = ("--package", "tiler", "--with", "tiler==1.4.0", "--run")


@pytest.fixture
def tiler(index):
    for version, grid, rest in (("1.4.0", GRID, 1), ("1.5.0", "def cut(width, size): pass", (1, 2))):
        files = {"tiler/__init__.py": "from .grid import cut", "tiler/grid.py": grid}
        index.add("tiler", version, files=files | {"tiler/units.py": f"inch = 7\ndef rest(size): return {rest}"})


def verdict_when_fixed(user):
    return user.run("bug", "--with", "tiler==1.5.0")["verdict"]


def test_it_finds_the_block_and_the_names_and_learns_the_exception(user, tiler):
    blocks = "```python\ncut(30, 6)\n```\nand\n```python\nopen('left', 'w').close()\ncut(30, u.inch)\n```\n"
    answer = new(user, f"Cutting crashes\n{blocks}OS: Windows 10\nPython 2.7", *TILER)
    assert (answer.code, answer["verdict"], answer["next"]) == (0, "reproduced", "reproof bisect bug tiler")
    assert answer["signature"] == [{"raises": "ValueError", "match": "width 30 is no multiple of 7"}]
    assert "| cut(30, u.inch)" in answer.err
    repro = reproof.load(answer["path"])
    assert (repro.setup().platform, repro.reported_on) == (None, None)
    assert not (user.folder / "left").exists()
    assert verdict_when_fixed(user) == "absent"


@pytest.mark.parametrize("place", ["import tqdm\ndef cut(): int('x')", "def cut():\n    import tqdm\n    int('x')"])
def test_a_well_known_package_that_is_missing_is_added(user, index, place):
    index.add("tiler", "1.4.0", place), index.add("tqdm", "1.0", "")
    answer = new(user, "It crashes\n```python\nimport tiler\ntiler.cut()\n```", *TILER)
    assert (answer["verdict"], answer["unpinned"]) == ("reproduced", ["tqdm"])
    assert not [note for note in answer["notes"] if "unpinned" in note]


@pytest.mark.parametrize("session", [">>> 3 - 2\n1\n>>> rest(7)\n1  # wrong", ">>> rest(7)\n1\n>>> 3 - 2\n1"])
def test_a_wrong_value_is_not_found_in_another_line_or_inside_the_right_one(user, tiler, session):
    assert new(user, f"```\n{session}\n```", *TILER)["verdict"] == "reproduced"
    assert verdict_when_fixed(user) == "absent"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("The rest is odd\n```python\nprint(rest(7))\n```", "untestable"),
        ("The rest is odd\n```python\ncut(30, 7)\n```", "different"),
        ("Cutting crashes\n```python\ncut(picture, 7)\n```", "different"),
        ("Cutting gives a KeyError\n```python\ncut(30, 7)\n```", "different"),
        ("```\n>>> rest(7)\n5\n```", "different"),
        ("In tiler 1.4.0 a click gives a KeyError\n```python\ncut(30, 6)\n```", "untestable"),
    ],
)
def test_nothing_is_made_up(user, tiler, text, verdict):
    answer = new(user, text, *TILER)
    assert (answer.code, answer["verdict"]) == (125, verdict)
    assert "multiple" not in str(answer["signature"])


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "verdict"), [("\n", None), ("y\n", "reproduced")])
def test_on_a_terminal_it_asks_first(user, typed, verdict):
    report = user.write("issue.md", "It crashes\n```python\nint('x')\n```")
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed.encode())
    answer = finish(user.start("new", "bug", "--from-report", report, "--run", "--json", *HERE, stdin=terminal))
    os.close(keyboard), os.close(terminal)
    assert answer.err.index("int('x')") < answer.err.index("Run it?")
    assert answer["verdict"] == verdict
