"""Repros under plain pytest, as a project's own guards."""

import pytest

from tests.unit.commands.test_init import BODIES, BROKEN, HEADER, MENDED
from tests.unit.verdict.test_modules import CRASH, FAKE, HANG, MATCH, OTHER, RAISES, SEGV, SKIP, module

FIXED = '[tool.reproof]\nexpect = "absent"\n'
WARNS, PRINTS, GROWS, DIFFERS = (
    f"[[tool.reproof.signature]]\n{keys}"
    for keys in ('warns = "FutureWarning"', 'prints = "2.5"\ninstead = "3.5"', "grows = 50", 'differs-from = "a==1"')
)
VALUE = '[[tool.reproof.signature]]\nraises = "ValueError"'
BUG = "import pytest, threading, unittest\n@pytest.mark.bug\n"
SUBTEST = "class T(unittest.TestCase):\n    def test_it(self):\n        with self.subTest(): int('x')"
OPEN_BUGS = {
    "subtest": (VALUE, BUG + SUBTEST),
    "thread": (VALUE, BUG + "def test_it(): (t := threading.Thread(target=int, args='x')).start(); t.join()"),
    "at_import": (VALUE, "int('x')\n" + BUG + "def test_it(): pass"),
    "crash_at_import": (SEGV, f"import ctypes, os, signal\n{CRASH}\n" + BUG + "def test_it(): pass"),
    "script": ('[tool.reproof]\nargs = ["x"]\n' + VALUE, "import sys\nint(sys.argv[1])"),
    "script_with_a_test": (VALUE, "def test(): int('x')\nif __name__ == '__main__': [each() for each in [test]]"),
    "warns": (WARNS, "import warnings\nwarnings.simplefilter('ignore')\nwarnings.warn('old', FutureWarning)"),
    "prints": (PRINTS, "print([5 / 2])"),
    "grows": (GROWS, "import time\nkept = []\nfor _ in range(99): kept.append(b'x' * 9**7); time.sleep(0.02)"),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "tests", "counts"),
    [
        (RAISES, ["control: pass", f"bug: {MATCH}"], "1 passed, 1 xfailed"),
        (RAISES, [f"bug: {OTHER}"], "1 failed"),
        (RAISES, ["bug: pass"], "1 failed"),
        (RAISES, [f"control: {MATCH}"], "1 failed"),
        (FIXED + RAISES, ["bug: pass"], "1 passed"),
        (FIXED + RAISES, [f"bug: {MATCH}"], "1 failed"),
        (SEGV, ["control: pass", f"bug: {CRASH}", "control: pass"], "2 passed, 1 xfailed"),
        (SEGV, ["bug: os.abort()"], "1 failed"),
        (SEGV, ["bug: pass"], "1 failed"),
        (SEGV, [f"bug: {SKIP}"], "1 skipped"),
        (FIXED + SEGV, [f"bug: {CRASH}", "bug: pass", "bug: os._exit(0)"], "2 failed, 1 passed"),
        (HANG, ["bug: time.sleep(99)"], "1 xfailed"),
        (RAISES, [f"bug: {FAKE}"], "1 skipped"),
        (RAISES, [f"bug: {MATCH}", "bug: pass"], "1 passed, 1 xfailed"),
        (WARNS, ["bug: __import__('warnings').warn('old', FutureWarning)"], "1 xfailed"),
        (PRINTS, ["control: print(1.5)", "bug: print(2.50)"], "1 passed, 1 xfailed"),
        (PRINTS, ["control: print(2.5)", "bug: print(3.5)"], "1 failed, 1 passed"),
        (GROWS, ["bug: kept = bytearray(b'x') * 99_000_000"], "1 xfailed"),
        (FIXED + GROWS, ["bug: pass"], "1 passed"),
    ],
)
def test_plain_pytest(user, header, tests, counts):
    user.write("conftest.py", 'pytest_plugins = ["reproof.guest.plugin"]')
    user.write("repros/bug.py", module(*tests), header)
    answer = user("repros/bug.py", "-q", "--strict-markers", module="pytest")
    assert answer.out.splitlines()[-1].startswith(f"{counts} in "), answer


@pytest.mark.slow
def test_open_bugs_of_every_shape_leave_the_suite_green(user):
    user("init")
    for name, (header, body) in OPEN_BUGS.items():
        user.write(f"repros/{name}.py", body, header)
    user.write("repros/drifts.py", "x = len([])", DIFFERS)
    user.write("tests/test_own.py", "import pytest\n@pytest.mark.bug\ndef test_own(): pass")
    answer = user("-q", "-rs", "--doctest-modules", module="pytest")
    assert answer.out.splitlines()[-1].startswith(f"1 passed, 1 skipped, {len(OPEN_BUGS)} xfailed in "), answer
    assert "needs a second environment" in answer.out


@pytest.mark.slow
@pytest.mark.parametrize("own", ["", 'pytest_plugins = ["pytester"]\ndef pytest_terminal_summary(): print("ours")\n'])
def test_without_reproof_the_other_tests_run(user, own):
    user.write("conftest.py", own)
    user.write("conftest.py", own + user("init", "--json")["advice"][0]["lines"])
    user.write("repros/bug.py", "int('x')", VALUE)
    user.write("tests/test_own.py", f"def test_own({'pytester' if own else ''}): pass")
    assert "1 passed, 1 xfailed" in user("-q", module="pytest").out
    user.write("../hiding/sitecustomize.py", "import sys\nsys.modules['reproof'] = None")
    user.variables["PYTHONPATH"] = str(user.folder.with_name("hiding"))
    answer = user("-q", "--doctest-modules", "-W", "error", module="pytest")
    assert answer.code == 0, answer
    assert answer.out.count("repros/ was left out") == 1, answer
    assert ("ours" in answer.out) == bool(own), answer
    assert "1 passed in" in answer.out


@pytest.mark.slow
@pytest.mark.parametrize("kind", BODIES)
def test_a_fixed_repro_guards_the_projects_own_tree(user, index, kind):
    index.add("lib", "1.0", BROKEN)
    user("init")

    def codes(code, expect=""):
        user.write("lib/__init__.py", code)
        user.write("repros/empty.py", BODIES[kind], HEADER.format(expect))
        return user("-s", "empty", module="nox").code, user("-q", module="pytest").code

    # An open bug's session runs the pinned release, and pytest expects the failure.
    assert codes(BROKEN) == (0, 0)
    assert codes(MENDED) == (0, 1)
    assert codes(MENDED, 'expect = "absent"') == (0, 0)
    assert codes(BROKEN, 'expect = "absent"') == (1, 1)


@pytest.mark.slow
def test_plain_pytest_gives_a_script_the_same_package_as_a_module(user):
    user("init")
    user.write("installed/lib.py", BROKEN)
    user.write("lib/__init__.py", MENDED)
    user.variables["PYTHONPATH"] = str(user.folder / "installed")
    for kind, body in BODIES.items():
        user.write(f"repros/{kind}.py", body, HEADER.format('expect = "absent"'))
    assert "2 passed" in user("-q", module="pytest").out
