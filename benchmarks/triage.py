"""How long `reproof triage` takes from a report to its comment, with empty caches.

    python benchmarks/triage.py FOLDER [NAME ...] [--total SECONDS] [--seconds SECONDS] [--max-download GB]

FOLDER holds reports as .md or .txt files, at any depth. A cases.json beside them may give each one's `name` and
`package`, as a maintainer's project would. Each report gets new caches. The baseline is the first step alone,
`reproof new --run`, with new caches too. The shortest reports go first, and none is started after --total seconds.
For a whole folder with the default budgets of `triage`, give --total 3600 --seconds 300 --max-download 2.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def reports_in(folder, names):
    files = [path for path in folder.rglob("*") if path.suffix in (".md", ".txt") and path.stem != "README"]
    chosen = [path for path in files if not names or path.stem in names]
    return sorted(chosen, key=lambda path: path.stat().st_size)


def package_flags(report):
    cases = report.with_name("cases.json")
    for case in json.loads(cases.read_bytes()) if cases.is_file() else []:
        if case.get("name") == report.stem and case.get("package"):
            return ["--package", case["package"]]
    return []


def timed(words):
    """The seconds and the JSON of a command in a new folder, with new caches."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder, "work")
        (work / "repros").mkdir(parents=True)
        variables = os.environ | {"REPROOF_CACHE_DIR": f"{folder}/cache", "UV_CACHE_DIR": f"{folder}/uv"}
        command = [sys.executable, "-m", "reproof", *map(str, words), "--json"]
        started = time.perf_counter()
        done = subprocess.run(command, cwd=work, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
        seconds = time.perf_counter() - started
    if not done.stdout:
        sys.exit(f"{words} failed:\n{done.stderr.decode()}")
    return seconds, json.loads(done.stdout)


def outcome_of(answer):
    if answer["verdict"] != "reproduced":
        return f"{answer['cause']}, asks for {', '.join(answer['needs']) or 'nothing'}"
    found = [key for key in ("windows", "diff", "commit") if answer[key]]
    unfinished = [f"no {stage['stage']} ({stage['cause']})" for stage in answer["unfinished"]]
    return ", ".join([f"reproduced, newest {answer['newest']}", *found, *unfinished])


def read_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="only these reports")
    parser.add_argument("--total", type=float, default=20)
    parser.add_argument("--seconds", default="60", help="the time budget of each report")
    parser.add_argument("--max-download", default="0.5", help="its download budget")
    return parser.parse_args()


def main():
    options = read_options()
    reports = reports_in(options.folder.resolve(), options.names)
    if not reports:
        sys.exit(f"{options.folder} has no such reports")
    started = time.monotonic()
    times = []
    times_when_reproduced = []
    for report in reports:
        flags = [*package_flags(report), "--max-download", options.max_download]
        seconds, answer = timed(["triage", report, "--seconds", options.seconds, *flags])
        times.append(seconds)
        ratio = ""
        if answer["verdict"] == "reproduced":
            times_when_reproduced.append(seconds)
            first_step, _ = timed(["new", "bug", "--from-report", report, "--run", *flags])
            ratio = f"{seconds / first_step:.1f} times `new --run`"
        print(f"{report.stem:32} {seconds:5.1f} s  {ratio:23} {outcome_of(answer)}", flush=True)
        if time.monotonic() - started > options.total:
            break
    print(f"median of {len(times)} of the {len(reports)} reports: {statistics.median(times):.1f} s")
    if times_when_reproduced:
        median = statistics.median(times_when_reproduced)
        print(f"median of the {len(times_when_reproduced)} that reproduced: {median:.1f} s")


if __name__ == "__main__":
    main()
