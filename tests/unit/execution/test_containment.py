"""A repro is a stranger's code."""

from pathlib import Path

import pytest

from tests.user import HERE, is_gone

# A child, and a daemon that leaves our session and loses its parent.
FAMILY = """
import os, subprocess, sys, time
sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
child = subprocess.Popen(sleep)
starter = "import subprocess as s; print(s.Popen(%r, start_new_session=True, env={{}}, stdout=s.DEVNULL).pid)" % sleep
daemon = subprocess.check_output([sys.executable, "-c", starter]).decode()
with open({draft!r}, "w") as file:
    file.write(f"{{os.getpid()}} {{child.pid}} {{daemon}}")
os.rename({draft!r}, {pids!r})
"""


def family(user, then):
    pids = user.outside / "pids"
    return user.write("bug.py", FAMILY.format(draft=f"{pids}.new", pids=str(pids)) + then), pids


def all_gone(pids):
    return all(is_gone(int(pid)) for pid in pids.read_text().split())


@pytest.mark.parametrize(("then", "verdict"), [("", "untestable"), ("{}; time.sleep(600)", "different")])
def test_the_whole_tree_ends_with_the_repro(user, an_hour_passes, then, verdict):
    script, pids = family(user, then.format(an_hour_passes))
    assert user.run(script, *HERE, "--timeout", "600")["verdict"] == verdict
    assert all_gone(pids)


def test_a_flood_is_cut_and_still_judged(user):
    body = "import sys\nprint('first')\nfor _ in range(200): sys.stdout.write('x' * 1000000)\nint('last')"
    answer = user.judge(body, "--raises", "ValueError")
    log = Path(answer["log"]).read_text()
    assert answer["verdict"] == "reproduced"
    assert len(log) < 2_200_000
    for part in ("first", "bytes of output left out", "'last'"):
        assert part in log


@pytest.mark.slow
def test_a_huge_message_is_cut_and_still_judged(user):
    answer = user.judge("raise ValueError('x' * 10**8 + 'needle')", "--match", "needle")
    assert answer["verdict"] == "reproduced"
    assert len(answer.out) < 500_000


@pytest.mark.parametrize("fork", ["", "if os.fork(): os.wait()"])
def test_eating_memory_is_stopped_and_matches_no_signal(user, fork):
    body = f"import os, time\n{fork}\nmeal = [b'x' * 2**24 for _ in range(40)]\ntime.sleep(600)"
    answer = user.judge(body, "--memory", "0.2", "--signal", "SIGKILL")
    assert answer["verdict"] == "different"
    assert "0.2 GB of memory" in answer["reason"]


def test_nothing_is_written_to_the_users_folders(user):
    user.write("conftest.py", "import fixtures.inputs")
    user.write("fixtures/inputs.py", "")
    body = "import pytest\nopen('left-behind', 'w').close()\n@pytest.mark.bug\ndef test_it(tmp_path): pass"
    repro = user.write("repros/bug.py", body)
    before = set(user.folder.rglob("*"))
    assert user.run(repro, *HERE)["verdict"] == "absent"
    assert set(user.folder.rglob("*")) == before


def test_text_from_a_repro_cannot_drive_the_terminal(user):
    user.write("bug.py", r"raise ValueError('\x1b[2J[bold]形状\r\ud800\nbug: absent')")
    out = user("run", "bug.py", *HERE, "--raises", "ValueError").out
    assert r"ValueError: \x1b[2J[bold]形状\r\ud800" in out
    assert [line for line in out.splitlines() if not line.startswith(" ")] == [out.splitlines()[0]]
