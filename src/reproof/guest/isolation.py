"""Runs one test in a process of its own, for plain pytest, which a crash or a hang would take with it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import List, NamedTuple, Optional, Sequence

from .failure import Failure
from .measures import Measures
from .report import JOB_VARIABLE, PATH_ENTRY
from .signature import Signature, hang_limit
from .transcript import DEFAULT_TIMEOUT, Transcript


class Isolated(NamedTuple):
    failures: List[Failure]
    skipped: Optional[str]  # also where a pass would prove nothing
    output: str


def run_alone(path: str, test: Optional[str], root: str, signatures: Sequence[Signature]) -> Isolated:
    """With no `test`, the file is a plain script."""
    for kind in (each.kind for each in signatures if each.kind.needs_reference):
        return Isolated([], f"`{kind.keys[0].name}` needs a second environment; use `reproof run`", "")
    with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
        report, stack, job, log = (Path(folder, name) for name in ("report", "stack", "job", "log"))
        settings = {"repro": path, "root": root, "script": not test, "signatures": [s.table for s in signatures]}
        settings.update(path=sys.path, folders=[os.path.dirname(path)])  # it imports what pytest would
        job.write_text(json.dumps(dict(settings, report=report, stack=stack, only=test), default=str))
        report.touch()
        stack.touch()
        search = os.pathsep.join(filter(None, [PATH_ENTRY, os.environ.get("PYTHONPATH")]))
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, PATH_ENTRY, str(job)],
                env={**os.environ, "PYTHONPATH": search, JOB_VARIABLE: ""},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        transcript, hang, stopped = Transcript(report), hang_limit(signatures), None
        deadline = time.monotonic() + DEFAULT_TIMEOUT + (hang or 0)
        try:
            while not stopped and process.poll() is None:
                time.sleep(0.02)
                stopped = transcript.overdue(hang, DEFAULT_TIMEOUT, deadline)
        finally:
            _kill(process)
        endings = transcript.endings(stopped, process.returncode, stack.read_text(errors="replace"), os.name == "nt")
        outcomes = [*transcript.outcomes, *filter(None, [transcript.current])]
        failures = [failure for outcome in outcomes for failure in outcome.failures] + transcript.loose + endings
        failures += [Failure(ending=transcript.untestable or "the test never ran")] * (not outcomes and not failures)
        reasons = [outcome.skipped for outcome in outcomes if outcome.skipped is not None]
        reasons += [doubt.reason for doubt in transcript.doubts]
        with log.open(encoding="utf-8", errors="replace") as said:
            said.seek(max(0, log.stat().st_size - 20_000))
            text = said.read()
        for signature in (each for each in signatures if each.kind.concludes and not failures):
            own = Measures(**{"output": text, **transcript.measured})
            found = signature.kind.conclude(signature, SimpleNamespace(own=own, is_pinned=False))
            failures += filter(None, [found.failure(signature.kind)])
            reasons += filter(None, [found.doubt])
        return Isolated(failures, next(iter(reasons), None), text)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
