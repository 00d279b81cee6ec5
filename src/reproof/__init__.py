"""Reproof turns a bug report into an experiment that anyone can run again.

The names in `__all__` are the Python API. They load on first use, because a repro's own
Python, as old as 3.6, imports this package on its way to `reproof.guest`.
"""

import importlib

# Each public name, and the module that defines it.
_MODULES = {
    "IndexUnreachable": "errors",
    "ReproofError": "errors",
    "UsageError": "errors",
    "Overrides": "repro.overrides",
    "RunResult": "execution.result",
    "Verdict": "verdict.judge",
    "Signature": "guest.kinds.signature",
    "check_lock": "commands.lock",
    "lock": "commands.lock",
    "run": "commands.run",
    "shell": "commands.shell",
    "Verification": "commands.verify.verification",
    "verify": "commands.verify.verify",
    "Bisection": "search.bisection",
    "Scope": "search.scope",
    "bisect": "commands.bisect",
    "bisect_commits": "commands.bisect",
    "bisect_environments": "commands.bisect",
    "Explanation": "commands.explain.explain",
    "explain": "commands.explain.explain",
    "Fuzzing": "commands.fuzz.results",
    "Effort": "commands.fuzz.results",
    "fuzz": "commands.fuzz.fuzz",
    "Capture": "commands.capture.capture",
    "capture": "commands.capture.capture",
    "new": "commands.new.new",
    "Budget": "commands.triage.results",
    "Triage": "commands.triage.results",
    "triage": "commands.triage.triage",
    "init": "commands.init",
    "shrink": "commands.shrink.shrink",
    "export": "commands.export.export",
    "matrix": "commands.matrix.matrix",
    "Workload": "commands.matrix.results",
    "Matrix": "commands.matrix.results",
    "Interrupted": "commands.matrix.results",
    "list_repros": "repro.targets",
    "load": "repro.targets",
    "add_sessions": "cli.sessions",
}
__all__ = sorted(_MODULES)

TYPE_CHECKING = False  # importing `typing` would slow down the start of every repro
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> "Any":
    if name not in _MODULES:
        raise AttributeError(f"module 'reproof' has no attribute {name!r}")
    return getattr(importlib.import_module(f"reproof.{_MODULES[name]}"), name)
