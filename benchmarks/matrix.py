"""What a second job gains a matrix, and how the harness and its page grow from 100 to 1,000 cells.

    python benchmarks/matrix.py [--only jobs|growth] [--rounds N]

It needs the `dev` extra, and chromium and chromedriver on the path for the page's times.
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

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.browsers import chromium
from tests.packages import Index

# The harness's own time and peak, without those of uv and the repros.
MEASURED = (
    "import resource, sys; from reproof.cli.main import main; code = main(sys.argv[1:]); "
    "own = resource.getrusage(resource.RUSAGE_SELF); "
    "print(own.ru_utime + own.ru_stime, own.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10)); sys.exit(code)"
)
REPRO = """# /// script
# dependencies = ["lib==1.1"]
# [tool.reproof]
# package = "lib"
# signature = [{raises = "ValueError"}]
# ///
import lib
lib.work()
"""
# Each ends when the browser has drawn the next frame.
DRAWN = "const [done] = arguments; {}; requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)))"
ACTIONS = {
    "load_ms": "const start = 0",
    "filter_ms": "const start = performance.now(); document.querySelector('[value=reproduced]').click()",
    "open_ms": "const start = performance.now(); document.querySelector('main .reproduced').click()",
}


def matrix(folder, variables, *words):
    command = [sys.executable, "-c", MEASURED, "matrix", "--out", "out", *words]
    started = time.perf_counter()
    answer = subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    seconds = time.perf_counter() - started
    cpu, peak = map(float, answer.stdout.splitlines()[-1].split())
    rows = json.loads((folder / "out/results.json").read_text())["repros"]
    verdicts = [cell["verdict"] for row in rows for cell in row["cells"]]
    assert all(verdicts), "a cell was not run"
    return {"cells": len(verdicts), "wall_s": seconds, "own_cpu_s": cpu, "own_peak_mb": peak}


def on_loopback(folder, variables, repros, releases, *words):
    """With empty caches, on scripts that do next to nothing: all the time is the harness's and uv's."""
    (folder / "repros").mkdir(parents=True)
    index = Index(folder / "index")
    for minor in range(releases):
        text = "bug" if 1 <= minor % 10 <= 5 else "1"
        index.add("lib", f"1.{minor}", f"def work(): int({text!r})", day="2040-01-01")
    for number in range(repros):
        (folder / f"repros/bug_{number}.py").write_text(REPRO)
    variables = {name: value for name, value in variables.items() if not name.startswith(("PIP_", "UV_"))}
    variables |= {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": index.url,
        "UV_NO_CONFIG": "1",
        "no_proxy": "127.0.0.1",
    }
    variables |= {"REPROOF_CACHE_DIR": str(folder / "cache"), "UV_CACHE_DIR": str(folder / "uv")}
    try:
        return matrix(folder, variables, *words)
    finally:
        index.close()


def jobs(folder, variables, rounds):
    """One job and two take turns, so that both see the same machine."""
    variables = variables | {"REPROOF_CACHE_DIR": str(folder / "cache")}
    real = ["einops_cache_poison", "--from", "0.3.0"]
    matrix(folder, variables, *real)

    def with_environments_built(count, _turn):
        shutil.rmtree(next((folder / "cache").glob("*/verdicts")))
        return matrix(folder, variables, *real, "--jobs", count)

    def with_empty_caches(count, turn):
        return on_loopback(folder / f"{count}-{turn}", variables, 4, 10, "--jobs", count)

    cases = {"einops, environments built": with_environments_built, "scripts, empty caches": with_empty_caches}
    for name, run in cases.items():
        seconds = {"1": [], "2": []}
        for turn in range(rounds):
            for count in seconds:
                figures = run(count, turn)
                seconds[count].append(figures["wall_s"])
        one = statistics.median(seconds["1"])
        two = statistics.median(seconds["2"])
        report({"repros": name, "cells": figures["cells"], "one_job_s": one, "two_jobs_s": two, "ratio": one / two})


def growth(folder, variables):
    sizes = [on_loopback(folder / str(releases), variables, 10, releases, "--jobs", "2") for releases in (10, 100)]
    with chromium() as browser:
        for size, releases in zip(sizes, (10, 100), strict=True):
            page = folder / f"{releases}/out/index.html"
            visits = []
            for _ in range(5):
                browser.get(page.as_uri())
                visits.append({name: browser.execute_async_script(DRAWN.format(js)) for name, js in ACTIONS.items()})
            size["page_kb"] = page.stat().st_size / 1024
            size |= {name: statistics.median(visit[name] for visit in visits) for name in ACTIONS}
            report(size)
    report({f"{name}_ratio": sizes[1][name] / sizes[0][name] for name in sizes[0]})


def report(figures):
    rounded = {name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()}
    print(json.dumps(rounded), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["jobs", "growth"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as name:
        if options.only != "growth":
            jobs(Path(name), variables, options.rounds)
        if options.only != "jobs":
            growth(Path(name), variables)


if __name__ == "__main__":
    main()
