"""From a report's text to what a repro's header and body need."""

from dataclasses import replace

from reproof.commands.new.reports import names, prose, symptoms
from reproof.commands.new.reports.cleaning import clean
from reproof.commands.new.reports.code.blocks import blocks_in
from reproof.commands.new.reports.code.failing_import import failing_import
from reproof.commands.new.reports.code.files import files_in
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.code.ranking import find_programs
from reproof.commands.new.reports.failures.choosing import notes_on_the_choice, ranked_failures
from reproof.commands.new.reports.failures.homes import PlacedFrame, place_frames
from reproof.commands.new.reports.failures.messages import headline, stable_message
from reproof.commands.new.reports.failures.reported import ReportedFailure
from reproof.commands.new.reports.failures.signatures import signatures_for
from reproof.commands.new.reports.links import find_issue
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.reports.secrets import secrets_in
from reproof.commands.new.reports.setting.packages import PackageClues, find_dependencies, suspect
from reproof.commands.new.reports.setting.pins import is_package
from reproof.commands.new.reports.setting.platforms import find_platform, is_said_to_need
from reproof.commands.new.reports.setting.pythons import find_python
from reproof.commands.new.reports.setting.versions import StatedVersions
from reproof.guest.kinds.signature import Signature
from reproof.repro.requirements import minor_of

_MOST_FRAMES = 500  # of each exception, from the innermost


def read(pasted: str, package: str | None = None, prelude: str = "") -> BugReport:
    """`package` is the one whose tracker the report is from, and `prelude` is the code that its users leave out."""
    return _ReportReader(clean(pasted), package, prelude).read()


class _ReportReader:
    """Each step adds one part to the report, and may use the parts before it."""

    def __init__(self, text: str, package: str | None, prelude: str) -> None:
        self._text = text
        self._package = package
        self._own_module = names.module_of(package) if package else None
        self._prelude = prelude
        self._secrets = secrets_in(text)
        self._versions = StatedVersions(text, self._own_module)
        self._failures = ranked_failures(text)
        self._failure = self._failures[0] if self._failures else None
        self._stack = self._whole_stack()
        self._notes: dict[Topic, list[str]] = {}

    def read(self) -> BugReport:
        report = self._with_machine(BugReport(secrets=self._secrets, versions=self._versions))
        report = self._with_programs(report)
        report = self._with_packages(report)
        report = self._with_signatures(report)
        if "\ufffd" in self._text:
            self._notes[Topic.TEXT] = ["parts of the report could not be read; save it as UTF-8"]
        for topic in Topic:
            report = report.with_last_notes(topic, *self._notes.get(topic, []))
        return report

    def _with_machine(self, report: BugReport) -> BugReport:
        frames = [placed.frame for placed in self._stack]
        python, self._notes[Topic.PYTHON] = find_python(self._text, frames, self._versions)
        platform, self._notes[Topic.PLATFORM] = find_platform(self._text, frames)
        if python:
            release = python if python.count(".") == 2 else None
            report = replace(report, python=minor_of(python), python_release=release)
        needs_platform = True if is_said_to_need(platform, self._text) else None
        return replace(report, platform=platform, needs_platform=needs_platform)

    def _with_programs(self, report: BugReport) -> BugReport:
        blocks = blocks_in(self._text)
        programs, self._notes[Topic.CODE] = find_programs(self._text, blocks, self._failure, self._own_module)
        best, *others = map(self._with_usual_opening, self._with_the_failing_import(programs))
        self._secrets.collect_from(best.source)
        if self._secrets.spots_in(best.source):
            self._notes[Topic.CODE].append("the code seems to hold a secret: take it out before you share the file")
        return replace(report, program=best, other_programs=tuple(others), files=files_in(blocks))

    def _with_the_failing_import(self, programs: list[Program]) -> list[Program]:
        """It goes first only where the report has no code of its own."""
        program = failing_import(self._failure, self._stack_of(self._failure)) if self._failure else None
        if program is None:
            return programs
        if programs[0].parses:
            return [programs[0], program, *programs[1:]]
        self._notes[Topic.CODE] = ["the body is the import that fails in the traceback"]
        return [program]

    def _with_usual_opening(self, program: Program) -> Program:
        if self._prelude and program.undefined:
            program = program.with_opening([self._prelude.strip("\n")])
        imports = [names.usual_import(name, self._own_module) for name in program.undefined]
        return program.with_opening(list(filter(None, imports)))

    def _with_packages(self, report: BugReport) -> BugReport:
        if report.program.shown:
            self._versions.good_version = report.program.shown.good_version
        self._versions.is_regression = symptoms.is_slowdown(self._text)
        clues = PackageClues(self._failure, self._stack, report.program.imports)
        self._versions.modules = [*clues.imports, *(placed.module for placed in self._stack if placed.module)]
        dependencies, notes = find_dependencies(clues, self._versions, self._package)
        if len(dependencies) == 1 and not self._package:  # then a version with no name is that package's
            self._versions.own_module = dependencies[0].module
            dependencies, _ = find_dependencies(clues, self._versions, None)
        self._notes[Topic.PACKAGES] = notes
        issue, self._notes[Topic.ISSUE] = find_issue(self._text)
        package = self._package or suspect(dependencies, self._stack, issue)
        return replace(report, dependencies=tuple(dependencies), package=package, issue=issue)

    def _with_signatures(self, report: BugReport) -> BugReport:
        signatures, notes = self._signatures(report)
        self._notes[Topic.SIGNATURE] = _notes_on_looseness(signatures) + notes
        report = replace(report, signatures=signatures)
        if symptoms.blames_the_message(self._text):
            wished_words = self._secrets.hide(symptoms.wished_words(self._text))
            report = replace(report, blames_the_message=True, wished_words=wished_words)
        if self._failure and not report.program.shown:
            symptom = headline(self._failure, self._secrets)
            message = stable_message(self._failure, self._secrets)
            return replace(report, symptom=symptom, stated_message=message, says_it_raises=True)
        if signatures and report.program.parses:
            report = replace(report, symptom=self._secrets.hide(prose.title(self._text)))
        return replace(report, says_it_raises=symptoms.says_it_raises(self._text))

    def _signatures(self, report: BugReport) -> tuple[tuple[Signature, ...], list[str]]:
        if self._failure and not report.program.shown:
            signatures = signatures_for(self._failure, self._stack_of(self._failure), self._secrets)
            return signatures, notes_on_the_choice(self._failures, self._secrets)
        good = report.own_dependency.good_requirement if report.own_dependency else None
        signature, notes = symptoms.signature_without_traceback(self._text, report.program, good, self._secrets)
        return (signature,) if signature else (), notes

    def _whole_stack(self) -> list[PlacedFrame]:
        """The frames of the failure's chain, with its own last."""
        if self._failure is None:
            return []
        return [placed for member in reversed(self._failure.family()) for placed in self._stack_of(member)]

    def _stack_of(self, failure: ReportedFailure) -> list[PlacedFrame]:
        return place_frames(failure.frames[-_MOST_FRAMES:], lambda module: is_package(module, self._versions))


def _notes_on_looseness(signatures: tuple[Signature, ...]) -> list[str]:
    if not signatures:
        return ["found no failure or wrong output, so there is no signature, and a pass is untestable: add one"]
    signature = signatures[0]
    if signature == Signature(raises=signature.raises):
        return [f"the signature accepts any {signature.raises}: narrow it with match or where"]
    return []
