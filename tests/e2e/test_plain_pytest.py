"""Repros under plain pytest, as a project's own guards."""

import pytest

from tests.unit.commands.test_init import BODIES, BROKEN, HEADER, MENDED
from tests.unit.verdict.test_modules import CRASH, HANG, MATCH, OTHER, RAISES, SEGV, SKIP, module

FIXED = '[tool.reproof]\nexpect = "absent"\n'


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
    ],
)
def test_plain_pytest(user, header, tests, counts):
    user.write("conftest.py", 'pytest_plugins = ["reproof.guest.plugin"]')
    user.write("repros/bug.py", module(*tests), header)
    answer = user("repros/bug.py", "-q", "--strict-markers", module="pytest")
    assert answer.out.splitlines()[-1].startswith(f"{counts} in "), answer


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


def test_plain_pytest_gives_a_script_the_same_package_as_a_module(user):
    user("init")
    user.write("installed/lib.py", BROKEN)
    user.write("lib/__init__.py", MENDED)
    user.variables["PYTHONPATH"] = str(user.folder / "installed")
    for kind, body in BODIES.items():
        user.write(f"repros/{kind}.py", body, HEADER.format('expect = "absent"'))
    assert "2 passed" in user("-q", module="pytest").out
