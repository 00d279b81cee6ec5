"""What a report lacks, as values, so that a caller can ask the reporter for exactly that."""

import enum
import re
import shlex

from reproof.commands.new.reports.report import BugReport
from reproof.execution.result import RunResult
from reproof.protocol.obstacles import Obstacle
from reproof.verdict.judge import Verdict


class Need(enum.StrEnum):
    CODE = "code"  # there is none, it is not valid Python, or it never calls anything
    NAMES = "names"  # the code uses names that it never defines: `report.program.undefined`
    MODULE = "module"  # it imports a module that is no well-known package
    DATA = "data"  # it wants a file, the network or another input
    PACKAGE = "package"  # nothing shows which package has the bug
    VERSION = "version"  # of that package
    SIGNATURE = "signature"  # nothing says what goes wrong
    STEP = "step"  # the code ran, and did not fail in that way


def needs_of(report: BugReport, run: RunResult | None) -> tuple[Need, ...]:
    """Nothing is needed once the bug has shown. `run` is None where the code was not tried."""
    if run and run.verdict == Verdict.REPRODUCED:
        return ()
    needs = []
    if need := _need_of_the_code(report, run):
        needs.append(need)
    if not report.dependencies:
        needs.append(Need.PACKAGE)
    if not _has_a_version(report):
        needs.append(Need.VERSION)
    if not report.signatures and not report.explained_by_lack_of:
        needs.append(Need.SIGNATURE)
    return tuple(needs)


def capture_line(name: str, package: str | None) -> str:
    """For the reporter to run, with the command that fails in the place of COMMAND."""
    package_words = ["--package", package] if package else []
    return shlex.join(["reproof", "capture", name, *package_words, "--", "COMMAND"])


def _need_of_the_code(report: BugReport, run: RunResult | None) -> Need | None:
    program = report.program
    if not program.parses:
        return Need.CODE
    if run is None or run.cause == Obstacle.NO_DEVICE:
        return None
    if run.observation.hindered:
        return Need.DATA
    failure = run.judgement.failure
    raised = failure.raised if failure else None
    if raised and raised.name == "NameError" and _names_one_of(raised.message, program.undefined):
        return Need.NAMES
    lacks_a_module = raised is not None and raised.name == "ModuleNotFoundError"
    if raised and lacks_a_module and "." not in raised.message:  # another release may have a missing submodule
        return Need.MODULE
    if run.judgement.lacked and not lacks_a_module:
        return Need.DATA
    if program.only_defines:
        return Need.CODE
    has_run = run.has_passed or failure is not None
    return Need.STEP if has_run and report.signatures else None


def _names_one_of(message: str, names: tuple[str, ...]) -> bool:
    return not set(re.findall(r"'(\w+)'", message)).isdisjoint(names)


def _has_a_version(report: BugReport) -> bool:
    if report.own_dependency:
        return report.own_dependency.version is not None
    return bool(report.pinned)
