"""Runs one test in a process of its own, for plain pytest, which a crash or a hang would take with it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from .crashes import signal_behind
from .raised import Raised, from_json
from .report import JOB_VARIABLE, PATH_ENTRY

TIMEOUT = 900  # seconds on top of the signature's `hang`, so that a stuck import still ends


class Fate(NamedTuple):
    problem: str = ""
    output: str = ""
    chain: Tuple[Raised, ...] = ()
    signal: Optional[str] = None
    hung: bool = False
    skipped: Optional[str] = None


def run_alone(path: str, test: Optional[str], root: str, hang: Optional[float]) -> Fate:
    """With no `test`, the file is a plain script."""
    with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
        report, stack, job, log = (os.path.join(folder, name) for name in ("report", "stack", "job", "log"))
        settings = {"repro": path, "root": root, "script": not test}
        settings.update(path=sys.path, folders=[os.path.dirname(path)])  # it imports what pytest would
        with open(job, "w") as file, open(report, "w"), open(stack, "w"):
            json.dump(dict(settings, report=report, stack=stack, only=test, done=[], isolate=False), file)
        with open(log, "w+", encoding="utf-8", errors="replace") as output:
            search = os.pathsep.join(filter(None, [PATH_ENTRY, os.environ.get("PYTHONPATH")]))
            process = subprocess.Popen(
                [sys.executable, PATH_ENTRY, job],
                env=dict(os.environ, PYTHONPATH=search, **{JOB_VARIABLE: ""}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                stopped = _wait(process, report, hang)
            finally:
                _kill(process)
            output.seek(max(0, os.path.getsize(log) - 20_000))
            return (stopped or _fate(_events(report), process.returncode, stack))._replace(output=output.read())


def _wait(process: "subprocess.Popen[bytes]", report: str, hang: Optional[float]) -> Optional[Fate]:
    started = time.monotonic()
    began: Optional[float] = None
    seen = 0
    while process.poll() is None:
        now = time.monotonic()
        marks = [event for event in _events(report) if event["event"] in ("begin", "clock")]
        if len(marks) != seen:  # a script's clock stops for its imports
            began, seen = now if marks[-1].get("running", True) else None, len(marks)
        if hang is not None and began is not None and now - began > hang:
            return Fate(f"still running after {hang:g} s", hung=True)
        if now - started > TIMEOUT + (hang or 0):
            return Fate(f"timed out after {TIMEOUT} s")
        time.sleep(0.02)
    return None


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _events(report: str) -> List[Dict[str, Any]]:
    with open(report) as file:
        return [json.loads(line) for line in file if line.endswith("\n")]


def _fate(events: List[Dict[str, Any]], returncode: int, stack: str) -> Fate:
    by_kind = {event["event"]: event for event in reversed(events)}
    chain = from_json(by_kind["failed"]["chain"]) if "failed" in by_kind else ()
    with open(stack, errors="replace") as dump:
        died_of = signal_behind(returncode, dump.read(), sys.platform == "win32")
    if died_of:
        return Fate(f"died of {died_of}", chain=chain, signal=died_of)
    if chain:
        return Fate(f"{chain[0].name}: {chain[0].message}", chain=chain)
    if "end" not in by_kind or "exited" in by_kind or returncode != 0:
        return Fate(f"the process exited with code {returncode} before the test was over")
    return Fate(skipped=by_kind["skipped"]["reason"] if "skipped" in by_kind else None)
