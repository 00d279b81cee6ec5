"""Reproof turns a bug report into an experiment that anyone can run again.

The names in `__all__` are the Python API. They load on first use, because a repro's own
Python, as old as 3.6, imports this package on its way to `reproof.guest`.
"""

import importlib

_HOMES = {
    "IndexUnreachable": "errors",
    "ReproofError": "errors",
    "UsageError": "errors",
    "Overrides": "model.overrides",
    "RunResult": "model.results",
    "Verdict": "model.verdict",
    "Signature": "guest.signature",
    "check_lock": "workflows.lock",
    "lock": "workflows.lock",
    "run": "workflows.run",
    "Verification": "workflows.verify",
    "verify": "workflows.verify",
    "Bisection": "workflows.searching",
    "Scope": "workflows.searching",
    "bisect": "workflows.bisect",
    "bisect_commits": "workflows.commits",
    "Explanation": "workflows.explain",
    "explain": "workflows.explain",
    "Fuzzing": "model.findings",
    "Effort": "model.findings",
    "fuzz": "workflows.fuzz",
    "new": "workflows.new",
    "init": "workflows.init",
    "shrink": "workflows.shrink",
    "export": "workflows.export",
    "matrix": "workflows.matrix",
    "list_repros": "workflows.targets",
    "load": "workflows.targets",
    "add_sessions": "presentation.sessions",
}
__all__ = sorted(_HOMES)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'reproof' has no attribute {name!r}")
    return getattr(importlib.import_module(f"reproof.{_HOMES[name]}"), name)
