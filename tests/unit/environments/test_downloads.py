"""No large download starts without a word."""

import io
import sys
from pathlib import Path

import pytest

from reproof.cli.progress import Steps
from reproof.environments.cache.store import Cache
from reproof.environments.index.release import Release, pythons_for


@pytest.fixture
def heavy(user, index, monkeypatch):
    """A script whose package needs a CUDA library. A kilobyte counts as a gigabyte."""
    monkeypatch.setattr("reproof.environments.install.downloads.GB", 1000)
    index.add("nvidia-cublas", "1.0", "#" * 2000)
    index.add("lib", "1.0", requires=["nvidia-cublas"])
    return user.write("bug.py", "import lib", 'dependencies = ["lib"]')


def installs(answer):
    return "lib" in answer["environment"]["packages"]


def test_a_large_download_is_announced_once(user, heavy):
    answer = user.run(heavy)
    assert installs(answer)
    assert "GB of downloads" in answer.err
    assert "CPU build" in answer.err


def test_what_the_package_store_has_is_no_download(user, heavy):
    user.run(heavy)
    for environment in Cache(Path(user.variables["REPROOF_CACHE_DIR"])).entries("environments"):
        environment.remove()
    assert installs(user.run(heavy, "--max-download", "0"))


@pytest.mark.parametrize("sizes", [True, False], ids=["sizes listed", "sizes asked for"])
def test_the_limit_holds(user, index, heavy, sizes):
    index.omitted = () if sizes else ("size",)
    answer = user.run(heavy, "--max-download", "2")
    assert answer["verdict"] == "untestable"
    assert "--max-download 2" in answer["reason"]
    assert installs(user.run(heavy, "--max-download", "5"))


def test_a_no_installs_nothing(user, heavy, monkeypatch):
    monkeypatch.setattr(Steps, "announce", lambda self, notice, ask: not ask)
    assert "declined" in user.run(heavy)["reason"]
    assert installs(user.run(heavy, "--max-download", "5"))


@pytest.mark.parametrize(("typed", "agreed"), [("Y\n", True), ("\n", False), ("", False)])
def test_a_terminal_is_asked(monkeypatch, typed, agreed):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    monkeypatch.setattr(sys, "stderr", Terminal())
    assert Steps(print).announce("it is large", True) is agreed


def test_the_python_with_a_cpu_build_comes_first():
    release = Release("2.0", dict.fromkeys(["3.10", "3.11", "3.12"]), tied=True, light=["3.12"])
    assert pythons_for(release, "3.11") == ["3.12", "3.11", "3.10"]
