"""How many runs a bisection needs, over commits and between two environments. The repro counts its own runs.

    python benchmarks/bisect_runs.py [--case commits|environments] [--rounds N] [--seconds S]

commits: 3 of 200 commits change the file that the repro loads, and each of them in turn brings the bug. The peer is
`git bisect run`, which takes the two ends on trust and knows the failure by the exit code. It is also given the file's
path, which its user must know.

environments: all of 100 packages change, and one of them, chosen at random, brings the bug. The peer is a plain halving
of the list, with uv installing each mixture, after a run of each end.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.packages import commit, git, wheel_bytes

GOOD, BAD = "def work(): return 1\n", "def work(): return 2\n"
COMMITS, CHANGING, PACKAGES = 200, (37, 111, 172), 100


class Project:
    def __init__(self, root, seconds):
        self.folder, self.counter, self.seconds = root / "project", root / "runs", seconds
        self.folder.mkdir()
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
        self.variables |= {"REPROOF_CACHE_DIR": str(root / "cache"), "UV_CACHE_DIR": str(root / "uv")}
        self.variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.folder)}
        self.variables["PYTHONDONTWRITEBYTECODE"] = "1"  # a checkout within a second would keep stale bytecode

    def write_repro(self, body):
        count = f"import time\nopen({str(self.counter)!r}, 'a').write('.')\ntime.sleep({self.seconds})\n"
        (self.folder / "bug.py").write_text(count + body)

    def run(self, *command, **variables):
        return subprocess.run(command, cwd=self.folder, env=self.variables | variables, capture_output=True, text=True)

    def reproof(self, *words):
        return json.loads(self.run(sys.executable, "-m", "reproof", "bisect", "bug.py", "--json", *words).stdout)

    def measure(self, search, expected):
        self.counter.write_text("")
        started, found = time.perf_counter(), search()
        assert found == expected, (found, expected)
        return len(self.counter.read_text()), time.perf_counter() - started


def commits(project, number):
    tree, culprit = project.folder / "tree", CHANGING[number % len(CHANGING)]
    shas = [commit(tree, "start", {"lib/__init__.py": GOOD})]
    for place in range(1, COMMITS + 1):
        path = "lib/__init__.py" if place in CHANGING else f"lib/other{place % 20}.py"
        shas.append(commit(tree, "change", {path: f"{BAD if place >= culprit else GOOD}# {place}\n"}))
    project.write_repro("import lib\nassert lib.work() == 1\n")

    def ours(*words):
        return project.reproof("lib", "--git", tree, "--from", shas[0], "--fresh", *words)["windows"][0]["first_bad"]

    def peer(*paths):
        git(tree, "bisect", "start", shas[-1], shas[0], "--", *paths)
        project.run("git", "-C", tree, "bisect", "run", sys.executable, project.folder / "bug.py", PYTHONPATH=str(tree))
        found = git(tree, "rev-parse", "refs/bisect/bad").strip()
        git(tree, "bisect", "reset")
        return found

    ways = {"reproof": ours, "reproof, with a signature": lambda: ours("--raises", "AssertionError")}
    ways |= {"git bisect run": peer, "git bisect run, given the path": lambda: peer("lib/__init__.py")}
    return {way: project.measure(search, shas[culprit]) for way, search in ways.items()}


def environments(project, number):
    names = [f"package{place:02}" for place in range(PACKAGES)]
    culprit, uv = random.Random(number).choice(names), find_uv_bin()
    for name, version in ((name, version) for name in names for version in "12"):
        code = BAD if (name, version) == (culprit, "2") else GOOD
        filename, data = wheel_bytes(name, version, {f"{name}/__init__.py": code})
        (project.folder / filename).write_bytes(data)

    def listed(path, taken):
        (project.folder / path).write_text("".join(f"{name}=={1 + (name in taken)}\n" for name in names))
        return path

    def ours(imported):
        project.write_repro(f"import {', '.join(imported)}\nassert {culprit}.work() == 1\n")
        ends = "--good-env", listed("good.txt", []), "--bad-env", listed("bad.txt", names)
        return project.reproof(*ends, "--fresh")["package"]

    def fails(taken):
        project.run(uv, "pip", "sync", "-p", "venv", "--no-index", "--find-links", ".", listed("mixture.txt", taken))
        return project.run(project.folder / "venv/bin/python", "bug.py").returncode != 0

    def peer():
        project.run(uv, "venv", "-p", sys.executable, "venv")
        low, high = 0, len(names)
        assert fails(names) > fails([])
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if fails(names[:middle]) else (middle, high)
        return names[low]

    few = sorted({culprit, *random.Random(number).sample(names, 9)})
    ways = {"reproof": lambda: ours(names), "reproof, 10 imported": lambda: ours(few), "plain halving": peer}
    return {way: project.measure(search, culprit) for way, search in ways.items()}


def main():
    cases = {"commits": commits, "environments": environments}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--case", action="append", choices=cases, help="default: both")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0, help="that each run of the repro takes")
    options = parser.parse_args()
    for case in options.case or cases:
        rounds = []
        for number in range(options.rounds):
            with tempfile.TemporaryDirectory() as root:
                rounds.append(cases[case](Project(Path(root), options.seconds), number))
        for way in rounds[0]:
            runs, seconds = zip(*(each[way] for each in rounds), strict=True)
            figures = {"runs": runs, "median_s": round(statistics.median(seconds), 2)}
            print(json.dumps({"case": case, "way": way} | figures), flush=True)


if __name__ == "__main__":
    main()
