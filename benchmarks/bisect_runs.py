"""How many runs a bisection needs, over commits and between two environments. The repro counts its own runs.

    python benchmarks/bisect_runs.py [--case commits|environments] [--rounds N] [--seconds S]

commits: 3 of 200 commits change the file that the repro loads, and each of them in turn brings the bug. The peer is
`git bisect run`, which takes the two ends on trust and knows the failure by the exit code. It is also given the file's
path, which its user must know.

environments: all of 100 packages change, and one of them, chosen at random, brings the bug. The peer is a plain halving
of the list, with uv installing each mixture, after a run of each end.

The peers run each point once. So does Reproof here, except in the rows that say "by default", where it repeats the two
sides of the edge to rule out luck.
"""

import argparse
import itertools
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

GOOD = "def work(): return 1\n"
BAD = "def work(): return 2\n"
COMMITS = 200
CHANGING = (37, 111, 172)  # the commits that change the loaded file
PACKAGES = 100
ONCE = ("--repeat", "1")


class Project:
    def __init__(self, root, seconds):
        self.folder = root / "project"
        self.counter = root / "counter" / "runs"
        self.seconds = seconds
        self.folder.mkdir()
        self.counter.parent.mkdir()
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
        self.variables["REPROOF_CACHE_DIR"] = str(root / "cache")
        self.variables["UV_CACHE_DIR"] = str(root / "uv")  # for the peer: Reproof keeps uv's cache inside its own
        self.variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.folder)}
        self.variables["PYTHONDONTWRITEBYTECODE"] = "1"  # a checkout within a second would keep stale bytecode

    def write_repro(self, body):
        count = f"import time\nopen({str(self.counter)!r}, 'a').write('.')\ntime.sleep({self.seconds})\n"
        (self.folder / "bug.py").write_text(count + body)

    def run(self, *command, **variables):
        return subprocess.run(command, cwd=self.folder, env=self.variables | variables, capture_output=True, text=True)

    def reproof(self, *words):
        flags = ["--json", "--fresh", "--allow-write", self.counter.parent]
        return json.loads(self.run(sys.executable, "-m", "reproof", "bisect", "bug.py", *words, *flags).stdout)

    def measure(self, search, expected):
        self.counter.write_text("")
        started = time.perf_counter()
        answer = search()
        assert answer == expected, (answer, expected)
        return len(self.counter.read_text()), time.perf_counter() - started


def commits(project, number):
    tree = project.folder / "tree"
    culprit = CHANGING[number % len(CHANGING)]
    shas = [commit(tree, "start", {"lib/__init__.py": GOOD})]
    for place in range(1, COMMITS + 1):
        path = "lib/__init__.py" if place in CHANGING else f"lib/other{place % 20}.py"
        shas.append(commit(tree, "change", {path: f"{BAD if place >= culprit else GOOD}# {place}\n"}))
    project.write_repro("import lib\nassert lib.work() == 1\n")

    def ours(*words):
        return project.reproof("lib", "--git", tree, "--from", shas[0], *words)["windows"][0]["first_bad"]

    def peer(*paths):
        git(tree, "bisect", "start", shas[-1], shas[0], "--", *paths)
        project.run("git", "-C", tree, "bisect", "run", sys.executable, project.folder / "bug.py", PYTHONPATH=str(tree))
        first_bad = git(tree, "rev-parse", "refs/bisect/bad").strip()
        git(tree, "bisect", "reset")
        return first_bad

    ways = {
        "reproof, by default": ours,
        "reproof": lambda: ours(*ONCE),
        "reproof, with a signature": lambda: ours(*ONCE, "--raises", "AssertionError"),
        "git bisect run": peer,
        "git bisect run, given the path": lambda: peer("lib/__init__.py"),
    }
    return {way: project.measure(search, shas[culprit]) for way, search in ways.items()}


def environments(project, number):
    names = [f"package{place:02}" for place in range(PACKAGES)]
    culprit = random.Random(number).choice(names)
    uv = find_uv_bin()
    for name, version in itertools.product(names, "12"):
        code = BAD if (name, version) == (culprit, "2") else GOOD
        filename, data = wheel_bytes(name, version, {f"{name}/__init__.py": code})
        (project.folder / filename).write_bytes(data)

    def listed(path, taken):
        (project.folder / path).write_text("".join(f"{name}=={2 if name in taken else 1}\n" for name in names))
        return path

    def ours(imported, *words):
        project.write_repro(f"import {', '.join(imported)}\nassert {culprit}.work() == 1\n")
        ends = "--good-env", listed("good.txt", []), "--bad-env", listed("bad.txt", names)
        return project.reproof(*ends, *words)["package"]

    def fails(taken):
        project.run(uv, "pip", "sync", "-p", "venv", "--no-index", "--find-links", ".", listed("mixture.txt", taken))
        return project.run(project.folder / "venv/bin/python", "bug.py").returncode != 0

    def peer():
        project.run(uv, "venv", "-p", sys.executable, "venv")
        assert fails(names)
        assert not fails([])
        low = 0
        high = len(names)
        while high - low > 1:
            middle = (low + high) // 2
            if fails(names[:middle]):
                high = middle
            else:
                low = middle
        return names[low]

    few = sorted({culprit, *random.Random(number).sample(names, 9)})
    ways = {
        "reproof, by default": lambda: ours(names),
        "reproof": lambda: ours(names, *ONCE),
        "reproof, 10 imported": lambda: ours(few, *ONCE),
        "plain halving": peer,
    }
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
            runs, seconds = zip(*(measured[way] for measured in rounds), strict=True)
            figures = {"runs": runs, "median_s": round(statistics.median(seconds), 2)}
            print(json.dumps({"case": case, "way": way} | figures), flush=True)


if __name__ == "__main__":
    main()
