"""For plain pytest: runs a repro as the harness does, in processes of its own, and rules on it. Python 3.7 and up."""

from __future__ import annotations

import contextlib
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Mapping, NamedTuple, Sequence

from reproof.execution.growth import note_growth
from reproof.execution.tally import Tally
from reproof.execution.transcript import DEFAULT_TIMEOUT, Transcript
from reproof.guest.kinds.signature import Signature, ends_the_process, hang_limit
from reproof.guest.outline import Outline
from reproof.guest.report import JOB_VARIABLE, PATH_ENTRY
from reproof.guest.values.measures import Measures
from reproof.protocol.failure import SWALLOWED, Failure
from reproof.verdict.observation import Doubt, Observation
from reproof.verdict.rules import Ruling, by_failures, doubt_about_passes

_KEPT = 1 << 20  # bytes of output
_HOST = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


class Isolated(NamedTuple):
    ruling: Ruling
    observation: Observation = Observation()
    output: str = ""
    is_whole: bool = True  # no bug test was left out


@dataclass(frozen=True)
class Job:
    path: str
    root: str
    outline: Outline
    signatures: Sequence[Signature]
    header: Mapping[str, Any]
    only: Sequence[str] | None = None  # the tests to run, where that is not all

    def setting(self, key: str, default: Any) -> Any:
        return self.header.get("tool", {}).get("reproof", {}).get(key, default)


def run_alone(job: Job) -> Isolated:
    for kind in (each.kind for each in job.signatures if each.kind.needs_reference):
        return Isolated(Ruling("untestable", f"`{kind.keys[0].name}` needs a second environment; use `reproof run`"))
    if job.outline.cannot_fail:
        return Isolated(Ruling("untestable", job.outline.cannot_fail))
    repeats = [_once(job, repeat) for repeat in range(job.setting("repeat", 1))]
    hidden = any(each.ruling.reason.startswith(SWALLOWED) for each in repeats)
    order = ["reproduced", "different", *["untestable"] * hidden, "absent", "untestable"]
    return min(repeats, key=lambda each: order.index(each.ruling.verdict))


def _once(job: Job, repeat: int) -> Isolated:
    deadline = time.monotonic() + _timeout(job)
    tally = Tally(job.outline, ends_the_process(job.signatures), job.only)
    outputs: list[str] = []
    while tally.goes_on() and (not outputs or time.monotonic() < deadline):
        with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
            transcript, endings, output = _process(job, list(tally.outcomes), repeat, Path(folder), deadline)
        outputs.append(output)
        tally.add(transcript, endings, output.strip().rpartition("\n")[2])
    seen = _concluded(tally.observation(), job.signatures)
    platform = str(job.setting("platform", _HOST)).lower()
    elsewhere = None if platform == _HOST else f"it passes on {_HOST}, but the header's platform is {platform}"
    doubt = doubt_about_passes(seen, bad_side_is_known=False) or elsewhere
    passed = Ruling("untestable", doubt) if doubt else Ruling("absent", "the bug tests passed")
    is_whole = all(test in tally.outcomes for test, bug in (tally.tests or {}).items() if bug)
    return Isolated(by_failures(seen, job.signatures) or passed, seen, "".join(outputs)[-20_000:], is_whole)


def _timeout(job: Job) -> float:
    return float(job.setting("timeout", DEFAULT_TIMEOUT + (hang_limit(job.signatures) or 0)))


def _concluded(seen: Observation, signatures: Sequence[Signature]) -> Observation:
    for signature in (each for each in signatures if each.kind.concludes):
        passed = next((each for each in seen.outcomes if each.bug and each.status == "passed"), None)
        if passed and not by_failures(seen, signatures):
            runs: Any = SimpleNamespace(own=Measures(**seen.measured), is_pinned=False)
            found = signature.kind.conclude(signature, runs)
            failures = tuple(filter(None, [found.failure(signature.kind)]))
            outcomes = tuple(replace(each, failures=failures) if each is passed else each for each in seen.outcomes)
            doubts = (*seen.doubts, *[Doubt(found.doubt, weak=False)] * bool(found.doubt))
            seen = replace(seen, outcomes=outcomes, doubts=doubts)
    return seen


def _process(
    job: Job, done: list[str], repeat: int, folder: Path, deadline: float
) -> tuple[Transcript, list[Failure], str]:
    report, stack, order, log = (folder / name for name in ("report", "stack", "job", "log"))
    settings = {
        "repro": job.path,
        "root": job.root,
        "script": job.outline.is_script,
        "report": report,
        "stack": stack,
        "path": sys.path,
        "folders": [os.path.dirname(job.path), job.root],  # it imports what pytest would
        "signatures": [each.table for each in job.signatures],
        "isolate": ends_the_process(job.signatures),
        "arguments": job.setting("args", []),
        "wanted": job.header.get("dependencies", []),
        "only": job.only,
        "done": done,
    }
    order.write_text(json.dumps(settings, default=str))
    report.touch()
    stack.touch()
    variables = {**os.environ, "PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8:backslashreplace"}
    variables.update({name: str(value) for name, value in job.setting("variables", {}).items()})
    variables.update(PYTHONHASHSEED=str((int(variables["PYTHONHASHSEED"]) + repeat) % 2**32), REPROOF_SEED=str(repeat))
    search = os.pathsep.join(filter(None, [PATH_ENTRY, variables.get("PYTHONPATH")]))
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-u", PATH_ENTRY, str(order)],
            env={**variables, "PYTHONPATH": search, JOB_VARIABLE: ""},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    transcript = Transcript(report)
    try:
        stopped = _watch(process, transcript, job, deadline)
    finally:
        _kill(process)
    endings = transcript.endings(stopped, process.returncode, stack.read_text(errors="replace"), os.name == "nt")
    with log.open("rb") as said:
        is_cut = said.seek(max(0, log.stat().st_size - 2 * _KEPT)) > 0
        text = said.read().decode(errors="replace")
    if job.outline.is_script:
        transcript.measured.update(output=text, cut=is_cut)
    return transcript, endings, text


def _watch(process: subprocess.Popen[bytes], transcript: Transcript, job: Job, deadline: float) -> Failure | None:
    most = min((each.grows for each in job.signatures if each.grows), default=math.inf)
    while process.poll() is None:
        time.sleep(0.02)
        overdue = transcript.overdue(hang_limit(job.signatures), _timeout(job), deadline)
        if overdue:
            return overdue
        if transcript.memory_bases and note_growth(process.pid, transcript) >= most:
            return Failure(
                ending=f"grew by {transcript.measured['growth']:.0f} MB, and was stopped", noticed_by="grows"
            )
    return None


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
