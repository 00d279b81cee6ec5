"""`reproof new`, as a user calls it."""

import re

import nbformat
import pytest

import reproof
from tests.speed import at_most_the_work_of
from tests.unit.commands.test_new_failures import PLAIN
from tests.user import HERE

CODE = "```python\nimport tiler\n\ntiler.cut(30, 7)\n```\n"
GRID = """
def cut(width, size):
    return _split(width, size)

def _split(width, size):
    if width % size:
        raise ValueError(f"width {width} is no multiple of {size}")
"""
# Without a Python of its own, so that the repro runs on the tests' Python.
TRACEBACK = PLAIN.replace("lib/python3.10/", "")


def new(user, text, *words, name="bug"):
    path = user.folder / "报告 1.md"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return user("new", name, "--from-report", path, "--json", *words)


def test_from_a_report_to_reproduced_and_then_absent(user, index):
    for version, grid in (("1.4.0", GRID), ("1.5.0", "def cut(width, size): pass")):
        index.add("tiler", version, files={"tiler/__init__.py": "from .grid import cut", "tiler/grid.py": grid})
    answer = new(user, f"https://tracker.example/team/tiler/issues/3\n{CODE}{TRACEBACK}\nTiler 1.4\nrequests 2.0")
    assert (answer.code, answer["packages"], answer["platform"]) == (0, {"tiler": "1.4.0"}, "linux")
    assert answer["path"] == str(user.folder / "repros/bug.py")
    assert answer["signature"] == [
        {"raises": "ValueError", "match": r"width 30 is no multiple of 7\b", "where": r"grid\.py:_split:"}
    ]
    repro = reproof.load(answer["path"])
    assert (repro.issue, repro.setup().package, repro.setup().platform) == (answer["issue"], "tiler", None)
    assert user.run("bug")["verdict"] == "reproduced"
    assert user.run("bug", "--with", "tiler==1.5.0")["verdict"] == "absent"


@pytest.mark.parametrize(
    "text", [TRACEBACK, "", "It is slow.", "```python\nclass Net:\n    def forward(self): ...\nimport os\n```"]
)
def test_without_code_that_does_something_it_is_untestable(user, text):
    assert new(user, text).code == 0
    assert user.run("bug", *HERE)["verdict"] == "untestable"


def test_the_reports_tests_are_bug_tests(user):
    failure = (
        "    def test_sum():\n>       assert sum([1]) == 2\nE       assert 1 == 2\n\ntest_a.py:2: AssertionError\n"
    )
    new(user, f"```python\ndef test_sum():\n    assert sum([1]) == 2\n```\n```\n{failure}```")
    assert user.run("bug", *HERE)["verdict"] == "reproduced"


def test_the_code_is_not_run(user):
    assert new(user, "```python\nopen('ran', 'w').close()\n```")["has_code"]
    assert not list(user.folder.rglob("ran"))


def test_the_reporters_platform_is_a_demand_only_where_the_report_says_so(user):
    answer = new(user, "\ufeffOS: Windows 10\r\nPython 3.9.1\r\n")
    repro = reproof.load(answer["path"])
    assert (answer["python"], answer["platform"], repro.setup().requires_python) == ("3.9", "windows", "==3.9.1")
    assert (repro.setup().platform, repro.reported_on) == (None, "windows")
    answer = new(user, "It is fine on Linux, but crashes on Windows.", name="only")
    assert reproof.load(answer["path"]).setup().platform == "windows"


def test_nothing_is_overwritten(user):
    path = user.write("repros/bug.py", "mine = 1\n")
    assert new(user, PLAIN).is_refusal("bug.py", "already exists")
    assert path.read_text() == "mine = 1\n"


def test_mistakes_get_one_line_and_write_nothing(user):
    for name in ("../bug", "_bug", "conftest", "a b"):
        assert new(user, PLAIN, name=name).is_refusal(name, "letters")
    assert new(user, bytes(range(256)) * 9 + bytes(999)).is_refusal("is not text")
    assert new(user, PLAIN, "--package", "tiler==1.0").is_refusal("--package", "--with")
    assert new(user, "x" * (20 * 2**20 + 1)).is_refusal("20 MB")
    assert user("new", "bug", "--from-report", "nowhere.txt").is_refusal("nowhere.txt", "no such file")
    assert user("new", "bug", "--from-report", "https://tracker.example/1").is_refusal("takes a file")
    assert not (user.folder / "repros").exists()


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("输入维度必须为三", "gbk"), ("größe é", "cp1252"), ("倍数", "utf-16"), ("x⋅y - x⋅(y)⋅z", "utf-8-sig")],
)
def test_a_report_is_read_in_its_own_encoding(user, words, encoding):
    answer = new(user, PLAIN.replace("multiple of 7", words).encode(encoding))
    assert re.fullmatch(answer["signature"][0]["match"], f"width 30 is no {words}")


def test_the_project_that_the_user_stands_in_owns_a_bare_version_and_gives_its_prelude(user):
    user.write("pyproject.toml", '[project]\nname = "Tiler"\n[tool.reproof]\nprelude = "from tiler import *"\n')
    answer = new(user, "I have version 1.4.0.\n```\ncut(30, 7)\n```", "--offline")
    assert (answer["package"], answer["packages"]) == ("tiler", {"tiler": "1.4.0"})
    assert reproof.load(answer["path"]).source.endswith("from tiler import *\n\ncut(30, 7)\n")
    other = new(user, "numpy 1.21.0\n```\nimport numpy\nnumpy.ones(-1)\n```", "--offline", name="other")
    assert (other["packages"], other["unpinned"]) == ({"numpy": "1.21.0"}, [])


def test_a_package_with_no_version_is_named_as_unpinned(user):
    answer = new(user, "```\nimport numpy\nnumpy.ones(-1)\n```", "--offline")
    assert "left unpinned, since the report gives no failing version: numpy" in answer["notes"]


def test_the_stated_python_gives_way_where_it_cannot_run_the_pin(user, index):
    index.add("tiler", "1.4.0", python=">=3.9")
    for python, kept in (("2.7.18", None), ("3.7.3", None), ("3.10.2", "3.10")):
        answer = new(user, f"{CODE}tiler 1.4.0\nPython {python}", name=f"on{python[2]}{python[0]}")
        assert (answer["python"], any("gives way" in note for note in answer["notes"])) == (kept, not kept)
        assert reproof.load(answer["path"]).setup().deps == "dated"


def test_a_draft_with_no_signature_is_never_absent(user):
    new(user, "The picture is ugly.\n```python\nprint(sum([1, 2]))\n```")
    assert user.run("bug", *HERE)["verdict"] == "untestable"
    assert user.run("bug", *HERE, "--raises", "ValueError")["verdict"] == "untestable"


def test_a_notebook_is_code_with_its_outputs(user):
    result = nbformat.v4.new_output("execute_result", {"text/plain": "2"}, execution_count=2)
    cells = [nbformat.v4.new_code_cell("%matplotlib inline\nx = 2.5"), nbformat.v4.new_code_cell("round(x)")]
    cells[1].outputs.append(result)
    assert new(user, nbformat.writes(nbformat.v4.new_notebook(cells=cells)))["signature"] == [{"prints": "[ 2 ]"}]
    assert user.run("bug", *HERE)["verdict"] == "reproduced"


def test_a_version_that_the_index_lacks_is_named_with_what_it_has(user, index):
    for name, version in (("tiler", "1.0"), ("tiler", "2.0"), ("paddlepaddle-gpu", "2.1.0")):
        index.add(name, version)
    answer = new(user, "```python\nimport paddle, tiler, gone\n```\ntiler==1.4\npaddlepaddle==2.1.0\ngone==1.0")
    assert answer["packages"] == {"paddlepaddle": "2.1.0", "tiler": "1.4", "gone": "1.0"}
    assert answer["notes"][:3] == [
        "paddlepaddle 2.1.0 is not on the index, but paddlepaddle-gpu 2.1.0 is: change the pin",
        "tiler 1.4 is not on the index, whose nearest are 1.0 and 2.0: change the pin",
        "gone 1.0 is not on the index, which has no package of that name: correct it, or use --checkout",
    ]


def test_an_index_that_fails_or_is_not_asked_says_nothing_about_a_version(user, index):
    assert "not checked" in new(user, f"{PLAIN}tiler==1.4", "--offline", name="offline")["notes"][0]
    assert not index.requests
    index.status = 503
    answer = new(user, f"{PLAIN}tiler==1.4")
    assert (answer["packages"], "could not be reached" in answer["notes"][0]) == ({"tiler": "1.4"}, True)


@pytest.mark.parametrize("joint", ["\n", " "])
def test_a_failure_is_found_at_the_end_of_a_long_log(tmp_path, monkeypatch, joint):
    monkeypatch.chdir(tmp_path)
    log = "".join(f"2024-03-01 10:00:00 INFO step {step} loss: 0.{step} lr 0.001\n" for step in range(190_000))
    with at_most_the_work_of(additions=450_000_000):
        result = reproof.new("bug", (log + PLAIN).replace("\n", joint), offline=True)
    assert len(log) > 10_000_000
    assert result.report.signatures[0].match == r"width 30 is no multiple of 7\b"
