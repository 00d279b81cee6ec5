"""Writes the test only after it has failed with the bug under plain pytest, and passed on each known fixed side."""

import contextlib
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.commands.export.as_test import right_values
from reproof.commands.export.as_test.demands import Demand, demands_for, refuse_what_has_no_right_value
from reproof.commands.export.as_test.finite_values import with_finite_values
from reproof.commands.export.as_test.from_finding import plain_finding
from reproof.commands.export.as_test.in_function import in_function
from reproof.commands.export.as_test.in_process import in_process
from reproof.commands.export.as_test.marks import without_marks
from reproof.commands.export.as_test.program import Program
from reproof.commands.export.as_test.sides import Sides, with_pytest
from reproof.commands.export.as_test.trying import run_test
from reproof.commands.export.draft import variables_of_repeat
from reproof.commands.export.results import Export, lacking
from reproof.commands.export.user_files import UserFiles, files_read_by
from reproof.commands.output_file import body_of
from reproof.commands.publishing import public_text
from reproof.environments.cache.store import write_atomically
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.running import untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.credentials import without_login
from reproof.repro.experiment import Experiment
from reproof.repro.redaction.secrets import Secrets
from reproof.verdict.judge import Verdict

_HASH_SEEDS = (1, 2, 3)  # a test in pytest's own process cannot choose one, so it must fail under each


@dataclass(frozen=True)
class _Candidate:
    text: str
    demand: Demand
    hash_seeds: tuple[int, ...]


def export_test(
    experiment: Experiment, path: Path, good: tuple[str, ...], embed: Sequence[Path | str], context: Context
) -> Export:
    _refuse_what_cannot_be_a_test(experiment, path)
    user_files = UserFiles(experiment, embed)
    try:
        with contextlib.ExitStack() as stack:
            sides = Sides(with_pytest(experiment), good, context, stack)
            if sides.original.verdict != Verdict.REPRODUCED:
                return Export(sides.original)
            return _Writer(sides, user_files, path, context).write()
    except Untestable as reason:
        return Export(untestable(experiment, reason))


def _refuse_what_cannot_be_a_test(experiment: Experiment, path: Path) -> None:
    refuse_what_has_no_right_value(experiment.bug.signatures)
    if path.suffix != ".py":
        raise UsageError(f"-o: pytest would not collect {path.name}; give a name such as tests/test_bug.py")
    if experiment.before:
        raise UsageError(
            "export --test: a plain test has only one environment, and --before needs two; keep the saved files with"
            " `reproof run --keep-files DIR`, and export without --before, and with --embed for each"
        )
    if experiment.setup.preload or experiment.own_code.application:
        raise UsageError("export --test: a plain test cannot preload a library, or drive an application's checkout")


class _Writer:
    def __init__(self, sides: Sides, user_files: UserFiles, path: Path, context: Context) -> None:
        self._sides = sides
        self._original = sides.original
        self._user_files = user_files
        self._path = path
        self._context = context
        self._secrets = Secrets.of(sides.bad.experiment)
        self._notes: list[str] = []

    def write(self) -> Export:
        program, demands = self._program_and_demands()
        if needs := self._needs_outside_the_project(program):
            return lacking(self._original.experiment, needs)
        problem = ""
        for candidate in self._candidates(program, demands):
            if problem_with_it := self._problem_with(candidate):
                problem = problem or problem_with_it
                continue
            write_atomically(self._path, candidate.text)
            check = replace(self._original, notes=(*self._notes_on(program), *program.notes))
            return Export(check, self._path, tuple(program.files), passes_with=tuple(self._sides.fixed))
        if needs := self._needs(program):
            return lacking(self._original.experiment, needs)
        raise Untestable(problem, Obstacle.NOT_STANDALONE)

    def _program_and_demands(self) -> tuple[Program, list[Demand]]:
        original = self._original
        experiment = self._sides.bad.experiment
        repro = experiment.repro
        files: dict[str, bytes] = {}
        script = body_of(repro)
        signature = original.judgement.signature
        failure = original.judgement.failure
        if finding := plain_finding(repro):
            repro = finding.repro
            script = repro.source
            files = finding.files
            self._notes.append(
                f"it holds a copy of {', '.join(finding.copied) or 'the imports'} from {repro.path.name}"
            )
        if signature and signature.differs_from:
            script = right_values.with_right_values(original, self._sides.bad, self._sides.reference(), self._context)
            demands = [Demand(evidence=(right_values.EVIDENCE,))]
            self._notes.append(f"its right values are those of {signature.differs_from}")
        elif failure and failure.sighting:
            script, demand = with_finite_values(original, failure.sighting)
            demands = [demand]
        else:
            demands = demands_for(original, self._secrets)
        if finding:  # it forks, and may fill a cache that other tests share
            demands = [replace(demand, needs_process=True) for demand in demands]
        if not repro.outline.is_script:
            script = without_marks(script)
        rewritten = replace(experiment, repro=replace(repro, source=script))
        return Program.of(rewritten, self._user_files, self._path, files), demands

    def _candidates(self, program: Program, demands: list[Demand]) -> Iterator[_Candidate]:
        name = "test_" + re.sub(r"\W", "_", self._path.stem.removeprefix("test_"), flags=re.ASCII)
        seed = self._original.repeats.index(Verdict.REPRODUCED)
        for demand in demands:
            text = in_function(program, demand, name)
            if text and set(self._original.repeats) == {Verdict.REPRODUCED}:
                yield _Candidate(self._heading() + text, demand, _HASH_SEEDS)
            text = in_process(program, demand, name, variables_of_repeat(program.variables, seed))
            yield _Candidate(self._heading() + text, demand, _HASH_SEEDS[:1])

    def _problem_with(self, candidate: _Candidate) -> str | None:
        bad = self._sides.bad
        self._context.progress("running the test without Reproof")
        for seed in candidate.hash_seeds:
            ran = run_test(candidate.text, self._path, bad.experiment, bad.environment, self._context, seed)
            if not ran.fails_as(candidate.demand, self._original.repro.outline.controls):
                return f"under plain pytest the test does not fail with the bug each time; its output is in {ran.log}"
        for name, side in self._sides.fixed.items():
            self._context.progress(f"running the test with {name}")
            ran = run_test(candidate.text, self._path, side.experiment, side.environment, self._context)
            if not ran.has_passed:
                return f"the repro passes with {name}, but the test does not; its output is in {ran.log}"
        return None

    def _needs(self, program: Program) -> tuple[Path, ...]:
        wanted = {*files_read_by(self._original), *self._user_files.named} - {self._original.repro.path}
        lacking = {path for path in wanted - program.held if not self._user_files.is_embedded_folder(path)}
        return tuple(sorted(path for path in lacking if path.suffix != ".py"))

    def _needs_outside_the_project(self, program: Program) -> tuple[Path, ...]:
        """The test might read these on this machine too, and so pass its check."""
        experiment = self._original.experiment
        project = (experiment.folder, experiment.repro.root)
        read = files_read_by(self._original)
        return tuple(
            path for path in self._needs(program) if path in read and not any(map(path.is_relative_to, project))
        )

    def _heading(self) -> str:
        repro = self._original.repro
        lines = [f"A regression test. Before the fix: {self._original.judgement.failure}"]
        if repro.issue:
            lines.append(without_login(repro.issue))
        public = [public_text(line, repro.root, self._secrets) for line in lines]
        return "".join(
            f"# {part}\n"
            for line in public
            for part in textwrap.wrap(_as_comment(line), 100, max_lines=3, break_long_words=False)
        )

    def _notes_on(self, program: Program) -> list[str]:
        notes = list(self._notes)
        if not self._sides.fixed:
            notes.append("no fixed release is known, so the test was not seen to pass; see --good")
        if self._original.repro.isolated:
            notes.append("the code is a stranger's, and pytest will not isolate it; read it before you run it")
        if program.imported:
            notes.append(f"it imports your {', '.join(path.name for path in program.imported)}")
        if not re.fullmatch(r"test_.*|.*_test", self._path.stem):
            notes.append("by default, pytest finds a file only if its name starts with test_")
        return notes


def _as_comment(text: str) -> str:
    """Python would take `coding:` in the first lines for the file's encoding."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"coding([:=])", r"coding \1", printable)
