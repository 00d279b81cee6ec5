"""From a report's text to what a repro's header and body need."""

from dataclasses import dataclass

from reproof.commands.new.reports.cleaning import clean
from reproof.commands.new.reports.code import Code, find_code
from reproof.commands.new.reports.failures import find_failure
from reproof.commands.new.reports.links import find_issue
from reproof.commands.new.reports.machines import find_platform, find_python
from reproof.commands.new.reports.messages import headline
from reproof.commands.new.reports.origins import origins
from reproof.commands.new.reports.pins import Dependency, find_dependencies, is_package, suspect
from reproof.commands.new.reports.signatures import signatures_for
from reproof.commands.new.reports.versions import Versions
from reproof.guest.signature import Signature

_DEEPEST = 500  # frames of each exception that are looked at


@dataclass(frozen=True)
class Report:
    """None or empty for whatever the text does not say."""

    symptom: str = ""
    signatures: tuple[Signature, ...] = ()
    python: str | None = None
    platform: str | None = None
    dependencies: tuple[Dependency, ...] = ()
    package: str | None = None
    issue: str | None = None
    code: Code = Code()
    notes: tuple[str, ...] = ()  # what is missing, contradictory or chosen


def read(pasted: str) -> Report:
    text = clean(pasted)
    versions = Versions(text)
    failure, about_failure = find_failure(text)
    family = failure.family() if failure else []
    stacks = [origins(each.frames[-_DEEPEST:], lambda module: is_package(module, versions)) for each in family]
    stack = [origin for each in reversed(stacks) for origin in each]
    frames = [origin.frame for origin in stack]

    signatures = signatures_for(failure, stacks[0]) if failure else ()
    python, about_python = find_python(text, frames, versions)
    platform, about_platform = find_platform(text, frames)
    code, about_code = find_code(text, frames)
    dependencies, about_packages = find_dependencies(failure, stack, code.imports, versions)
    issue, about_issue = find_issue(text)

    notes = [*_doubts(text, signatures), *about_failure, *about_packages, *about_python, *about_platform]
    return Report(
        symptom=headline(failure) if failure else "",
        signatures=signatures,
        python=python,
        platform=platform,
        dependencies=tuple(dependencies),
        package=suspect(dependencies, stack, issue),
        issue=issue,
        code=code,
        notes=(*notes, *about_issue, *about_code),
    )


def _doubts(text: str, signatures: tuple[Signature, ...]) -> list[str]:
    notes = ["parts of the report are not UTF-8, and could not be read; save it as UTF-8"] * ("\ufffd" in text)
    if not signatures:
        notes.append("found no exception or crash, so no signature: assert the right result, or add hang = SECONDS")
    elif signatures[0] == Signature(signatures[0].raises):
        notes.append(f"the signature accepts any {signatures[0].raises}: narrow it with match or where")
    return notes
