"""`verify wan_vae` against `run wan_vae`, with every environment built.

    python benchmarks/main_job.py [--rounds N]

The commands take turns. Each row gives the median, and the range of its ratios to `run` in the same round. `verify`
with a stored baseline is what a maintainer waits for after each edit of a fix.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
VERIFY = ["verify", "wan_vae", "--with", "diffsynth==2.0.5"]
COMMANDS = {
    "run": ["run", "wan_vae"],
    "verify --fresh": [*VERIFY, "--fresh"],
    "verify, baseline stored": VERIFY,
}


def answer_of(words):
    command = [sys.executable, "-m", "reproof", *words, "--json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def seconds_for(words):
    started = time.perf_counter()
    answer = answer_of(words)
    if words == VERIFY and not answer["before"]["cached"]:
        sys.exit("the baseline was not stored")
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "src"], check=True)
    answer_of(COMMANDS["run"])  # these two build the environments and their bytecode
    answer_of(VERIFY)
    rounds = [{name: seconds_for(words) for name, words in COMMANDS.items()} for _ in range(options.rounds)]
    for name in COMMANDS:
        seconds = statistics.median(times[name] for times in rounds)
        ratios = [times[name] / times["run"] for times in rounds]
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        print(f"{name:24} {seconds:5.1f} s  {statistics.median(ratios):.1f} times `run` ({spread})")


if __name__ == "__main__":
    main()
