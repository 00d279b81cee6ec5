"""`differs-from` with a way, through the commands."""

import pytest

from tests.user import HERE

RIGHT = "def total(items, fused=True):\n    return sum(items)\n"
WRONG = """
import os
def total(items, fused=True):
    return sum(items[:-1] if fused and not os.environ.get("LIB_PLAIN") else items)
"""
SCRIPT = """
import sys, lib
fused = "--plain" not in sys.argv
print("fused:", fused)
result = lib.total([1.0, 2.0, 4.0], fused)
"""
# A compiler with numba's switch and the class by which numba is seen to compile.
COMPILER = {
    "numba/__init__.py": """
import os
from numba.core.dispatcher import Dispatcher
def njit(function):
    if os.environ.get("NUMBA_DISABLE_JIT") == "1":
        return function
    Dispatcher().add_overload()
    return lambda number: function(number) % 256
""",
    "numba/core/__init__.py": "",
    "numba/core/dispatcher.py": "class Dispatcher:\n    def add_overload(self): pass",
}


def publish(index, *codes):
    for minor, code in enumerate(codes):
        index.add("lib", f"1.{minor}", code, day=f"2040-01-0{minor + 1}")


def judge(user, script, way, library=RIGHT, *words):
    user.write("lib.py", library)
    return user.judge(script, "--differs-from", way, *words)


@pytest.mark.parametrize(
    ("script", "way"),
    [
        (SCRIPT, "args:--plian"),
        (SCRIPT, "eager"),
        (SCRIPT, "cpu"),
        (SCRIPT + "import os\nos.environ.copy()", "env:LIB_PLAIN=1"),
        (SCRIPT + "import os\nos.environ['LIB_PLAIN'] = '0'\nos.getenv('LIB_PLAIN')", "env:LIB_PLAIN=1"),
        (SCRIPT + "import argparse\nargparse.ArgumentParser().parse_known_args()", "args:--dtype float32"),
    ],
    ids=["misspelled", "no compiler", "no card", "only copied", "overwritten", "unknown flag"],
)
def test_a_way_that_changes_nothing_is_no_pass(user, script, way):
    assert judge(user, script, way, RIGHT, "--device", "cpu")["verdict"] == "untestable"


def test_a_variable_that_is_read_and_changes_no_result_is_a_pass(user):
    assert judge(user, SCRIPT + "import os\nos.getenv('LIB_PLAIN')", "env:LIB_PLAIN=1")["verdict"] == "absent"


@pytest.mark.slow
@pytest.mark.parametrize(("library", "verdict"), [(RIGHT, "absent"), (WRONG, "reproduced")], ids=["right", "wrong"])
def test_only_a_result_counts_and_not_the_flag(user, library, verdict):
    assert judge(user, SCRIPT, "args:--plain", library)["verdict"] == verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    ("own_branch", "verdict"), [("result = lib.total([start])", "absent"), ("pass", "untestable")], ids=["both", "one"]
)
def test_each_way_may_have_its_own_branch_but_must_do_the_work(user, own_branch, verdict):
    script = "import sys, lib\nstart = lib.total([1.0])\n"
    script += f"if '--plain' not in sys.argv:\n    {own_branch}\nelse:\n    result = lib.total([start], False)"
    assert judge(user, script, "args:--plain")["verdict"] == verdict


@pytest.mark.slow
@pytest.mark.parametrize(("number", "verdict"), [(3, "absent"), (30, "reproduced")])
def test_eager_uses_the_compilers_own_switch(user, number, verdict):
    for path, code in COMPILER.items():
        user.write(path, code)
    script = f"import numba\n@numba.njit\ndef square(n):\n    return n * n\nprint(square({number}))"
    assert judge(user, script, "eager")["verdict"] == verdict


@pytest.mark.slow
def test_a_large_final_value_is_kept_where_an_earlier_one_has_opened_the_shelf(user):
    script = "import lib, sys\nprint(lib.total([1.0]), list(range(5000)))\nrows = [lib.total([1.5], sys.argv)] * 5000"
    assert judge(user, script + "\n'--plain' in sys.argv", "args:--plain")["verdict"] == "absent"


@pytest.mark.slow
def test_bisect_finds_the_releases_in_which_two_ways_disagree(user, index):
    publish(index, RIGHT, WRONG, RIGHT.replace("sum(", "2 * sum("))  # in the last one, both ways change
    user.write("bug.py", SCRIPT)
    words = "--bad", "1.1", "--differs-from", "env:LIB_PLAIN=1", "--repeat", "1", "--json"
    (window,) = user("bisect", "bug.py", "lib", *words)["windows"]
    assert [window[edge] for edge in ("last_good", "first_bad", "first_fixed")] == ["1.0", "1.1", "1.2"]


@pytest.mark.slow
def test_verify_accepts_a_fix_that_no_longer_reads_the_variable(user, index):
    publish(index, WRONG, RIGHT)
    user.write("bug.py", SCRIPT)
    words = "--base", "lib==1.0", "--with", "lib==1.1", "--differs-from", "env:LIB_PLAIN=1", "--repeat", "1"
    answer = user("verify", "bug.py", *words)
    assert answer.code == 0, answer


@pytest.mark.slow
def test_a_stored_verdict_rests_on_a_file_that_only_the_way_reads(user, index):
    publish(index, RIGHT)
    script = "import sys, lib\nresult = lib.total([2.0] + [float(open(name).read()) for name in sys.argv[1:]])"
    user.write("bug.py", script, header='dependencies = ["lib"]\n[tool.reproof]\npackage = "lib"')
    words = "matrix", "bug.py", "--out", "out", "--differs-from", "args:more.txt", "--repeat", "1", "--json"
    verdicts = []
    for number in ("1", "0"):
        user.write("more.txt", number)
        verdicts += [cell["verdict"] for cell in user(*words)["cells"]]
    assert verdicts == ["reproduced", "absent"]


@pytest.mark.slow
def test_shrink_keeps_what_makes_the_two_ways_differ(user):
    user.write("lib.py", WRONG)
    user.write("bug.py", "import lib\nunused = 3\nresult = lib.total([4.0])\n")
    answer = user("shrink", "bug.py", "-o", "small.py", *HERE, "--differs-from", "env:LIB_PLAIN=1")
    small = (user.folder / "small.py").read_text()
    assert answer.code == 0, answer
    assert "unused" not in small
    assert 'differs-from = "env:LIB_PLAIN=1"' in small


@pytest.mark.slow
def test_explain_gives_the_first_value_where_there_are_no_layers(user):
    user.write("lib.py", WRONG)
    user.write("bug.py", SCRIPT + "twice = 2 * result\n")
    divergence = user("explain", "bug.py", *HERE, "--differs-from", "args:--plain", "--json")["divergence"]
    assert divergence["name"] == "result"
    assert divergence["line"] == 5


def test_explain_asks_for_releases_or_a_way(user):
    assert user("explain", user.write("bug.py", SCRIPT)).is_refusal("--differs-from eager")


@pytest.mark.slow
def test_plain_pytest_needs_no_second_environment_for_a_way(user):
    user.write("repros/lib.py", WRONG)
    header = '[[tool.reproof.signature]]\ndiffers-from = "env:LIB_PLAIN=1"'
    body = "import lib, pytest\n@pytest.mark.bug\ndef test_total():\n    print(lib.total([1.0, 2.0]))"
    user.write("repros/bug.py", body, header)
    user.write("conftest.py", 'pytest_plugins = ["reproof.guest.plugin"]')
    answer = user("repros/bug.py", module="pytest")
    assert "1 xfailed" in answer.out, answer
