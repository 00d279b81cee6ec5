"""Starts keeper processes. One can be started ahead of need, while the harness is still importing."""

import os
import subprocess
import sys

_KEEPER = os.path.join(os.path.dirname(__file__), "keeper.py")  # noqa: PTH118, PTH120
_idle: list[subprocess.Popen[bytes]] = []


def start_ahead() -> None:
    _idle.append(_start("ahead"))


def take() -> subprocess.Popen[bytes]:
    try:
        return _idle.pop()
    except IndexError:
        return _start()


def _start(*words: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", _KEEPER, *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for us; a repro that saw it would be judged by it
    )
