"""What a signal does to `reproof capture`, and to the command that it runs."""

import os
import signal
import subprocess
import sys

import pytest

from tests.user import INTERRUPTED, eventually, finish

SAVING = """
import pathlib, signal, sys, time
received = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, frame: received.append(number))
pathlib.Path("ready").touch()
while not received:
    time.sleep(0.02)
time.sleep(1)
pathlib.Path("checkpoint").write_text(repr(received))
"""


def start(user, *words, terminal=None):
    def prepare():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        if terminal:
            os.close(os.open(terminal, os.O_RDWR))  # the first one that a session opens becomes its own

    return user.start(*words, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=prepare)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_the_recording_is_private_and_is_removed_after_an_interrupt(user, tmp_path, number):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    user.variables["TMPDIR"] = str(temporary)
    user.write(
        "run.py", "import time\ntry:\n    int('zorvath')\nexcept ValueError as e:\n    print(e)\ntime.sleep(600)"
    )
    command = ("capture", "bug", "--", sys.executable, "run.py")
    process = start(user, *command)
    assert eventually(lambda: list(temporary.glob("*/*.fate")))
    assert not [path for path in temporary.rglob("*") if path.stat().st_mode & 0o077]
    os.kill(process.pid, number)
    assert finish(process).code == INTERRUPTED
    assert not list(temporary.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_gets_a_signal_once_and_saves_in_peace(user, send, number):
    user.write("run.py", SAVING)
    process = start(user, "capture", "bug", "--", sys.executable, "run.py")
    assert eventually((user.folder / "ready").exists)
    send(process.pid, number)
    assert finish(process).code == INTERRUPTED
    assert (user.folder / "checkpoint").read_text() == repr([number.value])


@pytest.mark.slow
def test_so_it_does_after_ctrl_c_in_a_terminal(user):
    user.write("run.py", SAVING)
    keyboard, terminal = os.openpty()
    process = start(user, "capture", "bug", "--", sys.executable, "run.py", terminal=os.ttyname(terminal))
    assert eventually((user.folder / "ready").exists)
    os.write(keyboard, b"\x03")
    answer = finish(process)
    os.close(keyboard)
    os.close(terminal)
    assert answer.code == INTERRUPTED
    assert (user.folder / "checkpoint").read_text() == repr([signal.SIGINT.value])
