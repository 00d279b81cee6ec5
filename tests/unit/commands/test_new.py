"""`reproof new`, as a user calls it."""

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


def test_windows_is_written_into_the_header(user):
    answer = new(user, "\ufeffOS: Windows 10\r\nPython 3.9.1\r\n")
    setup = reproof.load(answer["path"]).setup()
    assert (answer["python"], setup.requires_python, setup.platform) == ("3.9", "==3.9.*", "windows")


def test_nothing_is_overwritten(user):
    path = user.write("repros/bug.py", "mine = 1\n")
    assert new(user, PLAIN).is_refusal("bug.py", "already exists")
    assert path.read_text() == "mine = 1\n"


def test_mistakes_get_one_line_and_write_nothing(user):
    for name in ("../bug", "_bug", "conftest", "a b"):
        assert new(user, PLAIN, name=name).is_refusal(name, "letters")
    assert new(user, PLAIN.encode("utf-16")).is_refusal("UTF-16", "save it as UTF-8")
    assert new(user, "x" * (20 * 2**20 + 1)).is_refusal("20 MB")
    assert user("new", "bug", "--from-report", "nowhere.txt").is_refusal("nowhere.txt", "no such file")
    assert user("new", "bug", "--from-report", "https://tracker.example/1").is_refusal("takes a file")
    assert not (user.folder / "repros").exists()


def test_text_in_another_encoding_is_named_and_kept_out_of_the_signature(user):
    answer = new(user, PLAIN.replace("multiple of 7", "倍数").encode("gbk"))
    assert answer["signature"][0]["match"] == "width 30 is no"
    assert "not UTF-8" in answer["notes"][0]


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
