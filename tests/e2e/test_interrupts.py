"""Commands that are stopped by a signal."""

import json
import signal

import pytest

from tests.matrices import CODE, grid, matrix, publish, rows, start_matrix, waiting, write_repro
from tests.unit.commands.test_shrink import NOISE
from tests.unit.execution.test_containment import all_gone, family
from tests.user import HERE, eventually, finish, is_gone


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_the_whole_tree_ends_with_the_harness(user, sent, code):
    script, pids = family(user, "time.sleep(600)")
    process = user.start("run", script, *HERE)
    assert eventually(pids.exists)
    process.send_signal(sent)
    answer = finish(process)
    assert answer.code == code
    assert answer.out == ""
    assert "Traceback" not in answer.err
    assert eventually(lambda: all_gone(pids))


@pytest.mark.slow
def test_after_ctrl_c_the_same_command_resumes(user, index):
    stuck = user.outside / "stuck"
    go = user.outside / "go"
    wait = f"import os, time\nwhile not os.path.exists({str(go)!r}): open({str(stuck)!r}, 'w'); time.sleep(0.05)\n"
    index.add("lib", "1.0", wait + CODE["o"], day="2040-01-01")
    index.add("lib", "1.1", CODE["X"], day="2040-01-01")
    words = ["bisect", user.write("bug.py", "import lib\nlib.work()"), "lib", "--bad", "1.1", "--json"]
    words += ["--repeat", "1"]
    process = user.start(*words)
    assert eventually(stuck.exists)
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130
    go.touch()
    assert [probe["cached"] for probe in user(*words)["probes"]] == [False, True]


@pytest.mark.slow
def test_ctrl_c_ends_the_repro_writes_what_is_known_and_resumes(user, index):
    index.add("lib", "1.0", waiting(user.outside) + CODE["o"], day="2040-01-01")
    publish(index, "Xo", start=1)
    write_repro(user, "lib==1.1")
    scratch = user.folder / "tmp"
    scratch.mkdir()
    user.variables["TMPDIR"] = str(scratch)
    process = start_matrix(user, "--jobs", "1", "--repeat", "1")
    assert eventually((user.outside / "stuck").exists)
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130
    assert grid(user) == {"bug": "_Xo"}
    assert is_gone(int((user.outside / "stuck").read_text()))
    assert not list(scratch.glob("reproof-*"))
    assert json.loads((user.folder / "out/results.json").read_text())["complete"] is False
    (user.outside / "go").touch()
    assert matrix(user, "--repeat", "1").code == 0
    assert [cell["cached"] for cell in rows(user)["bug"]["cells"]] == [False, True, True]


def test_ctrl_c_keeps_the_best_so_far(user):
    small = user.folder / "small.py"
    go = user.outside / "go"
    slow = f"""
        import os, time
        def f(n):
            while os.path.exists({str(small)!r}) and b"noise" not in open({str(small)!r}, "rb").read():
                if os.path.exists({str(go)!r}):
                    break
                time.sleep(0.05)
            int('x' * (n > 77777))
            1 / 0
    """
    user.write("slow.py", slow)
    original = user.write("bug.py", f"import slow\n{NOISE}slow.f(1000000)\n")
    process = user.start("shrink", original, "-o", "small.py", *HERE)
    assert eventually(lambda: small.exists() and b"noise" not in small.read_bytes())
    process.send_signal(signal.SIGINT)
    answer = finish(process)
    assert answer.code == 130
    assert "small.py" in answer.err
    go.touch()
    assert user.run(small, *HERE)["verdict"] == "reproduced"


def test_ctrl_c_during_the_imports_shows_no_traceback(user):
    for name in ("argparse", "gc"):  # one that is imported after the start, and one that is part of it
        code = "import sys; sys.meta_path.insert(0, Stop()); import reproof.__main__ as m"
        stop = f"class Stop:\n  def find_spec(self, name, *_):\n    if name == {name!r}: raise KeyboardInterrupt\n"
        user.write("starting.py", f"{stop}{code}\nsys.exit(m.main())")
        answer = user("list", module="starting")
        assert answer.code == 130
        assert answer.err == "reproof: interrupted\n"
