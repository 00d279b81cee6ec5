"""Verdicts on pytest modules."""

import sys

import pytest

RAISES = '[[tool.reproof.signature]]\nraises = "ValueError"'
SEGV = '[[tool.reproof.signature]]\nsignal = "SIGSEGV"'
HANG = "[[tool.reproof.signature]]\nhang = 0.3"
MATCH, OTHER, CRASH, SKIP = "int('x')", "{}['k']", "ctypes.string_at(0)", "pytest.skip('no card')"


def module(*tests):
    """Each test is "bug: statement" or "control: statement"; anything else is top-level code."""
    lines = ["import atexit, ctypes, os, sys, time, unittest, pytest", "from reproof.guest import simulating"]
    for number, test in enumerate(tests):
        kind, _, body = test.partition(": ")
        mark = "@pytest.mark.bug\n" if kind == "bug" else ""
        lines.append(f"{mark}def test_{number}():\n    {body}" if kind in ("bug", "control") else test)
    return "\n".join(lines) + "\n"


FAKE = "with simulating('fake', shape_only=True): pass"
SHARED_FAKE = (
    "@pytest.fixture(scope='module', autouse=True)\ndef fake():\n    with simulating('f', True):\n        yield"
)
TEARDOWN = "@pytest.fixture(autouse=True)\ndef broken():\n    yield\n    {}['k']"
UNITTEST = f"@pytest.mark.bug\nclass TestIt(unittest.TestCase):\n    def test_it(self):\n        {MATCH}"
CASES = {
    "match": (RAISES, ["control: pass", f"bug: {MATCH}"], "reproduced"),
    "match beside another failure": (RAISES, [f"bug: {OTHER}", f"bug: {MATCH}", "bug: pass"], "reproduced"),
    "match beside a crash": (RAISES, [f"bug: {CRASH}", f"bug: {MATCH}", "control: pass"], "reproduced"),
    "control fails": (RAISES, [f"bug: {MATCH}", f"control: {OTHER}"], "different"),
    "control fails the same way": (RAISES, ["bug: pass", f"control: {MATCH}"], "different"),
    "control crashes": (RAISES, [f"bug: {MATCH}", f"control: {CRASH}"], "different"),
    "other failure": (RAISES, [f"bug: {OTHER}"], "different"),
    "no signature": ("", [f"bug: {MATCH}"], "different"),
    "passes": (RAISES, ["control: pass", "bug: pass"], "absent"),
    "one of two skips": (RAISES, [f"bug: {SKIP}", "bug: pass"], "absent"),
    "all skip": (RAISES, ["control: pass", f"bug: {SKIP}"], "untestable"),
    "all controls skip": (RAISES, [f"control: {SKIP}", "bug: pass"], "untestable"),
    "module skips": (RAISES, ["pytest.importorskip('no_such_module')", "bug: pass"], "untestable"),
    "controls alone": (RAISES, ["control: pass"], "untestable"),
    "no parameters": (
        RAISES,
        ["@pytest.mark.bug\n@pytest.mark.parametrize('x', [])\ndef test_it(x): pass"],
        "untestable",
    ),
    "misnamed test": (RAISES, ["@pytest.mark.bug\ndef check(): pass"], "untestable"),
    "xfail mark": (RAISES, ["@pytest.mark.xfail", f"bug: {MATCH}"], "reproduced"),
    "xfail call": (RAISES, ["bug: pytest.xfail('later')"], "untestable"),
    "unittest": (RAISES, [UNITTEST], "reproduced"),
    "module mark": (RAISES, ["pytestmark = pytest.mark.bug", f"control: {MATCH}"], "reproduced"),
    "teardown fails": (RAISES, [TEARDOWN, "bug: pass"], "different"),
    "sys.exit": (RAISES, ["bug: sys.exit(0)"], "different"),
    "os._exit": (RAISES, ["bug: pass", "bug: os._exit(0)"], "different"),
    "pytest.exit": (RAISES, ["bug: pass", "bug: pytest.exit('enough', 0)"], "different"),
    "exit at import": (RAISES, ["sys.exit(0)", "bug: pass"], "different"),
    "crash at exit": (RAISES, ["bug: atexit.register(os.abort)"], "different"),
    "at import": (RAISES, [MATCH, "bug: pass"], "reproduced"),
    "ImportError at import": (RAISES.replace("Value", "Import"), ["import nothing", "bug: pass"], "reproduced"),
    "other failure at import": (RAISES, [OTHER, "bug: pass"], "different"),
    "at import, with a control": (RAISES, [MATCH, "bug: pass", "control: pass"], "different"),
    "shapes pass": (RAISES, [f"bug: {FAKE}", f"bug: {SKIP}"], "untestable"),
    "shapes from a shared fixture": (RAISES, [SHARED_FAKE, "bug: pass", "bug: pass"], "untestable"),
    "shapes and values pass": (RAISES, [f"bug: {FAKE}", "bug: pass"], "absent"),
    "signal": (SEGV, [f"bug: {CRASH}", "control: pass"], "reproduced"),
    "signal at import": (SEGV, [CRASH, "bug: pass"], "reproduced"),
    "signal, then a control fails": (SEGV, [f"bug: {CRASH}", f"control: {OTHER}"], "different"),
    "signal in a control": (SEGV, ["bug: pass", f"control: {CRASH}"], "different"),
    "signal at every exit": (SEGV, ["atexit.register(ctypes.string_at, 0)", "bug: pass", "control: pass"], "different"),
    "signal gone": (SEGV, ["bug: pass", "bug: pass", "control: pass"], "absent"),
    "hang": (HANG, ["bug: time.sleep(99)", "control: pass"], "reproduced"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_verdict(user, case):
    header, tests, verdict = CASES[case]
    answer = user.judge(module(*tests), header=header)
    assert answer["verdict"] == verdict, answer


@pytest.mark.slow
@pytest.mark.parametrize("place", ["control: ", ""], ids=["control", "import"])
def test_only_a_bug_test_can_hang(user, an_hour_passes, place):
    slow = f"{place}time.sleep(0.5); {an_hour_passes}; time.sleep(0.5)"  # the harness looks before and after
    answer = user.judge(module(slow, "bug: pass"), "--timeout", "9000", header=HANG.replace("0.3", "600"))
    assert answer["verdict"] == "absent"


def test_a_control_that_times_out_blocks_a_match(user, an_hour_passes):
    body = module(f"bug: {MATCH}", f"control: {an_hour_passes}; time.sleep(600)")
    answer = user.judge(body, "--timeout", "600", header=RAISES)
    assert answer["verdict"] == "different"
    assert answer["reason"] == "the control test_1 failed"


def test_installed_pytest_plugins_change_no_verdict(user):
    repro = user.write("bug.py", module("control: pass", f"bug: {MATCH}"), RAISES)
    assert user.run(repro, "--interpreter", sys.executable)["verdict"] == "reproduced"


def test_skips_and_simulations_are_named(user):
    answer = user.judge(module(f"bug: {SKIP}", f"bug: {FAKE}", "bug: pass"), header=RAISES)
    assert answer["tests"][0] == {"name": "test_0", "bug": True, "status": "skipped", "skipped": "no card"}
    assert answer["environment"]["simulated"] == ["fake"]


def test_a_projects_pytest_settings_cannot_hide_a_test(user):
    user.write("pytest.ini", "[pytest]\naddopts = -k test_1\n")
    user.variables["PYTEST_ADDOPTS"] = "-k test_1"
    assert user.judge(module(f"bug: {MATCH}", "bug: pass"), header=RAISES)["verdict"] == "reproduced"


def test_a_conftest_that_drops_a_test_leaves_a_doubt(user):
    user.write("conftest.py", "def pytest_collection_modifyitems(items):\n    del items[0]")
    assert user.judge(module(f"bug: {MATCH}", "bug: pass"), header=RAISES)["verdict"] == "untestable"


def test_a_broken_conftest_is_named(user):
    user.write("conftest.py", "import no_such_module")
    answer = user.judge(module("bug: pass"), header=RAISES)
    assert answer["verdict"] == "untestable"
    assert "no_such_module" in answer["reason"]
