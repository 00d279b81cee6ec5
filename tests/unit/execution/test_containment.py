"""A repro is a stranger's code."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.user import HERE, eventually, finish, is_gone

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
    pids = user.folder / "pids"
    return user.write("bug.py", FAMILY.format(draft=f"{pids}.new", pids=str(pids)) + then), pids


def all_gone(pids):
    return all(is_gone(int(pid)) for pid in pids.read_text().split())


def seen_by_repro(user, *words, header=None):
    out = user.folder / "seen.json"
    facts = "dict(os.environ, cwd=os.getcwd(), stdin=sys.stdin.read(), zone=time.tzname[0], hash=hash('a'))"
    user.write("bug.py", f"import json, os, sys, time\njson.dump({facts}, open({str(out)!r}, 'w'))", header)
    process = user.start("run", "bug.py", *HERE, *words, stdin=subprocess.PIPE)
    process.communicate("typed by the user")
    return json.loads(out.read_text())


def test_tokens_stay_out_and_the_setting_is_fixed(user):
    user.variables |= {"HF_TOKEN": "s3cret", "PYTHONPATH": "s3cret", "TZ": "Asia/Tokyo", "CUDA_VISIBLE_DEVICES": "3"}
    user.variables |= {"PYTHONOPTIMIZE": "1", "OMP_NUM_THREADS": "8"}
    seen = seen_by_repro(user)
    assert "s3cret" not in json.dumps(seen)
    assert not {"PIP_INDEX_URL", "PYTHONOPTIMIZE"} & seen.keys()
    assert [seen[key] for key in ("stdin", "zone", "OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES")] == ["", "UTC", "1", "3"]
    assert seen["hash"] == seen_by_repro(user)["hash"]
    assert not any(Path(seen[key]).exists() for key in ("cwd", "HOME", "TMPDIR"))


def test_the_header_and_flags_change_the_setting(user):
    user.variables |= {"HF_TOKEN": "s3cret", "CUDA_VISIBLE_DEVICES": "3"}
    header = '[tool.reproof]\nvariables = { OMP_NUM_THREADS = 2, PYTHONHASHSEED = "7", TZ = "JST-9" }'
    seen = seen_by_repro(user, "--pass-env", "HF_TOKEN", "--device", "cpu", header=header)
    keys = ("HF_TOKEN", "MKL_NUM_THREADS", "PYTHONHASHSEED", "zone", "CUDA_VISIBLE_DEVICES")
    assert [seen[key] for key in keys] == ["s3cret", "2", "7", "JST", ""]


@pytest.mark.parametrize(("then", "verdict"), [("", "absent"), ("{}; time.sleep(600)", "different")])
def test_the_whole_tree_ends_with_the_repro(user, an_hour_passes, then, verdict):
    script, pids = family(user, then.format(an_hour_passes))
    assert user.run(script, *HERE, "--timeout", "600")["verdict"] == verdict
    assert all_gone(pids)


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_the_whole_tree_ends_with_the_harness(user, sent, code):
    script, pids = family(user, "time.sleep(600)")
    process = user.start("run", script, *HERE)
    assert eventually(pids.exists)
    process.send_signal(sent)
    answer = finish(process)
    assert (answer.code, answer.out) == (code, "")
    assert "Traceback" not in answer.err
    assert eventually(lambda: all_gone(pids))


def test_a_flood_is_cut_and_still_judged(user):
    body = "import sys\nprint('first')\nfor _ in range(200): sys.stdout.write('x' * 1000000)\nint('last')"
    answer = user.judge(body, "--raises", "ValueError")
    log = Path(answer["log"]).read_text()
    assert answer["verdict"] == "reproduced"
    assert len(log) < 2_200_000
    assert all(part in log for part in ("first", "bytes of output left out", "'last'"))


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
