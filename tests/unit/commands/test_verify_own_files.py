"""`verify` and `run` for a captured bug in the project's own modules."""

import pytest

from reproof.protocol.sites import digest_of
from tests.packages import commit, git
from tests.unit.execution.hosts import WITHOUT, command_on, state_of
from tests.user import OWN

BROKEN = "# 份额\ndef equal(parts):\n    return 1 / parts\n"
FIXED = BROKEN.replace("/ parts", "/ (parts or 1)")
HEADER = f"""
    [tool.reproof]
    seen-in = {{ "my shares/split.py" = "{digest_of(BROKEN.encode())}" }}
    signature = {{ raises = "ZeroDivisionError" }}
"""
SCRIPT = "import sys\nsys.path.insert(0, 'my shares')\nimport split\nsplit.equal(0)"
FILE = "my shares/split.py"
VERIFY = ("verify", "bug", "--repeat", "1", "--json", "--python", OWN)


@pytest.fixture
def project(user):
    user.write("repros/bug.py", SCRIPT, HEADER)
    commit(user.folder, "broken", {FILE: BROKEN})
    return user.folder


def write_patch(project, text):
    (project / FILE).write_text(text)
    git(project, "diff", "--output=fix.diff")
    git(project, "checkout", FILE)


@pytest.mark.parametrize("host", WITHOUT)
def test_a_patch_is_verified_and_changes_no_file(user, project, host):
    write_patch(project, FIXED)
    before = state_of(project)
    answer = command_on(host, user, *VERIFY, "--patch", "fix.diff")
    assert answer["verified"], answer["reason"]
    assert answer["changed"] == [FILE]
    assert state_of(project) == before


def test_a_patch_changes_no_file_where_writes_are_allowed(user, project):
    write_patch(project, FIXED)
    assert user(*VERIFY, "--patch", "fix.diff", "--allow-write", ".").code == 125
    assert (project / FILE).read_text() == BROKEN


@pytest.mark.parametrize("host", ["landlock", "supervisor", "guard"])
def test_a_patch_that_the_run_got_around_is_not_blamed(user, project, host):
    """Without overlays, an absolute path leads to the real file."""
    write_patch(project, FIXED)
    user.write("repros/bug.py", SCRIPT.replace("'my shares'", repr(str(project / "my shares"))), HEADER)
    assert command_on(host, user, *VERIFY, "--patch", "fix.diff").code == 125


def test_a_patch_that_mends_nothing_is_not_verified(user, project):
    write_patch(project, BROKEN + "# nothing\n")
    assert user(*VERIFY, "--patch", "fix.diff").code == 1


def test_an_uncommitted_fix_is_held_against_the_last_commit(user, project):
    (project / FILE).write_text(FIXED, newline="\r\n")
    before = state_of(project)
    assert user(*VERIFY)["verified"]
    assert state_of(project) == before


def test_a_committed_fix_needs_a_base(user, project):
    commit(project, "fixed", {FILE: FIXED})
    assert user(*VERIFY).is_refusal("no Python file differs from HEAD")
    assert user(*VERIFY, "--base", "HEAD~")["verified"]


def test_a_base_without_the_bug_verifies_nothing(user, project):
    commit(project, "fixed", {FILE: FIXED})
    (project / FILE).write_text(FIXED + "unrelated = 1\n")
    assert user(*VERIFY).code == 125


def test_a_file_behind_a_link_is_refused(user, project):
    write_patch(project, FIXED)
    (project / FILE).rename(user.outside / "split.py")
    (project / FILE).symlink_to(user.outside / "split.py")
    assert user(*VERIFY, "--patch", "fix.diff").is_refusal("behind a link")


def test_each_side_is_compared_with_its_own_code_in_another_way(user, project):
    commit(project, "drift", {FILE: "import os\ndef equal(parts):\n    return 1.0 if os.getenv('EXACT') else 2.0\n"})
    (project / FILE).write_text("import os\ndef equal(parts):\n    return 3.0 if os.getenv('EXACT') else 3.0\n")
    user.write("repros/bug.py", SCRIPT.replace("split.equal(0)", "print(split.equal(0))"), HEADER)
    answer = user(*VERIFY, "--differs-from", "env:EXACT=1")
    assert answer["verified"], answer["reason"]


@pytest.mark.slow
def test_each_side_is_compared_with_its_own_code_under_another_release(user, index, project):
    for version, drifting in (("1.0", 1.0), ("1.1", 2.0)):
        index.add("lib", version, f"def drifting(): return {drifting}\ndef steady(): return 3.0", day="2040-01-01")
    code = "import lib\ndef equal(parts):\n    return lib.drifting()\n"
    commit(project, "drift", {FILE: code})
    (project / FILE).write_text(code.replace("drifting", "steady"))
    script = SCRIPT.replace("split.equal(0)", "print(split.equal(0))")
    user.write("repros/bug.py", script, '\n    dependencies = ["lib==1.1"]' + HEADER)
    answer = user(*VERIFY, "--differs-from", "lib==1.0")
    assert answer["verified"], answer["reason"]


RUN = ("run", "bug", "--json", "--python", OWN)


def test_run_takes_a_patch_too(user, project):
    write_patch(project, FIXED)
    before = state_of(project)
    answer = user(*RUN, "--patch", "fix.diff")
    assert answer["verdict"] == "absent"
    assert "--patch fix.diff" in user("run", "bug", "--python", OWN, "--patch", "fix.diff").out
    assert state_of(project) == before


def test_run_with_a_patch_that_mends_nothing_reproduces(user, project):
    write_patch(project, BROKEN + "unrelated = 1\n")
    assert user(*RUN, "--patch", "fix.diff")["verdict"] == "reproduced"


@pytest.mark.parametrize("is_committed", [False, True])
def test_run_holds_a_pass_against_the_old_code_in_git(user, project, is_committed):
    (project / FILE).write_text(FIXED, newline="\r\n")
    if is_committed:
        commit(project, "fixed", {})
    answer = user(*RUN)
    assert answer["verdict"] == "absent"
    assert "fails with the old code" in answer.out


@pytest.mark.parametrize("edit", ["", "unrelated = 1\n"])
def test_a_bug_that_does_not_show_here_is_not_absent_whatever_was_edited(user, project, edit):
    user.write("repros/bug.py", SCRIPT.replace("equal(0)", "equal(1)"), HEADER)
    (project / FILE).write_text(BROKEN + edit)
    answer = user(*RUN)
    assert answer["verdict"] == "untestable"
    assert "as they were" in answer["reason"]


def test_the_old_code_is_not_run_on_real_files(user, project):
    broken = "open('log', 'a').write('old')\n" + BROKEN
    commit(project, "logs", {FILE: broken})
    user.write("repros/bug.py", SCRIPT, HEADER.replace(digest_of(BROKEN.encode()), digest_of(broken.encode())))
    (project / FILE).write_text(FIXED)
    (project / "log").touch()
    assert user(*RUN, "--allow-write", "log")["verdict"] == "absent"
    assert (project / "log").read_text() == ""


def test_a_patch_is_not_absent_where_the_code_without_it_fails_in_another_way(user, project):
    write_patch(project, FIXED.replace("return", "parts = int(parts)\n    return"))
    user.write("repros/bug.py", SCRIPT.replace("equal(0)", "equal('2')"), HEADER)
    assert user(*RUN, "--patch", "fix.diff")["verdict"] == "untestable"
