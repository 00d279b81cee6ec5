"""A user at a terminal: a folder of their own, their own caches, and the `reproof` command."""

import json
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
HERE = ("--interpreter", sys.executable)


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
        assert (self.code, self.out, len(lines)) == (2, "", 1), self
        assert all(word in lines[0] for word in words), lines[0]
        return True


@dataclass
class User:
    folder: Path
    variables: dict

    def write(self, name, body="", header=None):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = ["/// script", *textwrap.dedent(header).strip().splitlines(), "///"] if header is not None else []
        path.write_text("".join(f"# {line}".rstrip() + "\n" for line in lines) + textwrap.dedent(body), "utf-8")
        return path

    def start(self, *words, module="reproof", **options):
        command = [sys.executable, "-m", module, *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, env=self.variables, **({"cwd": self.folder} | pipes | options))

    def __call__(self, *words, **options):
        return finish(self.start(*words, **options))

    def run(self, *words):
        return self("run", "--json", *words)

    def judge(self, body, *words, header=None):
        """Run a new repro in the tests' own environment."""
        return self.run(self.write("bug.py", body, header), *HERE, *words)


def finish(process):
    try:
        out, err = process.communicate(timeout=1200)
    finally:
        process.kill()
    return Answer(process.returncode, out, err)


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
