"""Runs `reproof triage` on the issue of the workflow's event. The issue's text goes from one file into another."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path


def report_of(issue: dict) -> str:
    """The address comes first, where Reproof takes it for the report's own."""
    return "\n\n".join([issue["html_url"], issue["title"], issue["body"] or ""])


def triage(report: Path) -> subprocess.CompletedProcess:
    command = [sys.executable, "-I", "-m", "reproof", "triage", str(report), "--json"]
    command += [f"--seconds={os.environ['TIME_BUDGET']}", f"--max-download={os.environ['DOWNLOAD_BUDGET']}"]
    if os.environ["PACKAGE"]:
        command.append(f"--package={os.environ['PACKAGE']}")
    # The runner obeys some lines of a step's output, and Reproof's progress may quote the report.
    resume = secrets.token_hex()
    print(f"::stop-commands::{resume}", flush=True)
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=sys.stdout)
    finally:
        print(f"::{resume}::", flush=True)


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if "issue" not in event:
        sys.exit("reproof: this action needs an issue; run it on the `issues` event")
    temporary = Path(os.environ["RUNNER_TEMP"])
    report = temporary / f"issue_{int(event['issue']['number'])}.md"
    report.write_text(report_of(event["issue"]), "utf-8", "replace")

    done = triage(report)
    if not done.stdout:  # an error of the run, such as an index that is down, says nothing that the reporter can use
        sys.exit(done.returncode)
    answer = json.loads(done.stdout)

    results = temporary / "reproof-triage"
    results.mkdir(exist_ok=True)
    (results / "comment.md").write_text(answer["markdown"], "utf-8")
    (results / "triage.json").write_bytes(done.stdout)
    shutil.copy(answer["path"], results)
    with Path(os.environ["GITHUB_OUTPUT"]).open("a") as outputs:
        print(f"verdict={answer['verdict']}", file=outputs)
        print(f"newest={answer['newest'] or ''}", file=outputs)


if __name__ == "__main__":
    main()
