"""`reproof new` without a trial: the flags, the project, the index, and the file that is written."""

import re

import nbformat
import pytest

import reproof
from reproof.commands.new.report_text import text_of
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
# It names no Python, so that the repro runs on the tests' own.
TRACEBACK = PLAIN.replace("lib/python3.10/", "")


def new(user, text, *words, name="bug"):
    path = user.folder / "报告 1.md"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return user("new", name, "--from-report", path, "--json", *words)


def written(answer):
    return reproof.load(answer["path"])


def test_from_a_report_to_reproduced_and_then_absent(user, index):
    for version, grid in (("1.4.0", GRID), ("1.5.0", "def cut(width, size): pass")):
        index.add("tiler", version, files={"tiler/__init__.py": "from .grid import cut", "tiler/grid.py": grid})
    link = "https://tracker.example/team/tiler/issues/3"
    answer = new(user, f"{link}\n{CODE}{TRACEBACK}\nTiler 1.4\nrequests 2.0")
    assert answer.code == 0
    assert answer["path"] == str(user.folder / "repros/bug.py")
    assert answer["packages"] == {"tiler": "1.4.0"}
    assert answer["platform"] == "linux"
    assert answer["signature"] == [
        {"raises": "ValueError", "match": r"width 30 is no multiple of 7\b", "where": r"grid\.py:_split:"}
    ]
    assert written(answer).issue == link
    assert written(answer).setup().package == "tiler"
    assert user.run("bug")["verdict"] == "reproduced"
    assert user.run("bug", "--with", "tiler==1.5.0")["verdict"] == "absent"


@pytest.mark.parametrize(
    "text",
    [
        TRACEBACK,
        "",
        f"```python\nclass Net:\n    def forward(self): ...\nimport os\n```\n{TRACEBACK}",
        f"```python\nsum([1, 2])\n```\n{TRACEBACK}",
        "The picture is ugly.\n```python\nprint(sum([1, 2]))\n```",
    ],
    ids=["no code", "no report", "only definitions", "a step is lacking", "no signature"],
)
def test_a_draft_that_never_failed_is_not_absent(user, text):
    new(user, text)
    assert user.run("bug", *HERE)["verdict"] == "untestable"


def test_the_reports_tests_are_bug_tests(user):
    test = "def test_sum():\n    assert sum([1]) == 2\n"
    failure = (
        "    def test_sum():\n>       assert sum([1]) == 2\nE       assert 1 == 2\n\ntest_a.py:2: AssertionError\n"
    )
    new(user, f"```python\n{test}```\n```\n{failure}```")
    assert user.run("bug", *HERE)["verdict"] == "reproduced"


def test_the_code_is_not_run(user):
    assert new(user, "```python\nopen('ran', 'w').close()\n```")["has_code"]
    assert not list(user.folder.rglob("ran"))


def test_the_repro_is_isolated_and_says_how_to_lift_that(user):
    answer = user("new", "bug", "--from-report", user.write("issue.md", CODE))
    repro = reproof.load(user.folder / "repros/bug.py")
    assert repro.isolated
    assert "--no-isolated to a command.\n# isolated = true\n" in repro.source
    assert "delete `isolated = true`" in answer.out


def test_no_isolated_leaves_the_key_out(user):
    answer = new(user, CODE, "--no-isolated")
    assert answer["isolated"] is False
    assert "isolated" not in written(answer).source


def test_the_reports_own_header_cannot_lift_the_isolation(user):
    header = "# /// script\n# [tool.reproof]\n# isolated = false\n# ///\n"
    assert written(new(user, f"```python\n{header}int('x')\n```")).isolated


def test_allow_write_goes_into_the_next_command_and_not_into_the_file(user):
    answer = new(user, CODE, "--allow-write", "results")
    assert answer["next"].endswith("reproof run bug --allow-write results")
    assert "results" not in written(answer).source


def test_arguments_go_into_the_header_unless_one_is_a_secret(user):
    assert written(new(user, CODE, "--", "--size", "7", name="plain")).setup().args == ("--size", "7")
    answer = new(user, CODE, "--", "--password", "made-up-7391")
    assert "made-up" not in written(answer).source
    assert answer["next"].endswith('-- --password "$PASSWORD"')


def test_the_users_signature_replaces_the_reports_and_its_notes(user):
    answer = new(user, f"The tiles are odd\n{CODE}", "--prints", "7")
    assert answer["signature"] == [{"prints": "7"}]
    assert not any("signature" in note for note in answer["notes"])


def test_the_reporters_platform_is_no_demand(user):
    answer = new(user, "\ufeffOS: Windows 10\r\nPython 3.9.1\r\n")
    assert answer["python"] == "3.9"
    assert answer["platform"] == "windows"
    assert written(answer).setup().requires_python == "==3.9.1"
    assert written(answer).setup().platform is None
    assert written(answer).reported_on == "windows"


def test_the_platform_is_a_demand_where_the_report_says_so(user):
    assert written(new(user, "It is fine on Linux, but crashes on Windows.")).setup().platform == "windows"


def test_nothing_is_overwritten(user):
    path = user.write("repros/bug.py", "mine = 1\n")
    assert new(user, PLAIN).is_refusal("bug.py", "already exists")
    assert path.read_text() == "mine = 1\n"


def test_mistakes_get_one_line_and_write_nothing(user):
    for name in ("../bug", "_bug", "conftest", "a b"):
        assert new(user, PLAIN, name=name).is_refusal(name, "letters")
    assert new(user, bytes(range(256)) * 9 + bytes(999)).is_refusal("is not text")
    assert new(user, bytes(1000)).is_refusal("is not text")
    assert new(user, PLAIN, "--package", "tiler==1.0").is_refusal("--package", "--with")
    assert new(user, "x" * (20 * 2**20 + 1)).is_refusal("20 MB")
    assert user("new", "bug", "--from-report", "nowhere.txt").is_refusal("nowhere.txt", "no such file")
    assert user("new", "bug", "--from-report", "https://tracker.example/1").is_refusal("takes a file")
    assert not (user.folder / "repros").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("words", ["倍数", "x⋅y - x⋅(y)⋅z", "größe"])
def test_a_report_in_unicode_is_read_exactly(tmp_path, words, encoding):
    text = PLAIN.replace("multiple of 7", words)
    (tmp_path / "issue.md").write_bytes(text.encode(encoding))
    assert text_of(tmp_path / "issue.md") == text


@pytest.mark.parametrize(("words", "encoding"), [("输入维度必须为三", "gbk"), ("größe é", "cp1252")])
def test_another_encoding_is_refused_and_not_guessed(user, words, encoding):
    assert new(user, f"{PLAIN}{words}".encode(encoding)).is_refusal("报告 1.md", "save it as UTF-8")


@pytest.fixture
def tilers_tree(user):
    user.write("pyproject.toml", '[project]\nname = "Tiler"\n[tool.reproof]\nprelude = "from tiler import *"\n')


def test_the_users_project_owns_a_bare_version_and_gives_its_prelude(user, tilers_tree):
    answer = new(user, "I have version 1.4.0.\n```\ncut(30, 7)\n```", "--offline")
    assert answer["package"] == "tiler"
    assert answer["packages"] == {"tiler": "1.4.0"}
    assert written(answer).source.endswith("from tiler import *\n\ncut(30, 7)\n")


def test_a_report_about_another_package_passes_over_the_users_project(user, tilers_tree):
    answer = new(user, "numpy 1.21.0\n```\nimport numpy\nnumpy.ones(-1)\n```", "--offline")
    assert written(answer).setup().dependencies == ("numpy==1.21.0",)


def test_a_package_with_no_version_is_named_as_unpinned(user):
    answer = new(user, "```\nimport numpy\nnumpy.ones(-1)\n```", "--offline")
    assert "left unpinned, since the report gives no failing version: numpy" in answer["notes"]


@pytest.mark.parametrize(("stated", "kept"), [("2.7.18", None), ("3.7.3", None), ("3.10.2", "3.10")])
def test_the_stated_python_gives_way_where_it_cannot_run_the_pin(user, index, stated, kept):
    index.add("tiler", "1.4.0", python=">=3.9")
    answer = new(user, f"{CODE}tiler 1.4.0\nPython {stated}")
    assert answer["python"] == kept
    assert any("gives way" in note for note in answer["notes"]) == (kept is None)
    assert written(answer).setup().deps == "dated"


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


def test_offline_asks_no_index(user, index):
    assert "not checked" in new(user, f"{PLAIN}tiler==1.4", "--offline")["notes"][0]
    assert not index.requests


def test_an_index_that_fails_says_nothing_about_a_version(user, index):
    index.status = 503
    answer = new(user, f"{PLAIN}tiler==1.4")
    assert answer["packages"] == {"tiler": "1.4"}
    assert "could not be reached" in answer["notes"][0]


@pytest.mark.parametrize("joint", ["\n", " "])
def test_a_failure_is_found_at_the_end_of_a_long_log(tmp_path, monkeypatch, joint):
    monkeypatch.chdir(tmp_path)
    log = "".join(f"2024-03-01 10:00:00 INFO step {step} loss: 0.{step} lr 0.001\n" for step in range(40_000))
    with at_most_the_work_of(additions=150_000_000):  # a quadratic pass over these 2 MB would take hours
        result = reproof.new("bug", (log + PLAIN).replace("\n", joint), offline=True)
    assert re.search(result.report.signatures[0].match, "width 30 is no multiple of 7")


def test_a_report_with_no_code_gets_the_line_to_send_to_the_reporter(user):
    answer = user("new", "bug", "--from-report", user.write("issue.md", PLAIN), "--offline")
    assert "reproof capture bug --package tiler -- COMMAND" in answer.out
    assert new(user, PLAIN, "--offline", name="again")["needs"] == ["code", "version"]


@pytest.mark.parametrize("text", [CODE, ""])
def test_with_code_or_with_no_report_there_is_nobody_to_ask(user, text):
    assert new(user, text, "--offline")["capture"] is None
