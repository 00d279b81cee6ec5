"""Adds the packages and the imports that a reporter left out, as the runs ask for them."""

import re

from reproof.commands.new.reports.code.bindings import attributes_taken_of
from reproof.commands.new.reports.code.parsing import parse
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.protocol.failure import Raised

_MOST_MENDS = 5
# Python's own messages. They are the same from 3.6 on.
_NO_MODULE = re.compile(r"No module named '(\w+)'")
_NO_NAME = re.compile(r"name '(\w+)'")
_NO_MODULE_ATTRIBUTE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")


def is_of_an_incomplete_paste(raised: Raised) -> bool:
    """Whether it is what code raises when a line of it is missing or damaged."""
    if raised.name == "NameError" or not {"builtins.ImportError", "builtins.SyntaxError"}.isdisjoint(raised.types):
        return True
    return _missing_submodule(raised) is not None


def importable(runner: DraftRunner, report: BugReport) -> BugReport | None:
    """With the packages that its own need to be imported. None where they cannot be imported at all."""
    if runner.can_import(report):
        return report
    tried = runner.run(report)
    if tried.has_reproduced:  # the failure of the import is the bug itself
        return report
    fuller = _with_the_missing_package(tried)
    return importable(runner, fuller) if fuller else None


def run_and_mend(runner: DraftRunner, report: BugReport) -> TriedDraft:
    """The last try, after which nothing more could be added."""
    tried = runner.run(report)
    for _ in range(_MOST_MENDS):
        mended = None if tried.has_reproduced else _mend(runner, tried)
        if mended is None:
            break
        tried = mended
    return tried


def _mend(runner: DraftRunner, tried: TriedDraft) -> TriedDraft | None:
    if fuller := _with_the_missing_package(tried):
        return runner.run(fuller)
    program = tried.report.program
    lines = _missing_imports(runner, tried)
    if set(lines) <= set(program.opening):
        return None
    mended = runner.run(tried.report.with_program(program.with_opening(lines)))
    was_a_wrong_guess = mended.raised is not None and mended.raised.name == "ModuleNotFoundError"
    return None if was_a_wrong_guess else mended


def _with_the_missing_package(tried: TriedDraft) -> BugReport | None:
    """An optional or undeclared dependency, which the reporter happened to have."""
    raised = tried.raised
    if raised is None or raised.name != "ModuleNotFoundError" or tried.result.overrides.interpreter:
        return None
    missing = _NO_MODULE.match(raised.message)
    if missing is None:
        return None
    fuller = tried.report.with_packages_for([missing[1]])
    if fuller == tried.report:
        return None
    return fuller.with_notes(Topic.PACKAGES, f"{missing[1]} was missing, so it is added")


def _missing_imports(runner: DraftRunner, tried: TriedDraft) -> list[str]:
    program = tried.report.program
    if tried.raised is None:
        return []
    name = _missing_name(tried.raised)
    if name and name in program.undefined:
        return runner.imports_for(tried.report, _wanted_names(program, name))
    submodule = _missing_submodule(tried.raised)
    if submodule and submodule in program.source:
        return [f"import {submodule}"]
    return []


def _missing_name(raised: Raised) -> str | None:
    missing = _NO_NAME.match(raised.message) if raised.name == "NameError" else None
    return missing[1] if missing else None


def _missing_submodule(raised: Raised) -> str | None:
    """`import scipy` alone may not give `scipy.sparse`."""
    missing = _NO_MODULE_ATTRIBUTE.match(raised.message) if raised.name == "AttributeError" else None
    return f"{missing[1]}.{missing[2]}" if missing else None


def _wanted_names(program: Program, missing_name: str) -> dict[str, list[str]]:
    """All undefined names at once, unless a star import may define the others."""
    module = parse(program.source)
    names = [missing_name] if program.has_star_import else program.undefined
    return {name: attributes_taken_of(name, module) if module else [] for name in names}
