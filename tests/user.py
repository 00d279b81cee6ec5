"""A user at a terminal: a folder of their own, their own caches, and the `reproof` command."""

import contextlib
import io
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil
import pytest

from reproof.cli.main import main

ROOT = Path(__file__).parents[1]
# Loading the plugins of all that is installed would double the start of pytest and of hypothesis.
NO_PLUGINS = dict.fromkeys(["PYTEST_DISABLE_PLUGIN_AUTOLOAD", "HYPOTHESIS_NO_PLUGINS"], "no-plugins")
HERE = ("--interpreter", sys.executable, *(f"--pass-env={name}" for name in NO_PLUGINS))
OWN = f"{sys.version_info.major}.{sys.version_info.minor}"
TIME_LIMIT = 1200  # seconds for one command, so that a hang fails its test
READ_ONCE = ("PYTHON", "LD_", "CUDA_", "LANG", "LC_", "TZ")  # a running process misses a change to these variables
INTERRUPTED = 130
OUTSIDE = "outside"  # beside the user's folder
RUNS_REPROS = ("run", "verify", "bisect", "explain", "fuzz", "shrink", "export", "matrix")


@dataclass
class Answer:
    code: int
    out: str
    err: str

    @property
    def documents(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def __getitem__(self, key):
        assert len(self.documents) == 1, self
        return self.documents[0][key]

    def is_refusal(self, *words):
        """Exit 2 and one line, which has all these words."""
        lines = [line for line in self.err.splitlines() if not line.startswith("[")]
        assert self.code == 2, self
        assert self.out == "", self
        assert len(lines) == 1, self
        assert all(word in lines[0] for word in words), lines[0]
        return True


@dataclass
class User:
    folder: Path
    variables: dict
    in_process: bool = False

    @property
    def outside(self):
        """Where a repro can leave a file for the test. From now on, the user's commands get --allow-write for it."""
        folder = self.folder.with_name(OUTSIDE)
        folder.mkdir(exist_ok=True)
        return folder

    def allowing_writes(self, words):
        """The words of a command, with --allow-write where the test uses `outside`."""
        words = [str(word) for word in words]
        if words and words[0] in RUNS_REPROS and self.folder.with_name(OUTSIDE).exists():
            words.insert(1, f"--allow-write={self.outside}")
        return words

    def write(self, name, body="", header=None):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = ["/// script", *textwrap.dedent(header).strip().splitlines(), "///"] if header is not None else []
        path.write_text("".join(f"# {line}".rstrip() + "\n" for line in lines) + textwrap.dedent(body), "utf-8")
        return path

    def start(self, *words, module="reproof", **options):
        command = [sys.executable, "-m", module, *self.allowing_writes(words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, env=self.variables, **({"cwd": self.folder} | pipes | options))

    def __call__(self, *words, **options):
        """Run a command to its end: in this process, unless an option or a variable needs a new one."""
        changed = {name for name, value in self.variables.items() if os.environ.get(name) != value}
        if not self.in_process or options.keys() - {"cwd"} or any(name.startswith(READ_ONCE) for name in changed):
            return finish(self.start(*words, **options))
        return call_main(self.allowing_writes(words), options.get("cwd", self.folder), self.variables)

    def run(self, *words):
        return self("run", "--json", *words)

    def judge(self, body, *words, header=None):
        """Run a new repro in the tests' own environment."""
        return self.run(self.write("bug.py", body, header), *HERE, *words)


def call_main(words, folder, variables):
    """What `reproof WORDS` would answer. It swaps the state of the whole process, so only one call runs at a time."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True) for _ in range(2))
    with (
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, variables, clear=True),
        mock.patch.object(tempfile, "tempdir", None),
        mock.patch.multiple(sys, stdin=io.TextIOWrapper(io.BytesIO()), stdout=out, stderr=err),
        warnings_and_logs_on_stderr(),
        time_limit(),
    ):
        try:
            code = main(words)
        except SystemExit as exit:
            code = exit.code or 0
    if code == INTERRUPTED:  # the Ctrl-C was meant for pytest
        raise KeyboardInterrupt
    return Answer(code, *(stream.buffer.getvalue().decode() for stream in (out, err)))


@contextlib.contextmanager
def warnings_and_logs_on_stderr():
    """pytest collects both, which would hide from a test the lines that a user sees."""
    with warnings.catch_warnings(), mock.patch.object(logging.root, "handlers", []):
        for hidden_by_default in (DeprecationWarning, PendingDeprecationWarning):
            warnings.simplefilter("ignore", hidden_by_default)
        warnings.showwarning = lambda *facts: sys.stderr.write(warnings.formatwarning(*facts[:4]))
        yield


@contextlib.contextmanager
def time_limit():
    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"the command ran for {TIME_LIMIT} s"))
    signal.alarm(TIME_LIMIT)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


def finish(process):
    try:
        out, err = process.communicate(timeout=TIME_LIMIT)
    finally:
        process.kill()
    return Answer(process.returncode, out, err)


def go_on_after(progress, process, user):
    """Let a repro that is `waiting` end, once standard error has shown the progress."""
    assert any(progress in line for line in process.stderr)
    (user.outside / "go").touch()
    return finish(process)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
