"""`run` holds a pass against what the header pins, or against the lock's record of it."""

import pytest

HEADER = """
dependencies = ["lib=={}"]
[tool.reproof]
package = "lib"
{}
[[tool.reproof.signature]]
raises = "ValueError"
"""
BODY = "import lib\nif lib.FAST:\n    lib.f()\nif lib.HAS_CARD:\n    lib.cuda()\n"
RELEASES = {"1.0": (True, "int('x')"), "1.1": (False, "int('x')"), "1.2": (True, "0")}


@pytest.fixture(autouse=True)
def releases(index):
    for version, (is_fast, work) in RELEASES.items():
        index.add("lib", version, f"HAS_CARD = False\nFAST = {is_fast}\ndef f(): {work}")


def test_a_pass_is_held_against_the_pinned_release(user):
    user.write("bug.py", BODY, HEADER.format("1.0", ""))
    reason = user.run("bug.py", "--with", "lib==1.1")["reason"]
    assert "line 11 of bug.py, which fails on the failing side, never made its call: lib.f()" in reason
    assert user.run("bug.py", "--with", "lib==1.2")["verdict"] == "absent"


def test_no_pass_counts_where_the_blamed_release_passes(user):
    user.write("bug.py", "import lib\nlib.f()", HEADER.format("1.2", ""))
    assert "the time zone (UTC)" in user.run("bug.py")["reason"]
    assert user.run("bug.py", "--with", "lib==1.2")["verdict"] == "untestable"


def test_pins_that_are_meant_to_pass_blame_nothing(user):
    answer = user.run(user.write("bug.py", "import lib\nlib.f()", HEADER.format("1.2", 'expect = "absent"')))
    assert answer["verdict"] == "absent"
    assert "no failing side was seen" in answer["notes"][-1]


@pytest.mark.slow
def test_the_locks_record_stands_in_for_the_failing_side(user):
    user.write("bug.py", BODY, HEADER.format("1.0", ""))
    assert user("lock", "bug.py", "--record").code == 0
    user.write("bug.py", BODY, HEADER.format("1.2", 'expect = "absent"'))
    assert user.run("bug.py")["verdict"] == "absent"
    assert user.run("bug.py", "--with", "lib==1.1")["verdict"] == "untestable"
    user.write("bug.py", BODY + "print()", HEADER.format("1.2", 'expect = "absent"'))
    assert "--record" in user("lock", "bug.py", "--check").out
    assert user.run("bug.py")["verdict"] == "untestable"  # the line for the card has not run


@pytest.mark.slow
def test_an_error_that_the_repro_demands_before_the_bug_is_not_the_bug(user, index):
    stale = "seen = []\ndef f(x):\n    seen.append(x)\n    return int(seen[{}])"
    index.add("lib", "2.0", stale.format(0))
    index.add("lib", "2.1", stale.format(-1))
    body = "import lib, unittest\nwith unittest.TestCase().assertRaises(ValueError):\n    lib.f('x')\nlib.f('1')"
    user.write("bug.py", body, HEADER.format("2.0", ""))
    assert user.run("bug.py", "--with", "lib==2.1")["verdict"] == "absent"


@pytest.mark.slow
def test_a_flaky_bug_is_not_verified_by_luck(user, index):
    flaky = "import os\ndef f():\n    if int(os.environ['REPROOF_SEED']) % 2 == {}: int('x')"
    index.add("lib", "2.0", flaky.format(0))
    index.add("lib", "2.1", flaky.format(1))
    user.write("bug.py", "import lib\nlib.f()", HEADER.format("2.0", ""))
    assert user("verify", "bug.py", "--with", "lib==2.1").code == 1
    assert user("verify", "bug.py", "--with", "lib==2.1", "--repeat", "1").code == 0
