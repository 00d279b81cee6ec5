"""Results as JSON. Keys may be added; none is ever removed or given another meaning."""

import json
from typing import TYPE_CHECKING, Any

from reproof.execution.result import RunResult

if TYPE_CHECKING:
    from reproof.commands.fuzz.results import Finding

SCHEMA = 1


def emit(document: dict[str, Any]) -> None:
    print(json.dumps({"schema": SCHEMA} | document, default=str), flush=True)


def run_document(result: RunResult) -> dict[str, Any]:
    failure, raised = result.judgement.failure, result.judgement.raised
    offered = None if result.signatures else result.offered
    return {
        "schema": SCHEMA,
        "repro": result.repro.name,
        "verdict": result.verdict,
        "reason": result.reason,
        "failure": failure
        and {
            "type": raised.name if raised else None,
            "message": raised.message if raised else failure.ending,
            "frames": [str(frame) for frame in result.judgement.frames],
            "signal": failure.signal,
        },
        "environment": {
            "python": result.python,
            "interpreter": result.interpreter,
            "platform": result.platform,
            "device": result.device,
            "simulated": result.simulated,
            "packages": result.packages,
            "source": (result.environment and result.environment.source) or None,
            "code": result.code,
            "through": result.through,
            "card": result.observation.card,
        },
        "seconds": round(result.seconds, 3),
        "tests": [
            {"name": each.test, "bug": each.bug, "status": each.status, "skipped": each.skipped}
            for each in result.observation.outcomes
        ],
        "repeats": result.repeats,
        "offered_signature": offered and offered.table,
        "notes": result.notes,
        "log": result.log,
    }


def finding_document(finding: "Finding") -> dict[str, Any]:
    keys = ("steps", "script", "detail", "attributes", "shrunk", "seconds")
    return {"property": finding.broken} | {key: getattr(finding, key) for key in keys}
