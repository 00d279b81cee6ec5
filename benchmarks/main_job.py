"""`run wan_vae` and `verify wan_vae`, against an earlier revision of Reproof, with every environment built.

    python benchmarks/main_job.py [--against REVISION] [--rounds N]

The two revisions take turns. Times are the best of the rounds; one round takes about four minutes on two cores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
RUN, VERIFY = ["run", "wan_vae"], ["verify", "wan_vae", "--with", "diffsynth==2.0.5"]


def timed(tree, words):
    """The seconds, and each side's verdict and tests."""
    command, variables = [sys.executable, "-m", "reproof", *words, "--json"], {"PYTHONPATH": str(tree / "src")}
    started = time.perf_counter()
    done = subprocess.run(command, cwd=tree, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed in {tree}:\n{done.stdout}{done.stderr}")
    seconds, answer = time.perf_counter() - started, json.loads(done.stdout)
    sides = [answer[side] for side in ("before", "after") if side in answer] or [answer]
    return seconds, [(side["verdict"], side["tests"]) for side in sides]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="6a8f6fa", metavar="REVISION")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        old = Path(folder)
        archive = subprocess.run(["git", "archive", options.against], cwd=ROOT, capture_output=True, check=True)
        subprocess.run(["tar", "x"], input=archive.stdout, cwd=old, check=True)
        for tree in (old, ROOT):
            subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "src"], check=True)
        jobs = {
            "old run": (old, RUN),
            "run": (ROOT, RUN),
            "old verify": (old, VERIFY),
            "verify --fresh": (ROOT, [*VERIFY, "--fresh"]),
            "verify, baseline unchanged": (ROOT, VERIFY),
        }
        rounds = [{name: timed(*job) for name, job in jobs.items()} for _ in range(options.rounds)]
    best = {name: min(each[name][0] for each in rounds) for name in jobs}
    for name in (name for name in jobs if not name.startswith("old")):
        earlier = "old run" if name == "run" else "old verify"
        same = "the same" if all(each[name][1] == each[earlier][1] for each in rounds) else "OTHER"
        ratio = best[earlier] / best[name]
        print(f"{name:27} {best[earlier]:5.1f} s -> {best[name]:5.1f} s  {ratio:.1f}x, with {same} verdicts and tests")


if __name__ == "__main__":
    main()
