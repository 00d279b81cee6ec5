"""The plugin's line to the harness, which needs Python 3.11 or later and so runs in a process of its own."""

import os
import shutil
import subprocess
import sys
from typing import Optional, Type, TypeVar

import pytest

import reproof
from reproof.protocol import codec
from reproof.protocol.questions import Refusal

PYTHON_VARIABLE = "REPROOF_PYTHON"
_NEWER_PYTHONS = [f"python3.{minor}" for minor in range(11, 20)]
# Last on the path, since this folder may be another Python's site-packages.
_START = "import sys; sys.path.append(sys.argv[1]); from reproof.plain_pytest.answering import serve; serve()"

Answer = TypeVar("Answer")


def harness_python() -> Optional[str]:
    if os.environ.get(PYTHON_VARIABLE):
        return os.environ[PYTHON_VARIABLE]
    if sys.version_info >= (3, 11):
        return sys.executable
    programs = (shutil.which(name, path=folder) for folder in os.get_exec_path() for name in _NEWER_PYTHONS)
    return next((program for program in programs if program and _starts(program)), None)


def _starts(program: str) -> bool:
    """A version manager leaves a program on the path for each Python, also for those that are switched off."""
    return subprocess.run([program, "-V"], capture_output=True).returncode == 0


class Harness:
    def __init__(self, python: str) -> None:
        source = os.path.dirname(os.path.abspath(next(iter(reproof.__path__))))
        # The repro's own path reaches it with each question. Here it could hide the harness's libraries.
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self._process = subprocess.Popen(
            [python, "-P", "-c", _START, source],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=variables,
            encoding="ascii",
        )

    def ask(self, question: object, expected: Type[Answer]) -> Answer:
        assert self._process.stdin and self._process.stdout
        print(codec.write(question), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        answer = codec.read(line, object) if line else Refusal("Reproof stopped; its error is above")
        if isinstance(answer, Refusal):
            raise pytest.UsageError(answer.message)
        assert isinstance(answer, expected)
        return answer

    def close(self) -> None:
        """A repro that is still running ends with the harness."""
        self._process.kill()
        self._process.communicate()
