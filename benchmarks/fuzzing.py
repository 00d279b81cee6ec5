"""How often and how soon `reproof fuzz` finds and shrinks each bug, beside a plain hypothesis state machine.

    python benchmarks/fuzzing.py [--seeds N] [--jobs N] [CASE ...]

Times are from the end of the imports and the build. Both sides use the same campaign, and get 30 s.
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

LIMIT = 30
VAE = "diffsynth/models/wan_video_vae.py"
FIXED_WAN = ("diffsynth==2.0.5",)
# Each case's repro, and the property and number of steps of its shrunk finding.
CASES = {
    "wrapper": ("wan_vae", "wrapper", 2),
    "stale cache": ("wan_vae", "history", 2),
    "tiles": ("wan_vae_tiles", "batch", 1),
    "einops": ("einops_cache_poison", "history", 2),
    "pandas": ("pandas_stale_column_cache", "history", 2),
}


def plant_stale_cache(repro, folder):
    """A checkout of the fixed VAE that clears its cache before the first video only."""
    with environment_for(resolve(repro, reproof.Overrides(requirements=FIXED_WAN)), Context.default()) as environment:
        source = (Installed(environment).site / VAE).read_text()
    (folder / VAE).parent.mkdir(parents=True)
    (folder / VAE).write_text(
        source.replace("self.clear_cache()", "hasattr(self, '_conv_num') or self.clear_cache()", 1)
    )
    return reproof.Overrides(requirements=FIXED_WAN, checkout=folder)


def with_reproof(case, overrides, seed, folder):
    name, broken, steps = CASES[case]
    result = reproof.fuzz(name, reproof.Effort(seconds=LIMIT, seed=seed, fresh=True, out=folder), overrides)
    right = [each for each in result.findings if (each.broken, len(each.steps), each.shrunk) == (broken, steps, True)]
    return right[0].seconds if right else None


def with_plain_machine(repro, environment, seed, folder):
    command = [environment.executable, Path(__file__).with_name("plain_machine.py"), repro.path, str(seed), str(LIMIT)]
    variables = os.environ | {"PYTHONPATH": PATH_ENTRY, "OMP_NUM_THREADS": "1"}
    out = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=True).stdout
    return json.loads(out.splitlines()[-1]).get("shrunk")


def summary(times):
    """A seed that did not get there counts as the limit."""
    spent = [LIMIT if each is None else each for each in times]
    return {
        "shrunk": len(times) - times.count(None),
        "median_s": round(statistics.median(spent), 1),
        "max_s": round(max(spent), 1),
    }


def measure(case, seeds, pool, folder):
    repro = reproof.load(CASES[case][0])
    overrides = plant_stale_cache(repro, folder / "tree") if case == "stale cache" else reproof.Overrides()
    with environment_for(resolve(repro, overrides), Context.default()) as environment:
        ours = summary(list(pool.map(lambda seed: with_reproof(case, overrides, seed, folder), seeds)))
        plain = summary(list(pool.map(lambda seed: with_plain_machine(repro, environment, seed, folder), seeds)))
    return {"case": case, "reproof": ours, "plain": plain, "ratio": round(plain["median_s"] / ours["median_s"], 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        for case in options.cases:
            with tempfile.TemporaryDirectory() as folder:
                print(json.dumps(measure(case, range(options.seeds), pool, Path(folder))), flush=True)


if __name__ == "__main__":
    main()
