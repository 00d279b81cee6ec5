"""The harness's memory and time while `--differs-from` compares large values.

    python benchmarks/large_values.py [--megabytes N] [CASE ...]

Each case keeps N megabytes of float32 arrays in a script's variables, under two releases of a small package. The
memory is the peak of the harness's own process. Its baseline is the same script with 1 MB, and that of the time is
`reproof run` with no signature, which runs the script once.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

LIBRARY = """
import numpy
def arrays(count, size, change):
    made = [numpy.random.default_rng(seed).standard_normal(size, dtype="float32") for seed in range(count)]
    if IS_NEW and change == "rounding":
        for array in made:
            array *= 1 + 2e-7
    if IS_NEW and change == "last item":
        made[-1][-1] += 0.01
    return made
"""
# Each case's change, the bytes of one array (None for all of them), and the right verdict.
CASES = {
    "equal": ("none", None, "absent"),
    "one_item": ("last item", None, "reproduced"),
    "all_rounded": ("rounding", None, "absent"),
    "many_arrays": ("last item", 40_000, "reproduced"),
}
HARNESS = """
import json, resource, sys
from reproof.cli.main import main
main(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_SELF)
print(json.dumps({"peak_mb": round(usage.ru_maxrss / 1024), "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1)}))
"""


def wheel(folder, version, is_new):
    path = folder / f"lib-{version}-py3-none-any.whl"
    info = f"lib-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: lib\nVersion: {version}\nRequires-Dist: numpy\n"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("lib.py", f"IS_NEW = {is_new}\n{LIBRARY}")
        archive.writestr(f"{info}/METADATA", metadata)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


def measure(folder, case, megabytes, flags):
    change, array_bytes, _ = CASES[case]
    total = megabytes * 2**20
    array_bytes = array_bytes or total
    work = folder / "work"
    work.mkdir(exist_ok=True)
    (work / "bug.py").write_text(
        f"import lib\nout = lib.arrays({total // array_bytes}, {array_bytes // 4}, {change!r})\n"
    )
    command = [sys.executable, "-c", HARNESS, "run", "bug.py", "--json", *flags]
    variables = os.environ | {"REPROOF_CACHE_DIR": str(folder / "cache")}
    started = time.perf_counter()
    ran = subprocess.run(command, cwd=work, env=variables, capture_output=True, text=True, check=True)
    answer, usage = map(json.loads, ran.stdout.splitlines())
    return {"verdict": answer["verdict"], "seconds": time.perf_counter() - started, **usage}


def compare(folder, case, megabytes, new, old):
    comparing = ["--with", new, "--differs-from", old]
    measure(folder, case, 1, comparing)  # this builds the environments
    small = measure(folder, case, 1, comparing)
    plain = measure(folder, case, megabytes, ["--with", new])
    large = measure(folder, case, megabytes, comparing)
    return {
        "case": case,
        "megabytes": megabytes,
        "is_right": large["verdict"] == CASES[case][2],
        "peak_mb": large["peak_mb"],
        "times_the_peak_at_1_mb": round(large["peak_mb"] / small["peak_mb"], 2),
        "harness_cpu_seconds": large["cpu_seconds"],
        "seconds": round(large["seconds"], 1),
        "times_a_plain_run": round(large["seconds"] / plain["seconds"], 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--megabytes", type=int, default=1024)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old = wheel(folder, 1, is_new=False)
        new = wheel(folder, 2, is_new=True)
        for case in options.cases:
            print(json.dumps(compare(folder, case, options.megabytes, new, old)), flush=True)


if __name__ == "__main__":
    main()
