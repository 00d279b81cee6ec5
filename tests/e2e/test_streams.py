"""The command's own standard input and error, and the variables that it starts with."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from tests.matrices import waiting
from tests.unit.commands.test_new_failures import PLAIN
from tests.user import HERE, go_on_after


def test_slow_work_shows_progress_on_standard_error(user):
    process = user.start("run", user.write("bug.py", waiting(user.outside)), "--json", "--timeout", "60", *HERE)
    assert go_on_after("running bug", process, user)["verdict"] == "absent"


def seen_by_repro(user, *words, header=None):
    out = user.outside / "seen.json"
    facts = "dict(os.environ, cwd=os.getcwd(), stdin=sys.stdin.read(), zone=time.tzname[0], hash=hash('a'))"
    user.write("bug.py", f"import json, os, sys, time\njson.dump({facts}, open({str(out)!r}, 'w'))", header)
    process = user.start("run", "bug.py", *HERE, *words, stdin=subprocess.PIPE)
    process.communicate("typed by the user")
    return json.loads(out.read_text())


@pytest.mark.slow
def test_tokens_stay_out_and_the_setting_is_fixed(user):
    user.variables |= {"HF_TOKEN": "s3cret", "PYTHONPATH": "s3cret", "TZ": "Asia/Tokyo", "CUDA_VISIBLE_DEVICES": "3"}
    user.variables |= {"PYTHONOPTIMIZE": "1", "OMP_NUM_THREADS": "8"}
    seen = seen_by_repro(user)
    assert "s3cret" not in json.dumps(seen)
    assert not {"PIP_INDEX_URL", "PYTHONOPTIMIZE"} & seen.keys()
    assert [seen[key] for key in ("stdin", "zone", "OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES")] == ["", "UTC", "1", "3"]
    assert seen["hash"] == seen_by_repro(user)["hash"]
    assert not any(Path(seen[key]).exists() for key in ("HOME", "TMPDIR"))
    assert seen["cwd"] == str(user.folder)


def test_the_header_and_flags_change_the_setting(user):
    user.variables |= {"HF_TOKEN": "s3cret", "CUDA_VISIBLE_DEVICES": "3"}
    header = '[tool.reproof]\nvariables = { OMP_NUM_THREADS = 2, PYTHONHASHSEED = "7", TZ = "JST-9" }'
    seen = seen_by_repro(user, "--pass-env", "HF_TOKEN", "--device", "cpu", header=header)
    keys = ("HF_TOKEN", "MKL_NUM_THREADS", "PYTHONHASHSEED", "zone", "CUDA_VISIBLE_DEVICES")
    assert [seen[key] for key in keys] == ["s3cret", "2", "7", "JST", ""]


@pytest.mark.parametrize("words", [(), ("--from-report", "-")])
def test_a_piped_report_is_read(user, words):
    process = user.start("new", "bug", *words, stdin=subprocess.PIPE)
    out, _ = process.communicate(PLAIN, timeout=120)
    assert "raises: ValueError" in out
    assert "reproof run bug" in out


def test_at_a_terminal_it_writes_a_skeleton_in_the_nearest_folder(user):
    (user.folder / "repros").mkdir()
    (user.folder / "a b/c").mkdir(parents=True)
    ours, theirs = pty.openpty()
    answer = user("new", "缓存.py", "--json", stdin=theirs, cwd=user.folder / "a b/c")
    os.close(ours)
    os.close(theirs)
    assert answer["path"] == str(user.folder / "repros/缓存.py")
    assert [answer[key] for key in ("signature", "python", "platform", "packages")] == [[], None, None, {}]
