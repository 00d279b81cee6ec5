"""`reproof new --run`, with real runs on a tiny package. test_new_learning.py has the rules, and runs nothing."""

import os

import pytest

from tests.unit.commands.test_new import GRID, new, written
from tests.user import HERE, finish

TILER = ("--package", "tiler", "--with", "tiler==1.4.0", "--run")


@pytest.fixture
def tiler(index):
    for version, grid, rest in (("1.4.0", GRID, 1), ("1.5.0", "def cut(width, size): pass", (1, 2))):
        files = {"tiler/__init__.py": "from .grid import cut", "tiler/grid.py": grid}
        index.add("tiler", version, files=files | {"tiler/units.py": f"inch = 7\ndef rest(size): return {rest}"})


def verdict_when_fixed(user):
    return user.run("bug", "--with", "tiler==1.5.0")["verdict"]


@pytest.mark.slow
def test_it_finds_the_block_and_the_names_and_learns_the_exception(user, tiler):
    blocks = "```python\ncut(30, 6)\n```\nand\n```python\nopen('left', 'w').close()\ncut(30, u.inch)\n```\n"
    answer = new(user, f"Cutting crashes\n{blocks}OS: Windows 10\nPython 2.7", *TILER)
    assert answer.code == 0
    assert answer["signature"] == [{"raises": "ValueError", "match": "width 30 is no multiple of 7"}]
    assert answer["next"] == "reproof bisect bug tiler"
    assert "| cut(30, u.inch)" in answer.err
    assert not any("no signature" in note for note in answer["notes"])
    repro = written(answer)
    assert repro.isolated
    assert not repro.draft
    assert repro.reported_on is None
    assert not (user.folder / "left").exists()
    assert verdict_when_fixed(user) == "absent"


@pytest.mark.slow
@pytest.mark.parametrize("code", ["import tqdm\ndef cut(): int('x')", "def cut():\n    import tqdm\n    int('x')"])
def test_a_well_known_package_that_is_missing_is_added(user, index, code):
    index.add("tiler", "1.4.0", code)
    index.add("tqdm", "1.0", "")
    answer = new(user, "It crashes\n```python\nimport tiler\ntiler.cut()\n```", *TILER)
    assert answer["verdict"] == "reproduced"
    assert answer["unpinned"] == ["tqdm"]
    assert not any("unpinned" in note for note in answer["notes"])


@pytest.mark.slow
def test_a_wrong_value_is_not_found_in_another_line_or_inside_the_right_one(user, tiler):
    assert new(user, "```\n>>> abs(-1)\n1\n>>> rest(7)\n1  # wrong\n```", *TILER)["verdict"] == "reproduced"
    assert verdict_when_fixed(user) == "absent"


@pytest.mark.slow
def test_an_output_that_needs_no_package_is_not_the_packages_bug(user, tiler):
    answer = new(user, "tiler rounds like this\n```\n>>> round(2.5)\n2\n```", *TILER)
    assert answer["verdict"] == "untestable"
    assert "without tiler" in answer["notes"][0]


def test_an_exception_that_the_code_catches_is_the_bug(user, tiler):
    code = "import tiler\ntry:\n    tiler.cut(30, 7)\nexcept Exception:\n    pass"
    answer = new(user, f"ValueError: width 30 is no multiple of 7\n```python\n{code}\n```", *TILER)
    assert answer["verdict"] == "reproduced"


@pytest.mark.slow
def test_code_that_passes_on_the_blamed_release_stays_a_draft_and_proves_nothing(user, tiler):
    answer = new(user, "A click gives a KeyError\n```python\nimport tiler\ntiler.cut(30, 6)\n```", *TILER)
    assert answer.code == 125
    assert answer["verdict"] == "untestable"
    assert "tiler==1.4.0, which the header blames" in answer["reason"]
    assert written(answer).draft
    assert written(answer).source.endswith("tiler.cut(30, 6)\n")
    assert verdict_when_fixed(user) == "untestable"


def test_neither_the_code_nor_the_search_for_names_can_read_the_users_files(user, index):
    private = user.write("private.txt", "made-up-7391")
    index.add("tiler", "1.4.0", f"raise ValueError(open({str(private)!r}).read())")
    answer = new(user, "It crashes\n```python\nimport tiler\ncut(30)\n```", *TILER)
    assert answer["verdict"] == "untestable"
    assert "--no-isolated" in answer["reason"]
    logs = [log.read_text() for log in (user.folder.parent / "cache").rglob("*.log")]
    assert len(logs) > 1
    assert "made-up-7391" not in "".join([answer.out, answer.err, written(answer).source, *logs])


def test_no_isolated_lets_the_code_read_the_users_files(user):
    user.write("size.txt", "seven")
    report = "It crashes\n```python\nint(open('size.txt').read())\n```"
    assert new(user, report, "--run", "--no-isolated", *HERE)["verdict"] == "reproduced"


def test_a_secret_that_only_the_prose_names_is_neither_learned_nor_printed(user):
    report = user.write("issue.md", "It crashes with password=opensesame\n```python\nint('opensesame')\n```")
    answer = user("new", "bug", "--from-report", report, "--run", *HERE)
    assert "bug: reproduced" in answer.out
    assert "opensesame" not in answer.out
    assert (user.folder / "repros/bug.py").read_text().count("opensesame") == 1  # in the code


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "verdict"), [("\n", None), ("y\n", "reproduced")])
def test_on_a_terminal_it_asks_first(user, typed, verdict):
    report = user.write("issue.md", "It crashes\n```python\nint('x')\n```")
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed.encode())
    answer = finish(user.start("new", "bug", "--from-report", report, "--run", "--json", *HERE, stdin=terminal))
    os.close(keyboard)
    os.close(terminal)
    assert answer.err.index("int('x')") < answer.err.index("Run it?")
    assert answer["verdict"] == verdict


@pytest.mark.slow
def test_a_well_known_package_that_an_error_asks_for_is_added(user, index):
    asking = "if not importlib.util.find_spec('yaml'): raise RuntimeError('PyYAML is required to cut')"
    index.add("tiler", "1.4.0", f"import importlib.util\ndef cut():\n    {asking}\n    int('x')")
    index.add("pyyaml", "1.0", files={"yaml.py": ""})
    answer = new(user, "It crashes\n```python\nimport tiler\ntiler.cut()\n```", *TILER)
    assert answer["unpinned"] == ["pyyaml"]
    assert "invalid literal" in answer["signature"][0]["match"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ValueError", "GridError"])
def test_a_misleading_message_is_absent_once_it_is_reworded(user, index, name):
    for version, message in (("1.4.0", "expected time here"), ("1.5.0", "expected time here, so add it")):
        index.add("tiler", version, f"class GridError(ValueError): pass\ndef cut(): raise {name}({message!r})")
    report = "Misleading error from cut\n```python\nimport tiler\ntiler.cut()\n```"
    assert new(user, report, *TILER)["signature"] == [{"prints": "[ expected time here ]"}]
    assert verdict_when_fixed(user) == "absent"


@pytest.mark.slow
def test_a_misleading_attribute_error_is_absent_only_with_the_wished_words(user, index):
    for version, name in (("1.3.0", "cut"), ("1.4.0", "size"), ("1.5.0", "width")):
        index.add("tiler", version, f"def cut(): raise AttributeError('the grid has no attribute {name}')")
    report = "Misleading error from cut\nIt should say `width`.\n```python\nimport tiler\ntiler.cut()\n```"
    signature = {"prints": "[ the grid has no attribute size ]", "instead": "width"}
    assert new(user, report, *TILER)["signature"] == [signature]
    assert verdict_when_fixed(user) == "absent"
    assert user.run("bug", "--with", "tiler==1.3.0")["verdict"] == "different"


PYPLOT = """
class Canvas:
    def draw(self): {drawing}
class Figure:
    canvas = Canvas()
def get_fignums(): return [1]
def figure(number=1): return Figure()
def show(): pass
"""


@pytest.mark.slow
def test_a_plot_that_fails_only_when_it_is_drawn(user, index):
    for version, drawing in (("3.0", "raise ValueError('the ticks overlap')"), ("3.1", "pass")):
        files = {"matplotlib/__init__.py": "", "matplotlib/pyplot.py": PYPLOT.format(drawing=drawing)}
        index.add("matplotlib", version, files=files)
    report = "ValueError: the ticks overlap\n```python\nplt.figure()\nplt.show()\n```"
    answer = new(user, report, "--with", "matplotlib==3.0", "--run")
    assert answer["verdict"] == "reproduced"
    assert user.run("bug", "--with", "matplotlib==3.1")["verdict"] == "absent"


@pytest.mark.slow
def test_a_value_in_the_place_of_an_error_is_absent_once_that_is_raised(user, index):
    index.add("tiler", "1.4.0", "def cut(size): return 3")
    index.add("tiler", "1.5.0", "def cut(size): raise ValueError('no tiles')")
    report = "Bad sizes pass\n```\n>>> tiler.cut(0)\n3\n```\nIt should raise a ValueError."
    assert new(user, report, *TILER)["verdict"] == "reproduced"
    assert verdict_when_fixed(user) == "absent"


@pytest.mark.slow
def test_a_common_error_is_tied_to_the_function_that_raised_it(user, index):
    index.add("tiler", "1.4.0", "def cut(): return [][0]")
    answer = new(user, "IndexError: list index out of range\n```python\nimport tiler\ntiler.cut()\n```", *TILER)
    assert answer["signature"][0]["where"].endswith(":cut:")
