"""The harness itself as a Windows program, under Wine."""

import contextlib
import os

import pytest

from tests.e2e.test_wine import processes_with
from tests.matrices import publish, write_repro
from tests.packages import Index
from tests.user import eventually
from tests.windows import WindowsUser, inside, windows_machine

pytestmark = [pytest.mark.index, pytest.mark.wine, pytest.mark.compiler]

BUG = """
import lib
unused = "维度"
lib.work()
"""
RUN = """
import lib, os, subprocess, sys
sleeper = [sys._base_executable, "-c", "import time; time.sleep(600)"]
subprocess.Popen(sleeper, creationflags=subprocess.DETACHED_PROCESS)
open("written.txt", "w").close()
raise ValueError("维度 " + os.environ["CUDA_VISIBLE_DEVICES"])
"""
WAITS = """
import lib, time
try:
    open({began!r}, "w").close()
    time.sleep(600)
finally:
    open({began!r} + ".too", "w").close()
"""
# In a console of its own, which it shares with the harness, as a user's shell does.
PRESSES_CTRL_C = """
import ctypes, os, signal, subprocess, sys, time
if len(sys.argv) < 3:
    sys.exit(subprocess.call([sys.executable, *sys.argv, "again"], creationflags=subprocess.CREATE_NO_WINDOW))
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
signal.signal(signal.SIGINT, lambda *_: None)
allowing = ["--allow-write", os.path.dirname(sys.argv[1])]
harness = subprocess.Popen([sys.executable, "-m", "reproof", "run", "waits", *allowing])
while not os.path.exists(sys.argv[1]) and harness.poll() is None:
    time.sleep(0.1)
os.kill(0, signal.CTRL_C_EVENT)
sys.exit(harness.wait(120))
"""


def test_the_commands(tmp_path):
    """One test, so that one process of pytest sets the machine up, and the commands share their environments."""
    index = Index(tmp_path / "index")
    publish(index, "Xo")
    with contextlib.closing(index), windows_machine(tmp_path) as (python, variables):
        variables |= {"PIP_INDEX_URL": index.url, "UV_NO_CONFIG": "1", "REPROOF_CONDA_CHANNEL": index.url}
        user = WindowsUser(tmp_path / "我的 work", variables, python=python)
        write_repro(user, "lib==1.0", body=BUG)
        for step in (run, interrupt, verify, bisect, shrink, export):
            step(user)


def run(user):
    write_repro(user, "lib==1.0", "messy", RUN)
    user.variables["MARK"] = mark = os.urandom(8).hex()
    answer = user("run", "messy", "--device", "cpu", "--pass-env", "MARK")
    del user.variables["MARK"]
    assert answer.code == 0, answer
    assert "ValueError: 维度 -1\n" in answer.out
    assert "windows (cpu)" in answer.out
    assert eventually(lambda: not processes_with(mark), 10)
    assert not (user.folder / "written.txt").exists()


def interrupt(user):
    began = inside(user.outside / "began")
    write_repro(user, "lib==1.0", "waits", WAITS.format(began=began))
    assert user(inside(user.write("../press.py", PRESSES_CTRL_C)), began, module=None).code == 130
    assert [path.name for path in user.outside.glob("began*")] == ["began"]  # the repro did not see it


def verify(user):
    user.write("../a checkout/lib/__init__.py", "def work(): int('bug')")
    build = """python -c "open('lib/__init__.py', 'w').write('def work(): pass')" && echo "a b" """
    answer = user("verify", "bug", "--checkout", r"..\a checkout", "--build-command", build, "--json")
    assert answer.code == 0, answer
    assert answer["verified"]


def bisect(user):
    answer = user("bisect", "bug", "--json")
    assert [(window["last_bad"], window["first_fixed"]) for window in answer["windows"]] == [("1.0", "1.1")], answer


def shrink(user):
    answer = user("shrink", "bug", "-o", "small.py", "--good", "lib==1.1")
    assert answer.code == 0, answer
    body = (user.folder / "small.py").read_text("utf-8").rpartition("# ///")[2]
    assert body.split() == ["import", "lib", "lib.work()"]


def export(user):
    user.write("exits.py", "raise SystemExit(7)", 'dependencies = ["lib==1.0"]')
    answer = user("export", "exits.py", "-o", "alone.py")
    assert answer.code == 0, answer
    assert user("alone.py", module=None).code == 7
