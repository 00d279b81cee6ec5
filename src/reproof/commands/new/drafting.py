"""Writes the repro for a report. Text from the report cannot break out of a comment or a string."""

import re
import textwrap
from collections.abc import Mapping

from reproof.commands.new.reports import display
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.report import BugReport
from reproof.repro.header_writer import render_header
from reproof.repro.outline import outline
from reproof.repro.requirements import python_range

_WIDTH = 120
_REPEATS_WITH_RANDOM_DATA = 5
_HOW_TO_WRITE_THE_BODY = """\
# Write the code that fails here, as a plain script. Or write pytest tests: mark those that assert the correct
# behaviour with @pytest.mark.bug, and leave the controls unmarked.
"""
_ALL_ARE_BUG_TESTS = """

import pytest  # noqa: E402

pytestmark = pytest.mark.bug  # the report's tests are expected to fail; unmarked ones would be controls
"""
_ADD_THE_CALL = """

# The report's code only defines things. Add the call that fails here.
"""
# TOML comments for the lines of the header that the user is meant to delete some day.
_COMMENTS = {
    "draft = true": "A pass proves nothing until this has been seen to fail. Then you can delete the next line.",
    "isolated = true": (
        "This is a stranger's code, so it gets no network and none of your files.\n"
        "Once you have read it, you can delete the next line, or add --no-isolated to a command."
    ),
}
_HEADER_MARK = re.compile(r"^#[^\S\n]*+///", re.MULTILINE)
_FUTURE_IMPORT = re.compile(r"^from __future__ import [\w, ]++(?:#.*)?$\n?", re.MULTILINE)
_REORDERING = re.compile(r"[\u2028\u2029\u202a-\u202e\u2066-\u2069]")  # these make code look other than it runs


def source_of(report: BugReport, keys: Mapping[str, object] = {}, *, is_draft: bool = True) -> str:
    """The whole file. `keys` go into [tool.reproof], in the place of those that the report gives.

    It is a draft until it has been seen to reproduce.
    """
    parts = [_docstring(report.symptom), _notes(report), _body(report.program, is_draft)]
    below_the_header = "\n".join(filter(None, parts))
    # The reporter's code may have a header of its own, and a file can have only one.
    return _header(report, {**keys, "draft": is_draft or None}) + _HEADER_MARK.sub("# - ///", below_the_header)


def _header(report: BugReport, keys: Mapping[str, object]) -> str:
    python = report.python_release or report.python
    table = {
        "requires-python": python_range(python) if python else None,
        "dependencies": [*map(str, report.dependencies), *_tools(report.program)],
        "tool": {"reproof": _own_table(report, keys)},
    }
    return "".join(map(_with_its_comment, render_header(table).splitlines(keepends=True)))


def _with_its_comment(header_line: str) -> str:
    comment = _COMMENTS.get(header_line.removeprefix("# ").strip(), "")
    return "".join(f"# # {line}\n" for line in comment.splitlines()) + header_line


def _own_table(report: BugReport, keys: Mapping[str, object]) -> dict[str, object]:
    """A key whose value is None is not written."""
    table: dict[str, object] = {"issue": report.issue, "package": report.package, "timeout": report.timeout}
    if report.pinned:
        table["deps"] = report.deps
    table |= _platform_keys(report)
    if _checks_random_data(report):
        table["repeat"] = _REPEATS_WITH_RANDOM_DATA
    table["variables"] = display.variables_for(report.program, report.modules) or None
    table |= keys
    table["signature"] = [signature.table for signature in report.signatures] or None
    table["envs"] = _good_environment(report)
    return table


def _tools(program: Program) -> list[str]:
    """A module of tests gets pytest anyway, but a script that imports it must ask."""
    if "pytest" in program.imports and outline(program.source).is_script:
        return ["pytest"]
    return []


def _platform_keys(report: BugReport) -> dict[str, str]:
    if report.platform in (None, "linux") or report.needs_platform is False:
        return {}
    key = "platform" if report.needs_platform else "reported-on"
    return {key: str(report.platform)}


def _checks_random_data(report: BugReport) -> bool:
    """Such a check passes now and then by chance, with or without a fix."""
    source = report.program.source
    if not re.search(r"\brand", source) or re.search(r"seed|random_state", source):
        return False
    return any(signature.is_an_assertion for signature in report.signatures)


def _good_environment(report: BugReport) -> dict[str, object] | None:
    if not any(dependency.good_version for dependency in report.dependencies):
        return None
    requirements = [dependency.good_requirement or str(dependency) for dependency in report.dependencies]
    return {"good": {"dependencies": requirements + _tools(report.program)}}


def _docstring(symptom: str) -> str:
    summary = textwrap.shorten(_printable(symptom), _WIDTH - 10, placeholder=" ...") or "What goes wrong, in one line."
    escaped = summary.replace("\\", "\\\\").replace('"', '\\"')
    return f'"""{escaped}\n\nCause:\nFix:\n"""\n'


def _notes(report: BugReport) -> str:
    if not report.notes:
        return ""
    wrapper = textwrap.TextWrapper(_WIDTH, initial_indent="# - ", subsequent_indent="#   ", break_on_hyphens=False)
    items = [wrapper.fill(_printable(note.text)) for note in report.notes]
    return "\n".join(["# To check:", *items]) + "\n"


def _body(program: Program, is_draft: bool) -> str:
    source = _REORDERING.sub(lambda character: _printable(character[0]), program.whole_source)
    if not program.parses:
        return _HOW_TO_WRITE_THE_BODY + _commented_out(source)
    source = _with_future_imports_first(source) + "\n"
    if outline(source).is_script:
        return source + _ADD_THE_CALL if is_draft and program.only_defines else source
    if "mark.bug" in source:
        return source
    return source + _ALL_ARE_BUG_TESTS


def _commented_out(source: str) -> str:
    if not source:
        return ""
    lines = ["", *source.split("\n")]
    return "".join(f"# {line}".rstrip() + "\n" for line in lines)


def _with_future_imports_first(source: str) -> str:
    """They must follow our docstring directly, so they move above the reporter's docstring and our opening."""
    future_imports = "".join(line.rstrip() + "\n" for line in _FUTURE_IMPORT.findall(source))
    return future_imports + _FUTURE_IMPORT.sub("", source)


def _printable(text: str) -> str:
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    return character if character.isprintable() else character.encode("unicode_escape").decode()
