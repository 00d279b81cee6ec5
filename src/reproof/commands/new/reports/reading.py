"""From a report's text to what a repro's header and body need."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reproof.commands.new.reports import names, symptoms
from reproof.commands.new.reports.cleaning import clean
from reproof.commands.new.reports.code import Code, find_code, with_opening
from reproof.commands.new.reports.failures import find_failure
from reproof.commands.new.reports.links import find_issue
from reproof.commands.new.reports.machines import find_platform, find_python, needs_platform
from reproof.commands.new.reports.messages import headline
from reproof.commands.new.reports.origins import origins
from reproof.commands.new.reports.pins import Dependency, find_dependencies, is_package, suspect
from reproof.commands.new.reports.signatures import signatures_for
from reproof.commands.new.reports.versions import Versions
from reproof.guest.kinds.signature import Signature
from reproof.repro.requirements import minor_of

_DEEPEST = 500  # frames of each exception that are looked at


@dataclass(frozen=True)
class Report:
    """None or empty for whatever the text does not say."""

    symptom: str = ""
    signatures: tuple[Signature, ...] = ()
    python: str | None = None  # X.Y
    platform: str | None = None
    dependencies: tuple[Dependency, ...] = ()
    package: str | None = None
    issue: str | None = None
    code: Code = Code()
    notes: tuple[str, ...] = ()  # what is missing, contradictory or chosen
    python_release: str | None = None  # X.Y.Z, where the report gives that
    needs_platform: bool | None = None  # whether the bug needs the reporter's platform. None while that is open
    other_code: tuple[Code, ...] = ()  # for a run to try, best first
    says_it_raises: bool = False
    is_as_reported: bool = False  # the package's pin is the release that the report blames


def read(pasted: str, package: str | None = None, prelude: str = "") -> Report:
    """`package` is the one whose tracker the report is from, and `prelude` what its users take for granted."""
    text = clean(pasted)
    own = names.module_of(package) if package else None
    versions = Versions(text, own)
    failure, about_failure = find_failure(text)
    family = failure.family() if failure else []
    stacks = [origins(each.frames[-_DEEPEST:], lambda module: is_package(module, versions)) for each in family]
    stack = [origin for each in reversed(stacks) for origin in each]
    frames = [origin.frame for origin in stack]

    python, about_python = find_python(text, frames, versions)
    platform, about_platform = find_platform(text, frames)
    codes, about_code = find_code(text, failure, own)
    code, *others = (_completed(each, own, prelude) for each in codes)
    versions.compare(code.shown.good if code.shown else None, symptoms.is_slowdown(text))
    dependencies, about_packages = find_dependencies(failure, stack, code.imports, versions, package)
    issue, about_issue = find_issue(text)
    package = package or suspect(dependencies, stack, issue)

    good = next((f"{each.name}=={each.good}" for each in dependencies if each.name == package and each.good), None)
    if failure and not code.shown:
        signatures = signatures_for(failure, stacks[0])
    else:
        signatures, about_failure = _without_traceback(text, code, good)
    notes = [*_doubts(text, signatures), *about_failure, *about_packages, *about_python, *about_platform]
    return Report(
        symptom=headline(failure) if failure else symptoms.title(text) * (code.parses and bool(signatures)),
        signatures=signatures,
        python=python and minor_of(python),
        platform=platform,
        dependencies=tuple(dependencies),
        package=package,
        issue=issue,
        code=code,
        notes=(*notes, *about_issue, *about_code),
        python_release=python if python and python.count(".") == 2 else None,
        needs_platform=needs_platform(text, platform) or None,
        other_code=tuple(others),
        says_it_raises=bool(failure) or symptoms.says_it_raises(text),
        is_as_reported=any(each.name == package and each.version for each in dependencies),
    )


def noting(report: Report, notes: Sequence[str]) -> Report:
    return replace(report, notes=(*notes, *report.notes))


def without_python(report: Report, why: str) -> Report:
    note = f"the report's Python {report.python_release or report.python} gives way to one of the pin's date: {why}"
    return noting(replace(report, python=None, python_release=None), [note])


def with_code(report: Report, code: Code) -> Report:
    """With another body, and the well-known packages that it imports."""
    signatures = _printing(code) if any(each.prints for each in report.signatures) else report.signatures
    return with_modules(replace(report, code=code, signatures=signatures), code.imports)


def with_modules(report: Report, modules: Sequence[str]) -> Report:
    """With the packages of those that are well known."""
    have = {each.module for each in report.dependencies} | {each.name for each in report.dependencies}
    wanted = [each for each in modules if names.known_module(each) == each and each not in have]
    added = [Dependency(name, each) for each in wanted if (name := names.distributions(each)[0]) not in have]
    return replace(report, dependencies=(*report.dependencies, *added))


def _printing(code: Code) -> tuple[Signature, ...]:
    return (Signature(prints=code.shown.wrong, instead=code.shown.right or None),) if code.shown else ()


def _completed(code: Code, package: str | None, prelude: str) -> Code:
    if prelude and code.undefined:
        code = with_opening(code, [prelude.strip("\n")])
    lines = [line for name in code.undefined if (line := names.usual_import(name, package))]
    return with_opening(code, lines)


def _without_traceback(text: str, code: Code, good: str | None) -> tuple[tuple[Signature, ...], list[str]]:
    if said := symptoms.warning_in(text) or symptoms.measured(text, good):
        return (said,), ["the signature comes from the report's words, so check it"]
    if symptoms.is_slowdown(text):
        return (), ["the report names no release that is fast: add slower-than"]
    named = symptoms.exception_in(text)
    if code.shown and (code.shown.marked or not named):
        doubt = "the report does not say which output is wrong, so check the signature"
        return _printing(code), [doubt] * (not code.shown.marked)
    if named or re.search(r"(?m)^[ \t]*(?:\w+\.)*assert", code.source):
        return (named or Signature("AssertionError"),), []
    if good and code.parses and not symptoms.says_it_raises(text):
        return (Signature(differs_from=good),), [
            f"the report shows no wrong output, so any difference from {good} counts"
        ]
    return (), []


def _doubts(text: str, signatures: tuple[Signature, ...]) -> list[str]:
    notes = ["parts of the report could not be read; save it as UTF-8"] * ("\ufffd" in text)
    if not signatures:
        notes.append("found no failure or wrong output, so there is no signature, and a pass is untestable: add one")
    elif signatures[0] == Signature(signatures[0].raises):
        notes.append(f"the signature accepts any {signatures[0].raises}: narrow it with match or where")
    return notes
