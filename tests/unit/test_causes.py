"""Every "cannot tell" has a cause and a next step."""

import ast
import pickle
import re

import pytest

from reproof.environments.install.uv_messages import NoSolution
from reproof.protocol.obstacles import Obstacle
from reproof.search.probe import Probe
from reproof.verdict.judge import Judgement, Verdict
from tests.user import ROOT

BROKEN = "def f(): raise ValueError('boom')"


@pytest.mark.parametrize("verdict", [Verdict.DIFFERENT, Verdict.UNTESTABLE])
def test_a_verdict_of_cannot_tell_needs_a_cause(verdict):
    with pytest.raises(TypeError, match="needs its cause"):
        Judgement(verdict, "for some reason")
    with pytest.raises(TypeError, match="needs its cause"):
        Probe("1.0", verdict, "for some reason")


def lacks_a_cause(call):
    """The values check this when they are made, but a rare path may be in no test."""
    keywords = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
    arguments = [*map(ast.unparse, call.args), *keywords.values()]
    name = ast.unparse(call.func)
    if "cause" in keywords:
        return False
    if name in ("Untestable", "NoAnswer"):
        return len(call.args) < 2
    if name in ("Judgement", "Probe", "replace") and {"Verdict.UNTESTABLE", "Verdict.DIFFERENT"} & set(arguments):
        return True
    if name == "Verification":
        return arguments[0] == "None"
    return name == "replace" and keywords.get("answer") == "None"


def test_no_line_of_the_source_says_cannot_tell_without_a_cause():
    lacking = []
    for path in (ROOT / "src/reproof").rglob("*.py"):
        source = path.read_text()
        if re.search("Untestable|NoAnswer|UNTESTABLE|DIFFERENT|Verification", source):
            calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
            lacking += [f"{path.name}:{call.lineno}" for call in calls if lacks_a_cause(call)]
    assert lacking == []


def test_the_reference_lists_each_cause_with_its_next_step():
    page = (ROOT / "docs/reference/causes.md").read_text()
    rows = dict(re.findall(r"^\| `([a-z-]+)` \| (.*) \|$", page, re.MULTILINE))
    assert rows == {cause.value: cause.next_step for cause in Obstacle}


def test_a_refusal_keeps_its_cause_on_the_way_from_a_worker():
    refusal = pickle.loads(pickle.dumps(NoSolution("no wheel", without_wheels=["lib"])))
    assert str(refusal) == "no wheel"
    assert refusal.cause == Obstacle.CANNOT_INSTALL
    assert refusal.without_wheels == ("lib",)


@pytest.mark.parametrize(
    ("script", "flags", "cause"),
    [
        ("import lib\nlib.f()", ["--raises", "ValueError"], None),
        ("import lib\nlib.f()", [], Obstacle.NO_SIGNATURE),
        ("import lib\nlib.f()", ["--raises", "KeyError"], Obstacle.OTHER_FAILURE),
        ("import lib\nopen('rows.csv')", ["--raises", "ValueError"], Obstacle.MISSING_INPUT),
        ("import lib\nif not lib:\n    lib.f()", ["--raises", "ValueError"], Obstacle.CALL_NOT_MADE),
        ("import lib\nlib.f()", ["--with", "lib==9"], Obstacle.CANNOT_INSTALL),
    ],
)
def test_the_json_of_a_run_has_the_cause_and_the_next_step(user, index, script, flags, cause):
    index.add("lib", "1.0", BROKEN)
    user.write("bug.py", script)
    document = user("run", "bug.py", "--with", "lib", *flags, "--json")
    assert document["cause"] == (cause and cause.value)
    assert document["next"] == (cause and cause.next_step)


def test_verify_and_bisect_say_that_the_bug_was_never_seen(user, index):
    index.add("lib", "1.0", "def f(): pass")
    index.add("lib", "1.1", "def f(): pass")
    user.write("bug.py", "import lib\nlib.f()")
    flags = ["--raises", "ValueError", "--json"]
    assert user("verify", "bug.py", "--base", "lib==1.0", "--with", "lib==1.1", *flags)["cause"] == "never-failed"
    assert user("bisect", "bug.py", "lib", "--bad", "1.0", *flags)["cause"] == "never-failed"


def test_a_cell_that_was_too_large_to_run_says_so(user, index):
    index.add("lib", "1.0", BROKEN)
    user.write("bug.py", "import lib\nlib.f()", 'dependencies = ["lib==1.0"]')
    row = user("matrix", "bug.py", "--out", "page", "--package", "lib", "--max-download", "0", "--json")
    assert row["cause"] == "too-large"
    assert row["cells"][0]["cause"] == "too-large"


def test_a_draft_and_an_export_have_the_cause_of_their_run(user):
    user.write("bug.py", "print()")
    assert user("new", "empty", "--run", "--json")["cause"] == "cannot-fail"
    assert user("export", "bug.py", "-o", "out.py", "--with", "lib", "--json")["cause"] == "cannot-install"
