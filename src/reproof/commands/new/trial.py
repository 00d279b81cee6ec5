"""`new --run`: settles by experiment which block, which missing names, which Python and which platform."""

import ast
import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from reproof.commands.new.reports.code import Code, with_opening
from reproof.commands.new.reports.drafting import draft
from reproof.commands.new.reports.reading import Report, noting, with_code, with_modules, without_python
from reproof.commands.new.reports.steps import parse
from reproof.environments.context import Context
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import run_experiment
from reproof.guest.kinds.signature import Signature
from reproof.progress import Progress
from reproof.repro.experiment import resolve
from reproof.repro.header import parse_repro
from reproof.repro.outline import outline
from reproof.repro.overrides import Overrides
from reproof.repro.values import HOST
from reproof.verdict.judge import Verdict

MOST_PROGRAMS = 8
_MOST_MENDS = 5
_TIMEOUT = 300  # seconds for one try
_ALIKE = 0.7  # of two messages, for one to be the other in another release's words
# What an incomplete paste raises. It is never learned.
_INCOMPLETE = re.compile(r"NameError|\w*(?:Import|ModuleNotFound|Syntax|Indentation)Error|AttributeError: module ")
_PASSED = "this passed on the release that the report blames; put the step that it lacks in place of this line"


class Try(NamedTuple):
    report: Report
    result: RunResult

    @property
    def reproduced(self) -> bool:
        return self.result.verdict == Verdict.REPRODUCED


def programs_of(report: Report) -> list[Code]:
    """All that may be run. Another block's output is no other try for a wrong value: it may be the right one."""
    codes = [report.code, *report.other_code]
    if any(each.prints for each in report.signatures):
        codes = [each for each in codes if each.shown and each.block == report.code.block]
    elif any(each.kind.concludes or each.hang for each in report.signatures):
        codes = [each for each in codes if each.block == report.code.block]
    elif not report.signatures:
        codes = [each for each in codes if not each.is_control] if report.says_it_raises else []
    return codes[:MOST_PROGRAMS] or [report.code]


def settle(
    path: Path, report: Report, extra: Mapping[str, object], left: Overrides, flags: Overrides, progress: Progress
) -> Try:
    """`extra` has further header keys, `left` the flags that the header cannot hold, and `flags` all of them."""
    trial = _Trial(path, extra, left, Context.default(progress), may_learn=not flags.signature)
    if not report.code.parses:
        return trial.run(report)
    first = None
    for stated in _settings(report, flags):
        is_near = first is not None and stated.python is not None and stated.python == first.report.python
        if (is_near and stated.dependencies == report.dependencies) or not (setting := trial.importable(stated)):
            continue
        for code in programs_of(report)[: 1 if first else None]:
            tried = trial.learned(trial.mended(with_code(setting, code)))
            if tried.reproduced:
                return trial.on_this_platform(tried)
            first = first or tried
        if not report.signatures and not report.says_it_raises:
            break
    return trial.after_a_pass(first) if first else trial.run(report)


def _settings(report: Report, flags: Overrides) -> Iterator[Report]:
    """The reporter's environment, and then less and less of it."""
    yield report
    if flags.interpreter:
        return
    if report.python_release and not flags.python:
        note = f"Python {report.python_release} could not be set up here, so any {report.python} will do"
        yield noting(replace(report, python_release=None), [note])
    if report.python and not flags.python:
        yield (report := without_python(report, "with it, the packages did not work or the bug did not show"))
    given = " ".join(flags.requirements).lower()
    others = [
        each for each in report.dependencies if each.version and each.name != report.package and each.name not in given
    ]
    if others and report.package:
        loose = tuple(replace(each, version=None) if each in others else each for each in report.dependencies)
        note = (
            f"left unpinned, since they did not work or the bug did not show with them: {', '.join(map(str, others))}"
        )
        yield noting(replace(report, dependencies=loose), [note])


@dataclass
class _Trial:
    path: Path
    extra: Mapping[str, object]
    overrides: Overrides
    context: Context
    may_learn: bool
    _answers: dict[str, list[str] | None] = field(default_factory=dict)

    def run(self, report: Report) -> Try:
        return Try(report, self._run(draft(report, self.extra)))

    def _run(self, source: str, is_ours: bool = False) -> RunResult:
        """Only our own code may leave bytecode in an environment, which other repros share."""
        experiment = resolve(parse_repro(self.path, source), self.overrides, locked=False)
        mode = Mode(confined=True, compiles=is_ours, edited=True, timeout=experiment.timeout or _TIMEOUT)
        return run_experiment(experiment, self.context, mode)

    def importable(self, report: Report) -> Report | None:
        """With the packages that its own need to be imported. A failure at import may be the bug itself."""
        if self._find(report, {}) is not None or (tried := self.run(report)).reproduced:
            return report
        fuller = _with_missing_package(tried)
        return fuller and self.importable(fuller)

    def _find(self, report: Report, wanted: dict[str, list[str]]) -> list[str] | None:
        """The lines that import these names. None where the packages themselves cannot be imported."""
        ordered = sorted(report.dependencies, key=lambda each: each.name != report.package)
        modules = [
            each.module for each in ordered if each.module in report.code.imports or (wanted and each is ordered[0])
        ]
        body = f"from reproof.guest.public_names import answer\nanswer({modules!r}, {wanted!r})"
        source = draft(replace(report, code=Code(body, True), signatures=(), notes=()), self.extra)
        if source not in self._answers:
            said = [each.skipped or "" for each in self._run(source, is_ours=True).observation.outcomes]
            self._answers[source] = said[0].split("\n")[1:] if said and said[0].startswith("found") else None
        return self._answers[source]

    def mended(self, report: Report) -> Try:
        """With the imports and the packages that the reporter left out."""
        tried = self.run(report)
        for _ in range(_MOST_MENDS):
            said, code = str(tried.result.judgement.failure), tried.report.code
            lines = []
            if tried.reproduced:
                break
            if fuller := _with_missing_package(tried):
                tried = self.run(fuller)
                continue
            if found := re.match(r"NameError: name '(\w+)'", said):
                lines = self._find(tried.report, _uses(code, found[1])) or [] if found[1] in code.undefined else []
            elif found := re.match(r"AttributeError: module '([\w.]+)' has no attribute '(\w+)'", said):
                lines = [f"import {found[1]}.{found[2]}"] * (f"{found[1]}.{found[2]}" in code.source)
            if not set(lines) - set(code.opening):
                break
            again = self.run(with_code(tried.report, with_opening(code, lines)))
            if str(again.result.judgement.failure).startswith("ModuleNotFoundError"):
                break
            tried = again
        return tried

    def learned(self, tried: Try) -> Try:
        """With the run's own exception as the signature, where that is the one which the report speaks of."""
        report, offered, raised = tried.report, tried.result.offered, tried.result.judgement.raised
        if not (self.may_learn and offered) or (raised and raised.name.endswith("Warning") and tried.reproduced):
            return tried
        told = report.signatures[0] if report.signatures else None
        chain = tried.result.judgement.failure.chain if tried.result.judgement.failure else ()
        if tried.reproduced:
            is_meant = told is not None and told == Signature(told.raises) and offered.raises == told.raises
        elif told is None or told == Signature("AssertionError"):
            said = str(tried.result.judgement.failure)
            is_meant = report.says_it_raises and not _INCOMPLETE.match(said) and not report.code.is_control
        elif told.match and told.raises and any(map(Signature(told.raises, told.match).matches, chain)):
            offered, is_meant = Signature(told.raises, told.match), True  # from another function
        elif raised and told.raises and Signature(told.raises).matches(raised):
            alike = difflib.SequenceMatcher(
                None, report.symptom.partition(": ")[2], raised.message.strip()[:160]
            ).ratio()
            is_meant = alike >= _ALIKE or bool(told.where and Signature(told.raises, where=told.where).matches(raised))
        else:
            is_meant = False
        if not is_meant:
            return tried
        notes = [each for each in report.notes if "signature" not in each]
        notes.insert(0, "the signature is the exception that the run raised: check that it is the report's")
        again = self.run(replace(report, signatures=(offered,), notes=tuple(notes)))
        return again if again.reproduced else tried

    def on_this_platform(self, tried: Try) -> Try:
        """It showed here, so the reporter's platform does not matter."""
        report = tried.report
        if report.platform in (None, HOST) or report.needs_platform is False or tried.result.platform != HOST:
            return tried
        report = noting(
            replace(report, needs_platform=False), [f"it was reported on {report.platform}, and shows on {HOST} too"]
        )
        return Try(report, replace(tried.result, repro=parse_repro(self.path, draft(report, self.extra))))

    def after_a_pass(self, tried: Try) -> Try:
        """A pass is believed only on the reporter's platform, and not on the very release that the report blames."""
        report = tried.report
        if tried.result.judgement.failure or not (report.signatures or report.says_it_raises):
            return tried
        if report.platform == "windows" != HOST and report.needs_platform is None and not self.overrides.interpreter:
            there = self.learned(self.run(replace(report, needs_platform=True)))
            tried = there if there.reproduced or there.result.verdict == Verdict.ABSENT else tried
        is_blamed = report.is_as_reported and self.overrides == replace(Overrides(), pass_env=self.overrides.pass_env)
        if tried.result.verdict == Verdict.ABSENT and is_blamed and outline(report.code.source).is_script:
            return self.run(replace(tried.report, code=replace(report.code, skip=_PASSED)))
        return tried


def _with_missing_package(tried: Try) -> Report | None:
    """An optional or undeclared dependency, which the reporter happened to have."""
    found = re.match(r"ModuleNotFoundError: No module named '(\w+)'", str(tried.result.judgement.failure))
    if not found or tried.result.overrides.interpreter:
        return None
    fuller = with_modules(tried.report, [found[1]])
    return noting(fuller, [f"{found[1]} was missing, so it is added"]) if fuller != tried.report else None


def _uses(code: Code, first: str) -> dict[str, list[str]]:
    """Each undefined name, with the attributes that the code takes of it. A star import may define the others."""
    nodes = [each for each in ast.walk(parse(code.source) or ast.Module([], [])) if isinstance(each, ast.Attribute)]
    names = [first] if code.has_star else code.undefined
    return {name: sorted({each.attr for each in nodes if getattr(each.value, "id", "") == name}) for name in names}
