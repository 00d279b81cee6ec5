"""What a bug report says, as the value from which a repro is written."""

import enum
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from packaging.version import Version

from reproof.commands.new.reports import names
from reproof.commands.new.reports.code.files import ShownFile
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.setting.pins import Dependency
from reproof.commands.new.reports.setting.versions import StatedVersions
from reproof.commands.new.reports.symptoms import signature_of_output
from reproof.guest.kinds.signature import Signature
from reproof.repro.redaction.secrets import Secrets


class Topic(enum.Enum):
    """The part of the repro that a note is about."""

    TEXT = enum.auto()
    SIGNATURE = enum.auto()
    PACKAGES = enum.auto()
    PINS = enum.auto()  # these no longer hold once a trial has chosen another release
    PYTHON = enum.auto()
    PLATFORM = enum.auto()
    ISSUE = enum.auto()
    CODE = enum.auto()


class ReportNote(NamedTuple):
    """Something that was missing, contradictory or chosen, for the user to check."""

    topic: Topic
    text: str


@dataclass(frozen=True, kw_only=True)
class BugReport:
    """A field is None or empty where the text does not say. The methods keep its secrets out of what they add."""

    has_text: bool = True
    symptom: str = ""  # in one line
    stated_message: str = ""  # of the exception that it shows, without what varies between machines
    signatures: tuple[Signature, ...] = ()
    has_the_users_signature: bool = False  # from the flags, so that nothing may replace it
    has_a_guessed_signature: bool = False  # what a run raised, where the report only says that the code fails
    explained_by_lack_of: str | None = None  # what the run lacks, where that alone gives the symptom that it states
    says_it_raises: bool = False
    blames_the_message: bool = False  # the error is right, and only its words are wrong
    wished_words: str = ""  # that the error's message should have
    program: Program = Program()
    other_programs: tuple[Program, ...] = ()  # for a run to try, the best first
    files: tuple[ShownFile, ...] = ()  # for a run that asks for one
    dependencies: tuple[Dependency, ...] = ()
    versions: StatedVersions = field(default_factory=lambda: StatedVersions("", None), compare=False, repr=False)
    deps: str = "dated"  # the header's key, which is written if anything is pinned
    timeout: float | None = None  # seconds, for code that has not been seen to end
    package: str | None = None  # that the bug seems to be in
    contradicted_version: str | None = None  # that the report states, where the bug showed only with another
    python: str | None = None  # X.Y
    python_release: str | None = None  # X.Y.Z
    platform: str | None = None
    needs_platform: bool | None = None  # whether the bug shows only there. None while that is open
    issue: str | None = None
    notes: tuple[ReportNote, ...] = ()
    secrets: Secrets = field(default_factory=Secrets, compare=False, repr=False)  # that the reporter has pasted

    @property
    def own_dependency(self) -> Dependency | None:
        """That of `package`."""
        return next((dependency for dependency in self.dependencies if dependency.name == self.package), None)

    @property
    def suspect_first(self) -> list[Dependency]:
        """The dependencies, with that of `package` before the others."""
        return sorted(self.dependencies, key=lambda dependency: dependency.name != self.package)

    @property
    def modules(self) -> list[str]:
        return [dependency.module for dependency in self.dependencies]

    @property
    def pinned(self) -> list[Dependency]:
        return [dependency for dependency in self.dependencies if dependency.version]

    @property
    def can_be_recognised(self) -> bool:
        """Whether a run could be known to have the bug: by the signature, or by an exception that it may learn."""
        return bool(self.signatures) or self.says_it_raises

    @property
    def has_a_specific_signature(self) -> bool:
        """Whether a match on any release would be this bug. A class alone, or an output that may be right, is not."""
        if self.takes_its_signature_from_the_program:
            return self.program.shown is not None and self.program.shown.is_called_wrong
        return bool(self.signatures) and all(map(_is_specific, self.signatures))

    @property
    def takes_its_signature_from_the_program(self) -> bool:
        """Each program prints the wrong output in its own way."""
        is_about_an_output = any(signature.kind.reads_output for signature in self.signatures)
        return is_about_an_output and not self.has_the_users_signature

    def with_notes(self, topic: Topic, *texts: str) -> "BugReport":
        """They go first, since they come from a check and matter more than those from reading."""
        return replace(self, notes=(*self._as_notes(topic, texts), *self.notes))

    def with_last_notes(self, topic: Topic, *texts: str) -> "BugReport":
        return replace(self, notes=(*self.notes, *self._as_notes(topic, texts)))

    def without_notes_on(self, topic: Topic) -> "BugReport":
        return replace(self, notes=tuple(note for note in self.notes if note.topic is not topic))

    def without_python(self, why: str) -> "BugReport":
        stated = self.python_release or self.python
        note = f"the report's Python {stated} gives way to one of the pin's date: {why}"
        return replace(self, python=None, python_release=None).with_notes(Topic.PYTHON, note)

    def with_pin(self, name: str, version: str | None, *, is_guessed: bool = False) -> "BugReport":
        """With another version of one dependency. A release that is said to work cannot be the bad one too."""
        dependencies = []
        for dependency in self.dependencies:
            if dependency.name == name:
                is_the_good_one = (
                    version and dependency.good_version and Version(version) == Version(dependency.good_version)
                )
                good_version = None if is_the_good_one else dependency.good_version
                dependency = replace(dependency, version=version, good_version=good_version, is_guessed=is_guessed)
            dependencies.append(dependency)
        return replace(self, dependencies=tuple(dependencies))

    def with_program(self, program: Program) -> "BugReport":
        """With another body, that body's wrong output, and the well-known packages that it imports."""
        report = replace(self, program=program).with_packages_for(program.imports)
        if self.takes_its_signature_from_the_program and program.shown:
            return replace(report, signatures=(signature_of_output(program.shown, self.secrets),))
        return report

    def with_packages_for(self, modules: Sequence[str]) -> "BugReport":
        """Only well-known modules count. Any other name may be a stranger's package on the index."""
        present = {name for dependency in self.dependencies for name in (dependency.name, dependency.module)}
        added = []
        for module in modules:
            name = names.distributions(module)[0]
            if names.known_module(module) == module and present.isdisjoint([module, name]):
                added.append(Dependency(name, module))
        return replace(self, dependencies=(*self.dependencies, *added))

    def _as_notes(self, topic: Topic, texts: Iterable[str]) -> list[ReportNote]:
        return [ReportNote(topic, self.secrets.hide(text)) for text in texts]


def _is_specific(signature: Signature) -> bool:
    return signature.names_a_message or signature.names_a_place or bool(signature.signal or signature.prints)
