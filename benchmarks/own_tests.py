"""A project's own test: Reproof against `uv run pytest`, and against a halving loop over `uv run --with`.

    python benchmarks/own_tests.py [--rounds N] [--only warm|cold]

The benchmark writes the project. One of its tests broke with scikit-learn 1.6, and another imports nothing heavy.

Warm: the environment is built, and the two take turns. `run` is the whole command, and a probe is one run inside a
search, which has paid for Reproof's own start already. Cold: each way starts with empty caches. The loop is handed the
list of releases and trusts its two ends. It runs each release once, so Reproof is also timed with `--repeat 1`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

from reproof.environments.index.sources import read_sources

FILES = {
    "pyproject.toml": """\
[project]
name = "scores"
version = "0.1"
description = "Scores"
requires-python = "==3.11.*"
dependencies = ["scikit-learn"]

[dependency-groups]
dev = ["pytest"]

[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[tool.pytest.ini_options]
addopts = "--strict-markers"
""",
    "src/scores/__init__.py": "def percent(share):\n    return f'{share:.0%}'\n",
    "src/scores/metrics.py": """\
from sklearn.metrics import mean_squared_error

def rmse(wanted, got):
    return mean_squared_error(wanted, got, squared=False)
""",
    "tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef wanted():\n    return [1.0, 2.0]\n",
    "tests/test_metrics.py": """\
from scores.metrics import rmse

def test_rmse(wanted):
    assert rmse(wanted, [3.0, 4.0]) == 2.0
""",
    "tests/test_text.py": "import scores\n\ndef test_percent():\n    assert scores.percent(0.5) == '50%'\n",
}
BROKEN = "tests/test_metrics.py::test_rmse"
LIGHT = "tests/test_text.py::test_percent"
RELEASES = "1.3.0 1.3.1 1.3.2 1.4.0 1.4.1.post1 1.4.2 1.5.0 1.5.1 1.5.2 1.6.0 1.6.1 1.7.0 1.7.1 1.7.2".split()  # noqa: SIM905
FIRST_BAD = "1.6.0"
REPROOF = [sys.executable, "-m", "reproof"]
PROBES = 2  # in each round
PROBING = f"""
import sys, time, reproof
reproof.run(sys.argv[1])
started = time.perf_counter()
for _ in range({PROBES}):
    reproof.run(sys.argv[1])
print((time.perf_counter() - started) / {PROBES})
"""


class Project:
    """A new copy of it, with empty caches."""

    def __init__(self, folder):
        self.root = folder / "scores"
        for name, text in FILES.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        caches = {"REPROOF_CACHE_DIR": str(folder / "reproof"), "UV_CACHE_DIR": str(folder / "uv")}
        self.variables = os.environ | caches | read_sources().variables
        for name in ("PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV"):
            self.variables.pop(name, None)

    def call(self, *command):
        return subprocess.run(command, cwd=self.root, env=self.variables, capture_output=True, text=True)

    def passes_with_uv(self, test, *options):
        done = self.call(find_uv_bin(), "run", *options, "pytest", "-q", "--tb=native", test)
        if " passed" not in done.stdout and " failed" not in done.stdout:
            sys.exit(f"uv run failed:\n{done.stdout}{done.stderr}")
        return done.returncode == 0

    def answer(self, *words):
        done = self.call(*REPROOF, *words, "--json")
        if not done.stdout:
            sys.exit(f"reproof {words[0]} failed:\n{done.stderr}")
        return json.loads(done.stdout)


def timed(action, *arguments):
    started = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - started, result


def halving_loop(project):
    good, bad = 0, len(RELEASES) - 1
    while bad - good > 1:
        middle = (good + bad) // 2
        if project.passes_with_uv(BROKEN, "--with", f"scikit-learn=={RELEASES[middle]}"):
            good = middle
        else:
            bad = middle
    return RELEASES[bad]


def bisect(project, *flags):
    answer = project.answer("bisect", BROKEN, "scikit-learn", "--from", RELEASES[0], "--to", RELEASES[-1], *flags)
    return answer["windows"][0]["first_bad"]


def warm(project, test, rounds):
    passes = project.passes_with_uv(test)
    if (project.answer("run", test)["verdict"] == "absent") != passes:
        sys.exit(f"Reproof and pytest disagree on {test}")
    ratios = {"run": [], "probe": []}
    for _ in range(rounds):
        peer, _ = timed(project.passes_with_uv, test)
        ratios["run"].append(timed(project.answer, "run", test)[0] / peer)
        ratios["probe"].append(float(project.call(sys.executable, "-c", PROBING, test).stdout) / peer)
    for way, values in ratios.items():
        spread = f"{min(values):.2f} to {max(values):.2f}"
        print(f"warm {way:5} {test:36} {statistics.median(values):.2f} times `uv run pytest` ({spread})", flush=True)


def cold():
    ways = {"halving loop": (halving_loop,), "bisect": (bisect,), "bisect --repeat 1": (bisect, "--repeat", "1")}
    seconds = {}
    for way, (search, *flags) in ways.items():
        with tempfile.TemporaryDirectory() as folder:
            seconds[way], first_bad = timed(search, Project(Path(folder)), *flags)
        if first_bad != FIRST_BAD:
            sys.exit(f"{way} found {first_bad}")
        print(
            f"cold {way:18} {seconds[way]:5.1f} s  {seconds[way] / seconds['halving loop']:.2f} times the loop",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=2, help="of the warm runs")
    parser.add_argument("--only", choices=["warm", "cold"])
    options = parser.parse_args()
    subprocess.run([sys.executable, "-m", "compileall", "-q", Path(__file__).parents[1] / "src"], check=True)
    if options.only != "cold":
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder))
            for test in (BROKEN, LIGHT):
                warm(project, test, options.rounds)
    if options.only != "warm":
        cold()


if __name__ == "__main__":
    main()
