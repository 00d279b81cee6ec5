"""Bisecting releases: Reproof, pypi-version-bisect, and the floor.

    python benchmarks/bisecting.py [--case NAME ...] [--rounds N] [--pip]

Each way runs with empty caches, and then again. The peer runs with no pause between its checks. Its check command tries
the installed Pythons from the newest down until uv finds wheels for one. `--pip` adds the same search over
`python -m venv` and `pip install`, which takes minutes.

The floor is what Reproof's own probes cost with no search around them: one after the other, with empty caches, uv
installs the exact versions that each had, and the script runs. A search that overlaps them can go below it.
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
from dataclasses import dataclass
from pathlib import Path

from slow_link import slow_index
from uv import find_uv_bin

from reproof.environments.cache.store import Cache
from reproof.environments.python.interpreters import installed

PEER = "pypi-version-bisect==0.1.0"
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


NUMPY = "numpy", "import numpy\nnumpy.float\n", "AttributeError", "has no attribute 'float'"
SCIKIT = "from sklearn.linear_model import LogisticRegression\nLogisticRegression(multi_class='ovr')\n"
CASES = {
    "numpy": Case(*NUMPY),
    "scikit-learn": Case("scikit-learn", SCIKIT, "TypeError", "unexpected keyword argument 'multi_class'"),
    "100-mbit": Case(*NUMPY, megabits=100),
}


class Bench:
    def __init__(self, folder, case, variables):
        self.folder, self.case, self.uv = folder, case, find_uv_bin()
        self.variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        self.variables |= variables
        self.pythons = {each.version: str(each.path) for each in reversed(installed(Cache(folder)))}
        newest = {int(version.split(".")[1]): path for version, path in self.pythons.items()}
        pythons = shlex.join(newest[minor] for minor in sorted(newest, reverse=True))
        facts = {"pythons": pythons, "uv": shlex.quote(self.uv), "name": case.package, "match": shlex.quote(case.match)}
        (folder / "check.sh").write_text(CHECK.format(**facts))
        (folder / "bug.py").write_text(case.script)

    def timed(self, commands, caches):
        """Seconds on the clock, and the last command's output."""
        variables = self.variables | {f"{tool}_CACHE_DIR": f"{caches}/{tool}" for tool in ("REPROOF", "UV", "PIP")}
        started = time.perf_counter()
        for command in commands:
            done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
            if done.returncode != 0 and command[-1] != "bug.py":
                sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
        return time.perf_counter() - started, done.stdout

    def reproof(self):
        signature = ["--raises", self.case.raises, "--match", self.case.match]
        return [[sys.executable, "-m", "reproof", "bisect", "bug.py", self.case.package, *signature, "--json"]]

    def peer(self, installer):
        program = self.folder / "peer/bin/pypi-version-bisect"
        return [
            [program, "range", self.case.package, "--delay", "0", "--check-cmd", f"sh check.sh {installer} {{version}}"]
        ]

    def floor(self, probes):
        for probe in (probe for probe in probes if probe["python"] in self.pythons):
            pins = [f"{name}=={version}" for name, version in probe["packages"].items()]
            yield [self.uv, "venv", "-q", "--clear", "-p", self.pythons[probe["python"]], "floor"]
            yield [self.uv, "pip", "install", "-q", "--no-deps", "-p", "floor", *pins]
            yield [self.folder / "floor/bin/python", "bug.py"]


def measure(bench, rounds, pip):
    ways = {"reproof": bench.reproof(), "peer": bench.peer("uv")} | ({"pip loop": bench.peer("pip")} if pip else {})
    times, answers = {way: [] for way in [*ways, "floor"]}, {}
    for _ in range(rounds):
        for way, commands in ways.items():
            with tempfile.TemporaryDirectory() as caches:
                (cold, answers[way]), (repeated, _) = bench.timed(commands, caches), bench.timed(commands, caches)
            times[way].append((cold, repeated))
        with tempfile.TemporaryDirectory() as caches:
            times["floor"].append([bench.timed(bench.floor(json.loads(answers["reproof"])["probes"]), caches)[0]])
    medians = {way: [statistics.median(column) for column in zip(*rows, strict=True)] for way, rows in times.items()}
    for way, figures in medians.items():
        found = re.search(r'first_(?:bad": "|affected: )([\w.]+)', answers.get(way, ""))
        row = {"way": way} | ({"first_bad": found and found[1]} if way in answers else {})
        row |= {"probes": len(json.loads(answers[way])["probes"])} if way == "reproof" else {}
        for key, seconds, ours in zip(("cold", "repeated"), figures, medians["reproof"], strict=False):
            row |= {f"{key}_s": round(seconds, 2), f"{key}_ratio": round(seconds / ours, 2)}
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--pip", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, uv = Path(name), find_uv_bin()
        subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder / "peer"], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", folder / "peer", PEER], check=True)
        for key in options.case or CASES:
            case = CASES[key]
            with slow_index(case.megabits) if case.megabits else contextlib.nullcontext({}) as variables:
                for row in measure(Bench(folder, case, variables), options.rounds, options.pip):
                    print(json.dumps({"case": key} | row), flush=True)


if __name__ == "__main__":
    main()
