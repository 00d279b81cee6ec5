"""How often and how soon `reproof fuzz` finds and shrinks each bug, beside a plain hypothesis state machine.

    python benchmarks/fuzzing.py [--seeds N] [--first-seed N] [--limit S] [--jobs N] [--only SIDE] [CASE ...]

A case is a name from CASES, or the path of a repro with a campaign. Both sides use the same campaign, and their times
are from the end of the imports and the build. Reproof has its default budget. The plain machine has any number of
examples, and stops at --limit seconds of CPU. A seed on which a side fails counts as that limit.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import reproof
from reproof.environments.cache.copies import Installed
from reproof.environments.context import Context
from reproof.execution.running import environment_for
from reproof.guest.report import PATH_ENTRY
from reproof.repro.experiment import resolve

VAE = "diffsynth/models/wan_video_vae.py"
FIXED_WAN = ("diffsynth==2.0.5",)
# Each case's repro, and the property and number of steps of its shrunk finding.
CASES = {
    "wrapper": ("wan_vae", "wrapper", 2),
    "stale_cache": ("wan_vae", "history", 2),
    "tiles": ("wan_vae_tiles", "batch", 1),
    "einops": ("einops_cache_poison", "history", 2),
    "pandas": ("pandas_stale_column_cache", "history", 2),
    # With no repro: the campaigns of planted_bugs.py.
    "tally": (None, "history", 4),
    "store": (None, "history", 5),
    "shared_store": (None, "history", 5),
    "layer": (None, "history", 5),
    "meter": (None, "history", 5),
}
HEADER = '# /// script\n# requires-python = "==3.11.*"\n# dependencies = []\n# ///\n'
TIMES = ("seconds", "cpu_seconds")


def plant_stale_cache(repro, folder):
    """A checkout of the fixed VAE that clears its cache before the first video only."""
    with environment_for(resolve(repro, reproof.Overrides(requirements=FIXED_WAN)), Context.default()) as environment:
        source = (Installed(environment).site / VAE).read_text()
    (folder / VAE).parent.mkdir(parents=True)
    (folder / VAE).write_text(
        source.replace("self.clear_cache()", "hasattr(self, '_conv_num') or self.clear_cache()", 1)
    )
    return reproof.Overrides(requirements=FIXED_WAN, checkout=folder)


def planted(case, folder):
    text = Path(__file__).with_name("planted_bugs.py").read_text("utf-8")
    (folder / f"{case}.py").write_text(f"{HEADER}{text}\n\ndef campaign():\n    return {case}()\n", "utf-8")
    return folder / f"{case}.py"


def with_reproof(repro, expected, overrides, seed, folder):
    result = reproof.fuzz(repro, reproof.Effort(seed=seed, fresh=True, out=folder), overrides)
    for finding in result.findings:
        if finding.shrunk and expected in ((), (finding.broken, len(finding.steps))):
            return finding.record
    return None


def with_plain_machine(repro, environment, seed, limit, folder):
    command = [environment.executable, Path(__file__).with_name("plain_machine.py"), repro.path, str(seed), str(limit)]
    variables = os.environ | {"PYTHONPATH": PATH_ENTRY, "OMP_NUM_THREADS": "1"}
    out = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=True).stdout
    figures = json.loads(out.splitlines()[-1])
    return figures if "seconds" in figures else None


def summary(runs, limit):
    """Medians, and the slowest seed. The calls are those of the seeds that got there, without screened sequences."""
    successes = [figures for figures in runs if figures]
    failures = [dict.fromkeys(TIMES, limit)] * (len(runs) - len(successes))
    spent = {key: [figures[key] for figures in successes + failures] for key in TIMES}
    return {
        "shrunk": len(successes),
        **{key: round(statistics.median(values), 2) for key, values in spent.items()},
        "slowest": round(max(spent["seconds"]), 2),
        "calls": statistics.median(figures["calls"] for figures in successes) if successes else None,
    }


def measure(case, options, pool, folder):
    name, *expected = CASES.get(case, (case,))
    repro = reproof.load(name or planted(case, folder))
    overrides = plant_stale_cache(repro, folder / "tree") if case == "stale_cache" else reproof.Overrides()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with environment_for(resolve(repro, overrides), Context.default()) as environment:
        sides = {
            "reproof": lambda seed: with_reproof(repro, tuple(expected), overrides, seed, folder),
            "plain": lambda seed: with_plain_machine(repro, environment, seed, options.limit, folder),
        }
        chosen = [options.only] if options.only else sides
        row = {side: summary(list(pool.map(sides[side], seeds)), options.limit) for side in chosen}
    if not options.only:
        row["ratio"] = {key: round(row["plain"][key] / row["reproof"][key], 1) for key in TIMES}
    return {"case": case, "seeds": options.seeds, **row}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--limit", type=float, default=30)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", choices=("reproof", "plain"))
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        for case in options.cases:
            with tempfile.TemporaryDirectory() as folder:
                print(json.dumps(measure(case, options, pool, Path(folder))), flush=True)


if __name__ == "__main__":
    main()
