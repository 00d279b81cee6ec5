"""Many reports use a GPU although their bug does not need one."""

import re
from dataclasses import replace

from reproof.commands.new.reports.report import Topic
from reproof.commands.new.trial.mending import run_and_mend
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.protocol.obstacles import Obstacle

_NAME_OF_A_GPU = re.compile(r"""(["'])(?:cuda|gpu|mps)(?::\d+)?\1""")
_MOVE_TO_A_GPU = re.compile(r"\.cuda\(\d*\)")


def on_the_cpu(runner: DraftRunner, tried: TriedDraft) -> TriedDraft | None:
    """A try that reproduces. A CPU has errors of its own, so only the report's own signature counts."""
    report = tried.report
    if tried.result.cause != Obstacle.NO_DEVICE or not report.has_a_specific_signature:
        return None
    source = _NAME_OF_A_GPU.sub(r"\1cpu\1", report.program.source)
    source = _MOVE_TO_A_GPU.sub(".cpu()", source)
    if source == report.program.source:
        return None
    report = replace(report, program=replace(report.program, source=source))
    note = "the report's code uses a GPU, and the bug showed with the CPU in its place"
    again = run_and_mend(runner, report.with_notes(Topic.CODE, note))
    return again if again.has_reproduced else None
