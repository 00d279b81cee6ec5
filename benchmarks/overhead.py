"""What `reproof run` adds to running the same file directly, once its environment is built.

    python benchmarks/overhead.py [--rounds N]

The two commands take turns, so that both see the same machine. Times are medians.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEADER = '# /// script\n# dependencies = ["numpy==2.3.5"]\n# ///\n'
FILES = {
    "script": HEADER + "import numpy\nassert numpy.ones(3).sum() == 3\n",
    "module": HEADER + "import numpy, pytest\n@pytest.mark.bug\ndef test_sum():\n    assert numpy.ones(3).sum() == 3\n",
}
FLOOD = "import sys\nfor _ in range(1000):\n    sys.stdout.write('x' * 10**6)\n"
# The harness's own peak. wait4 would report its largest descendant, which is the repro.
PEAK = (
    "import resource, sys; from reproof.cli.main import main; main(sys.argv[1:]); "
    "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))"
)


def seconds(command, **options):
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, **options)
    return time.perf_counter() - started


def megabytes(code, *words, **options):
    answer = subprocess.run([sys.executable, "-c", code, *words], check=True, capture_output=True, **options)
    return float(answer.stdout.splitlines()[-1])


def measure(kind, folder, rounds, variables):
    (folder / f"{kind}.py").write_text(FILES[kind])
    words = ["run", f"{kind}.py", "--expect", "absent"]
    harness = [sys.executable, "-m", "reproof", *words]
    options = {"cwd": folder, "env": variables | {"REPROOF_CACHE_DIR": str(folder / kind)}}
    cold_peak = megabytes(PEAK, *words, **options)
    python = next((folder / kind).glob("*/environments/*/bin/python"))
    direct = [python, *(["-m", "pytest", "-p", "no:cacheprovider"] if kind == "module" else []), f"{kind}.py"]
    pairs = [(seconds(direct, **options), seconds(harness, **options)) for _ in range(rounds + 1)][1:]
    alone, judged = (statistics.median(column) for column in zip(*pairs, strict=True))
    return {
        "file": kind,
        "direct_s": round(alone, 3),
        "reproof_s": round(judged, 3),
        "added_s": round(judged - alone, 3),
        "ratio": round(judged / alone, 2),
        "cold_peak_mb": round(cold_peak),
        "warm_peak_mb": round(megabytes(PEAK, *words, **options)),
    }


def in_a_large_folder(folder, rounds, variables):
    """A warm run beside 100,000 files and a sparse file of 100 GB, against one in an empty folder."""
    large = folder / "large/data"
    large.mkdir(parents=True)
    for number in range(100_000):
        (large / str(number)).touch()
    with (large.parent / "weights").open("wb") as weights:
        weights.truncate(100 * 2**30)
    small = folder / "small"
    small.mkdir()
    command = [sys.executable, "-m", "reproof", "run", "script.py", "--expect", "absent"]
    figures = {}
    for place in (small, large.parent):
        shutil.copy(folder / "script.py", place)
    for host, without in (("overlays", ""), ("no_overlays", "overlay")):
        env = variables | {"REPROOF_CACHE_DIR": str(folder / "script"), "REPROOF_WITHOUT": without}
        pairs = [[seconds(command, cwd=place, env=env) for place in (small, large.parent)] for _ in range(rounds)]
        empty, full = (statistics.median(column) for column in zip(*pairs, strict=True))
        figures |= {f"{host}_s": round(empty, 3), f"{host}_ratio": round(full / empty, 2)}
    return {"file": "script, in a large folder"} | figures


def under_wine(folder, rounds, variables):
    """The plain script on Windows builds, beside the same run on this machine's own."""
    native = [sys.executable, "-m", "reproof", "run", "script.py", "--expect", "absent"]
    options = {"cwd": folder, "env": variables | {"REPROOF_CACHE_DIR": str(folder / "script")}}
    pairs = [
        (seconds(native, **options), seconds([*native, "--platform=windows"], **options)) for _ in range(rounds + 1)
    ]
    here, wine = (statistics.median(column) for column in zip(*pairs[1:], strict=True))
    figures = {"native_s": here, "wine_s": wine, "ratio": wine / here, "first_run_s": pairs[0][1]}
    return {"file": "script, --platform windows"} | {name: round(value, 2) for name, value in figures.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    # Both sides get one thread, as a repro does, and may keep bytecode, as an installed package does.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind in FILES:
            print(json.dumps(measure(kind, folder, rounds, variables)))
        print(json.dumps(in_a_large_folder(folder, rounds // 2, variables)))
        if shutil.which("wine"):
            print(json.dumps(under_wine(folder, rounds, variables)))
        (folder / "flood.py").write_text(FLOOD)
        options = {"cwd": folder, "env": variables | {"REPROOF_CACHE_DIR": str(folder / "flood")}}
        peak = megabytes(PEAK, "run", "flood.py", **options)
        bare = megabytes(PEAK.replace("from reproof.cli.main import main; main(sys.argv[1:]); ", ""))
        print(json.dumps({"file": "1 GB of output", "peak_mb": round(peak), "ratio_to_python": round(peak / bare, 1)}))


if __name__ == "__main__":
    main()
