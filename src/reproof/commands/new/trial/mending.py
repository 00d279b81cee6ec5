"""Adds the files, the packages and the imports that a reporter's code lacks, as the runs ask for them."""

import re
from dataclasses import replace

from reproof.commands.new.reports import names
from reproof.commands.new.reports.code.bindings import attributes_taken_of
from reproof.commands.new.reports.code.files import ShownFile, with_the_file
from reproof.commands.new.reports.code.parsing import parse
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.protocol.failure import Raised

_MOST_MENDS = 8
# Python's own messages. They are the same from 3.6 on.
_NO_MODULE = re.compile(r"No module named '(\w+)'")
_NO_NAME = re.compile(r"name '(\w+)'")
_NO_MODULE_ATTRIBUTE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")
_ASKS_FOR_A_PACKAGE = re.compile(r"(?i)\b(?:install|requir|need|missing|dependenc|not (?:found|available)|to import)")
_PACKAGE_NAME = re.compile(r"(?<![\w./\\-])[A-Za-z][\w-]{2,40}+(?![/\\]|\.\w)")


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
        mended = _mend(runner, tried)
        if mended is None:
            break
        tried = mended
    return tried


def _mend(runner: DraftRunner, tried: TriedDraft) -> TriedDraft | None:
    # Even a match does not count while a file is missing: the report may be of a file that is there and is not found.
    if fuller := _with_the_missing_file(tried):
        return runner.run(fuller)
    if tried.has_reproduced:
        return None
    if fuller := _with_the_missing_package(tried):
        mended = runner.run(fuller)
        is_no_better = mended.result.environment is None or _is_the_same(mended.raised, tried.raised)
        return None if is_no_better else mended
    program = tried.report.program
    lines = _missing_imports(runner, tried)
    if set(lines) <= set(program.opening):
        return None
    mended = runner.run(tried.report.with_program(program.with_opening(lines)))
    was_a_wrong_guess = mended.raised is not None and mended.raised.name == "ModuleNotFoundError"
    return None if was_a_wrong_guess else mended


def _is_the_same(one: Raised | None, other: Raised | None) -> bool:
    return one is not None and other is not None and (one.name, one.message) == (other.name, other.message)


def _with_the_missing_file(tried: TriedDraft) -> BugReport | None:
    report = tried.report
    file = next((file for file in report.files if _lacks(tried, file)), None)
    if file is None:
        return None
    program = with_the_file(report.program, file)
    if program == report.program:
        return None
    notes = [f"the repro makes {file.path.name} from the block that has that name in the report"]
    if report.secrets.spots_in(file.text):
        notes.append(f"{file.path.name} seems to hold a secret: take it out before you share the file")
    return replace(report, program=program).with_notes(Topic.CODE, *notes)


def _lacks(tried: TriedDraft, file: ShownFile) -> bool:
    raised = tried.raised
    if raised is None:
        return False
    if file.module:
        missing = _NO_MODULE.match(raised.message)
        return missing is not None and missing[1] == file.module
    is_not_found = "builtins.FileNotFoundError" in raised.types or bool(tried.result.judgement.lacked)
    return is_not_found and bool(re.search(rf"(?<![\w.-]){re.escape(file.path.name)}(?!\.?\w)", raised.message))


def _with_the_missing_package(tried: TriedDraft) -> BugReport | None:
    """An optional or undeclared dependency, which the reporter happened to have."""
    raised = tried.raised
    if raised is None or tried.result.overrides.interpreter:
        return None
    for module in _modules_asked_for(raised):
        is_installed = not tried.result.packages.keys().isdisjoint(names.distributions(module))
        fuller = tried.report.with_packages_for([module])
        if not is_installed and fuller != tried.report:
            return fuller.with_notes(Topic.PACKAGES, f"{module} was missing, so it is added")
    return None


def _modules_asked_for(raised: Raised) -> list[str]:
    """The well-known packages that an error names as lacking, as "scikit-learn is required" does."""
    message = raised.message[:1000]
    if missing := _NO_MODULE.match(message):
        return [missing[1]]
    if not _ASKS_FOR_A_PACKAGE.search(message):
        return []
    return list(filter(None, map(names.known_module, _PACKAGE_NAME.findall(message))))


def _missing_imports(runner: DraftRunner, tried: TriedDraft) -> list[str]:
    program = tried.report.program
    if tried.raised is None:
        return []
    name = missing_name_in(tried.raised)
    if name and name in program.undefined:
        return runner.imports_for(tried.report, _wanted_names(program, name))
    submodule = _missing_submodule(tried.raised)
    if submodule and submodule in program.source:
        return [f"import {submodule}"]
    return []


def missing_name_in(raised: Raised) -> str | None:
    missing = _NO_NAME.match(raised.message) if raised.name == "NameError" else None
    return missing[1] if missing else None


def _missing_submodule(raised: Raised) -> str | None:
    """`import scipy` alone may not give `scipy.sparse`."""
    missing = _NO_MODULE_ATTRIBUTE.match(raised.message) if raised.name == "AttributeError" else None
    return f"{missing[1]}.{missing[2]}" if missing else None


def _wanted_names(program: Program, missing_name: str) -> dict[str, list[str]]:
    """All undefined names at once, unless a star import may define the others."""
    module = parse(program.source)
    wanted = [missing_name] if program.has_star_import else program.undefined
    return {name: attributes_taken_of(name, module) if module else [] for name in wanted}
