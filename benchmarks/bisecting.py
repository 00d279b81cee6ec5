"""Bisecting releases: Reproof, pypi-version-bisect, and the floor.

    python benchmarks/bisecting.py [--case NAME ...] [--rounds N] [--pip]

Each way runs with empty caches, and then again. The peer runs with no pause between its checks. Its check command tries
Python 3.13, 3.9 and 3.6, which must be installed, until uv finds wheels for one. It runs each release once, so Reproof
is also timed with `--repeat 1`. `--pip` adds the peer's search over `python -m venv` and `pip install`, which takes
minutes.

The floor is what Reproof's own probes cost with no search around them. One after the other, with empty caches, uv
installs the exact versions that each had, and the script runs once.

Each row gives the medians, and the lowest and highest ratio to Reproof's time in the same round.
"""

import argparse
import contextlib
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from slow_link import slow_index
from uv import find_uv_bin

from reproof.environments.cache.store import Cache
from reproof.environments.python.interpreters import installed

PEER = "pypi-version-bisect==0.1.0"
PEERS_PYTHONS = ("3.13", "3.9", "3.6")
# Exits with 0 where the release is affected, as the peer expects.
CHECK = """
folder=$(mktemp -d); trap 'rm -rf "$folder"' EXIT
for python in {pythons}; do
  if [ "$1" = uv ]; then
    {uv} venv -q --clear -p "$python" "$folder/v" && {uv} pip install -q -p "$folder/v" --only-binary :all: "{name}==$2"
  else
    "$python" -m venv --clear "$folder/v" && "$folder/v/bin/pip" install -q --only-binary :all: "{name}==$2"
  fi 2>/dev/null || continue
  "$folder/v/bin/python" bug.py 2>&1 | grep -q {match}; exit
done
exit 1
"""


@dataclass(frozen=True)
class Case:
    package: str
    script: str
    raises: str
    match: str
    megabits: int | None = None  # per second, for downloads through a link on loopback


NUMPY = Case("numpy", "import numpy\nnumpy.float\n", "AttributeError", "has no attribute 'float'")
SCIKIT = "from sklearn.linear_model import LogisticRegression\nLogisticRegression(multi_class='ovr')\n"
CASES = {
    "numpy": NUMPY,
    "scikit-learn": Case("scikit-learn", SCIKIT, "TypeError", "unexpected keyword argument 'multi_class'"),
    "100-mbit": replace(NUMPY, megabits=100),
}


class Bench:
    def __init__(self, folder, case, variables):
        self.folder = folder
        self.case = case
        self.uv = find_uv_bin()
        self.variables = os.environ | variables
        self.variables.pop("PYTHONDONTWRITEBYTECODE", None)
        self.pythons = installed(Cache(folder))
        check = CHECK.format(
            pythons=shlex.join(map(self.path_of, PEERS_PYTHONS)),
            uv=shlex.quote(self.uv),
            name=case.package,
            match=shlex.quote(case.match),
        )
        (folder / "check.sh").write_text(check)
        (folder / "bug.py").write_text(case.script)

    def path_of(self, version):
        for python in self.pythons:
            if version in (python.version, python.minor):
                return str(python.path)
        sys.exit(f"Python {version} is not installed")

    def timed(self, commands, caches):
        """Seconds on the clock, and the last command's output."""
        # Reproof keeps uv's cache inside its own. The other two variables are for the peer and the floor.
        variables = self.variables | {f"{tool}_CACHE_DIR": f"{caches}/{tool}" for tool in ("REPROOF", "UV", "PIP")}
        started = time.perf_counter()
        for command in commands:
            done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
            if done.returncode != 0 and command[-1] != "bug.py":
                sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
        return time.perf_counter() - started, done.stdout

    def reproof(self, *flags):
        signature = ["--raises", self.case.raises, "--match", self.case.match]
        return [[sys.executable, "-m", "reproof", "bisect", "bug.py", self.case.package, *signature, *flags, "--json"]]

    def peer(self, installer):
        program = self.folder / "peer/bin/pypi-version-bisect"
        check = f"sh check.sh {installer} {{version}}"
        return [[program, "range", self.case.package, "--delay", "0", "--check-cmd", check]]

    def floor(self, probes):
        for probe in probes:
            if probe["python"]:
                pins = [f"{name}=={version}" for name, version in probe["packages"].items()]
                yield [self.uv, "venv", "-q", "--clear", "-p", self.path_of(probe["python"]), "floor"]
                yield [self.uv, "pip", "install", "-q", "--no-deps", "-p", "floor", *pins]
                yield [self.folder / "floor/bin/python", "bug.py"]


def measure(bench, rounds, with_pip):
    ways = {"reproof": bench.reproof(), "reproof --repeat 1": bench.reproof("--repeat", "1"), "peer": bench.peer("uv")}
    if with_pip:
        ways["pip loop"] = bench.peer("pip")
    cold = defaultdict(list)
    repeated = defaultdict(list)
    outputs = {}
    for _ in range(rounds):
        for way, commands in ways.items():
            with tempfile.TemporaryDirectory() as caches:
                seconds, outputs[way] = bench.timed(commands, caches)
                cold[way].append(seconds)
                repeated[way].append(bench.timed(commands, caches)[0])
        probes = json.loads(outputs["reproof"])["probes"]
        with tempfile.TemporaryDirectory() as caches:
            cold["floor"].append(bench.timed(bench.floor(probes), caches)[0])

    for way, output in outputs.items():
        first_bad = re.search(r'first_(?:bad": "|affected: )([\w.]+)', output)
        answer = {"way": way, "first_bad": first_bad and first_bad[1]}
        yield answer | figures("cold", cold, way) | figures("repeated", repeated, way)
    yield {"way": "floor", "probes": len(probes)} | figures("cold", cold, "floor")


def figures(name, times, way):
    ratios = [seconds / ours for seconds, ours in zip(times[way], times["reproof"], strict=True)]
    return {
        f"{name}_s": round(statistics.median(times[way]), 2),
        f"{name}_ratio": round(statistics.median(ratios), 2),
        f"{name}_ratio_range": [round(min(ratios), 2), round(max(ratios), 2)],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--pip", action="store_true")
    options = parser.parse_args()
    uv = find_uv_bin()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder / "peer"], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", folder / "peer", PEER], check=True)
        for name in options.case or CASES:
            case = CASES[name]
            link = slow_index(case.megabits) if case.megabits else contextlib.nullcontext({})
            with link as variables:
                for row in measure(Bench(folder, case, variables), options.rounds, options.pip):
                    print(json.dumps({"case": name} | row), flush=True)


if __name__ == "__main__":
    main()
