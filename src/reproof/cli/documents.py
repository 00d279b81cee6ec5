"""Results as JSON. Keys may be added; none is ever removed or given another meaning."""

import json
from typing import TYPE_CHECKING, Any

from reproof.execution.result import RunResult
from reproof.protocol.obstacles import Obstacle
from reproof.repro.redaction.secrets import Secrets
from reproof.verdict.judge import Judgement

if TYPE_CHECKING:
    from reproof.commands.fuzz.results import Finding

SCHEMA = 1
Document = dict[str, Any]
# Programs act on these values, and no text of a run gets into them.
_NAMES_AND_VERSIONS = frozenset(
    ("repro", "package", "packages", "python", "version", "pinned", "windows", "not_run", "env", "platform", "log")
)
# A signature has wildcards for secrets, where a name would match nothing. A cause is one of our own words.
_ALREADY_SAFE = frozenset(("offered_signature", "cause"))


def emit(document: Document) -> None:
    print(json.dumps({"schema": SCHEMA} | document, default=str), flush=True)


def cause_keys(cause: Obstacle | None) -> Document:
    """Every answer has them. Both are null unless it is "cannot tell"."""
    return {"cause": cause.value if cause else None, "next": cause.next_step if cause else None}


def public_document(document: Document, secrets: Secrets) -> Document:
    hidden: Document = secrets.hide_in(document, keep=_NAMES_AND_VERSIONS | _ALREADY_SAFE)
    return hidden


def run_document(result: RunResult) -> Document:
    """It ends up in CI's logs and in issues, so it holds no secret. The run's log has the failure as it was."""
    offered = None if result.signatures else result.offered
    document = {
        "schema": SCHEMA,
        "repro": result.repro.name,
        "verdict": result.verdict,
        "reason": result.reason,
        **cause_keys(result.cause),
        "failure": _failure_document(result.judgement),
        "environment": _environment_document(result),
        "seconds": round(result.seconds, 3),
        "tests": [
            {"name": outcome.test, "bug": outcome.bug, "status": outcome.status, "skipped": outcome.skipped}
            for outcome in result.observation.outcomes
        ],
        "repeats": result.repeats,
        "offered_signature": offered and offered.table,
        "notes": result.notes,
        "log": result.log,
    }
    return public_document(document, Secrets.of(result.experiment))


def _failure_document(judgement: Judgement) -> Document | None:
    if judgement.failure is None:
        return None
    raised = judgement.raised
    return {
        "type": raised.name if raised else None,
        "message": raised.message if raised else judgement.failure.ending,
        "frames": [str(frame) for frame in judgement.frames],
        "signal": judgement.failure.signal,
    }


def _environment_document(result: RunResult) -> Document:
    source = result.environment.source if result.environment else ""
    return {
        "python": result.python,
        "interpreter": result.interpreter,
        "platform": result.platform,
        "device": result.device,
        "simulated": result.simulated,
        "packages": result.packages,
        "source": source or None,
        "code": result.code,
        "through": result.through,
        "card": result.observation.card,
    }


def finding_document(finding: "Finding") -> Document:
    return {
        "property": finding.broken,
        "steps": finding.steps,
        "script": finding.script,
        "detail": finding.detail,
        "attributes": finding.attributes,
        "shrunk": finding.shrunk,
        "seconds": finding.seconds,
    }
