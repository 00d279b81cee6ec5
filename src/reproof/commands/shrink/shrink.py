"""What is the least that still shows this bug?"""

import contextlib
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.commands.output_file import body_of, check_destination, header_for
from reproof.commands.shrink.candidates import Side
from reproof.commands.shrink.code import Code, spaced, without_comments
from reproof.commands.shrink.fixed_release import later_releases
from reproof.commands.shrink.reducer import Reducer
from reproof.commands.shrink.slicing import behind_the_check, parts_of
from reproof.environments.cache.copies import Installed
from reproof.environments.cache.store import write_atomically
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable, Untestable, UsageError
from reproof.execution.forks import ForkFailed
from reproof.execution.log import Log
from reproof.execution.result import RunResult
from reproof.execution.running import environment_for
from reproof.guest.kinds.signature import Signature, hang_limit
from reproof.guest.watching.statements import statements_of
from reproof.progress import Progress, quiet
from reproof.repro.bug import KnownBug
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.files import imports_in
from reproof.repro.header_writer import render_header
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import minor_of, name_of, public, python_range
from reproof.repro.targets import Target, load
from reproof.repro.values import Repro
from reproof.search.delta_debugging import minimise
from reproof.verdict.identity import identity_of, is_self_checking
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import establish

_SLOW = 1.0  # seconds for one try, above which sizes are lowered before anything else


@dataclass(frozen=True, kw_only=True)
class Shrinking:
    repro: Repro
    path: Path | None = None  # None where nothing was written
    verdict: Verdict = Verdict.UNTESTABLE  # of the result in a new process; or, with no result, of the original
    problem: str | None = None
    lines_before: int = 0  # of code
    lines_after: int = 0
    dropped: tuple[str, ...] = ()  # requirements
    learned: Signature | None = None
    tries: int = 0
    notes: tuple[str, ...] = ()
    seconds: float = 0.0


def shrink(
    target: Target,
    output: Path | str,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    *,
    good: tuple[str, ...] = (),
    force: bool = False,
) -> Shrinking:
    """`output` holds the best version so far from the start. With the `good` requirements, every version must pass."""
    started, experiment = time.monotonic(), resolve(target, overrides)
    repro, given = experiment.repro, experiment.overrides
    path, text = check_destination(repro, output, force), body_of(repro)
    for signature in experiment.bug.signatures:
        if not signature.kind.can_shrink:
            raise UsageError(
                f"shrink: a smaller script is too quick to time, so `{signature.kind.name}` cannot be shrunk"
            )
    try:
        Code(text)
    except SyntaxError as error:
        raise UsageError(
            f"{repro.path}: cannot be parsed: {error.msg}; mend it, or run Reproof on its Python"
        ) from None
    fixed = (
        experiment.with_overrides(requirements=given.requirements + good, checkout=None, patch=None) if good else None
    )
    try:
        with contextlib.ExitStack() as stack:
            result = _Shrinker(experiment, path, Context.default(progress), stack).run(text, fixed)
    except Untestable as reason:
        result = Shrinking(repro=repro, problem=str(reason))
    return replace(result, seconds=time.monotonic() - started)


@dataclass
class _Shrinker:
    experiment: Experiment
    path: Path
    context: Context
    stack: contextlib.ExitStack
    good: Side | None = None
    tries: int = 0
    notes: list[str] = field(default_factory=list)
    best: RunResult | None = None  # the run of the smallest text so far
    by_values: bool = False
    kept: Counter[str] = field(default_factory=Counter)  # the statements that no version may lose or change
    identity: tuple[object, ...] = ()  # of the original failure

    def __post_init__(self) -> None:
        self._log = Log(self.context.cache.folder("logs"), f"{self.experiment.repro.name}-shrink")
        self.bad, self.bug = self._side(self.experiment), replace(self.experiment.bug, until_match=True)
        self.requirements = self.experiment.spec.requirements

    def run(self, text: str, fixed: Experiment | None) -> Shrinking:
        repro, asked = self.experiment.repro, self.requirements
        self.context.progress(f"running {repro.name}")
        # A message often quotes the sizes that are about to be lowered.
        bug, seen = establish(self.bad.run_original, self.bug, Signature.with_any_numbers)
        if seen.verdict != Verdict.REPRODUCED:
            why = f"the original is {seen.verdict}: {seen.judgement.failure or seen.reason}"
            why += f"; {seen.judgement.lacked}" if seen.judgement.lacked else ""
            return Shrinking(repro=repro, verdict=seen.verdict, problem=why)
        self.bug, self.notes = replace(bug, evidence=None), list(seen.observation.notes)
        self._find_good_side(seen, fixed, bug)
        self._note_what_must_stay(seen)
        self._save(text)
        smallest = self._reduce(text, seen)
        self._drop_requirements(smallest)
        self.context.progress("confirming the result in a new process")
        self._save(spaced(smallest))
        verdict, problem = self._confirm()
        return Shrinking(
            repro=repro,
            path=self.path,
            verdict=verdict,
            problem=problem,
            lines_before=without_comments(text).count("\n"),
            lines_after=without_comments(smallest).count("\n"),
            dropped=tuple(name_of(each) for each in asked if each not in self.requirements),
            learned=bug.learned,
            tries=self.tries,
            notes=tuple(self.notes),
        )

    def _side(self, experiment: Experiment) -> Side:
        environment = self.stack.enter_context(environment_for(experiment, self.context))
        return Side(experiment, environment, replace(self.context, progress=quiet), self._log)

    def _find_good_side(self, seen: RunResult, fixed: Experiment | None, bug: KnownBug) -> None:
        if fixed:
            self.good = self._side(fixed)
            if (verdict := self.good.run_original(bug).verdict) != Verdict.ABSENT:
                raise Untestable(f"--good: the original was to pass with it, but is {verdict}")
            return
        for name, experiment in later_releases(seen, self.context):
            with contextlib.suppress(Untestable, IndexUnreachable):
                if (side := self._side(experiment)).run_original(bug).verdict == Verdict.ABSENT:
                    self.good = side
                    self.notes.append(f"the original passes with {name}, and so does the result")
                    return
        self.notes.append("no fixed release is known, so the result was not run on one; see --good")

    def _note_what_must_stay(self, seen: RunResult) -> None:
        if not self.good and (kinds := [each.kind for each in self.bug.signatures if each.kind.matches_mistakes]):
            raise Untestable(f"many a mistake matches `{kinds[0].name}` too, so shrinking it needs --good")
        wrong_result = seen.judgement.raised and seen.judgement.raised.name in ("AssertionError", "SystemExit")
        self.by_values = bool(wrong_result and not self.good and is_self_checking(seen.judgement, seen.repro.path))
        self.identity = self._identity_of(seen)
        if self.by_values:
            if self._identity_of(self.bad.run_original(self.bug)) != self.identity:
                raise Untestable("the script's own check fails on other values in each run; seed them, or add --good")
            self.kept = parts_of(behind_the_check(Code(seen.repro.source).tree, _own_lines(seen)))
            self.notes.append("the script's own check fails, so all that leads to its values was kept")

    def _reduce(self, text: str, seen: RunResult) -> str:
        def reducer(start: str) -> Reducer:
            checking = is_self_checking(seen.judgement, seen.repro.path)
            return Reducer(start, self._holds, checking, lambda: _own_lines(self.best) if self.best else [])

        plain, where = without_comments(text), any(each.names_a_place for each in self.bug.signatures)
        text = plain if not where or self._holds(plain) else without_comments(text, keep_trailing=True)
        if self.bad.can_fork(seen) and (quick := self._reduce_by_forking(reducer(text))):
            careful = reducer(quick)
            self._limit(seen)
            careful.reduce_opening()
            if careful.code.text != quick or self._holds(quick):
                return careful.code.text
            self.notes.append("forked tries did not hold in a new process, so every try got its own")
            self._save(text)
        slow = reducer(text)
        self.best = None
        self._limit(seen)
        slow.reduce_opening()
        slow.reduce_body(self._is_slow)
        slow.reduce_opening()
        return slow.code.text

    def _reduce_by_forking(self, reducer: Reducer) -> str | None:
        """The opening stays as it is, since every copy has run it."""
        opening = reducer.code.text[: reducer.code.opening_end()]
        with contextlib.suppress(ForkFailed), contextlib.ExitStack() as stack:
            for side in filter(None, (self.bad, self.good)):
                stack.enter_context(side.forking(opening))
            if self._holds(reducer.code.text) and self.best:
                self._limit(self.best)
                reducer.reduce_body(self._is_slow)
                return reducer.code.text
        return None

    def _is_slow(self) -> bool:
        return self.best is not None and self.best.seconds > _SLOW

    def _limit(self, seen: RunResult) -> None:
        for side in filter(None, (self.bad, self.good)):
            side.limit = 3 * seen.seconds + (hang_limit(self.bug.signatures) or 0) + (0.5 if side.forks else 5)

    def _holds(self, text: str) -> bool:
        if self.kept - parts_of(statements_of(Code(text).tree)):
            return False
        self.tries += 1
        if not self._is_the_bug(seen := self.bad.run(text, self.bug)):
            return False
        if self.good and self.good.run(text, replace(self.bug, evidence=seen.evidence)).verdict != Verdict.ABSENT:
            return False
        self.best = seen
        self._save(text)
        self.context.progress(f"{text.count(chr(10))} lines left after {self.tries} tries")
        return True

    def _is_the_bug(self, seen: RunResult) -> bool:
        return seen.verdict == Verdict.REPRODUCED and self._identity_of(seen) == self.identity

    def _identity_of(self, seen: RunResult) -> tuple[object, ...]:
        return identity_of(seen.judgement, seen.observation, seen.repro.path, self.by_values)

    def _drop_requirements(self, text: str) -> None:
        """Only those that would be gone afterwards: the pin of a package that another one needs still matters."""
        original, spec = self.bad.environment, self.bad.environment.spec
        if spec is None:
            return
        imported = {name.partition(".")[0] for name in imports_in(text)}

        def is_needed(name: str) -> bool:
            modules = (path.partition("/")[0].partition(".")[0] for path in Installed(original).files_of(name))
            return name == original.replaced or not imported.isdisjoint(modules)

        spare = [each for each in spec.requirements if not is_needed(name_of(each))]
        pins = tuple((name, public(each)) for name, each in original.packages.items() if name != original.replaced)

        def suffices(kept: list[str]) -> bool:
            wanted = tuple(each for each in spec.requirements if each not in spare or each in kept)
            fewer = replace(spec, python=python_range(minor_of(original.python)), requirements=wanted, pins=pins)
            with contextlib.suppress(Untestable):
                self.tries += 1
                smaller = self._side(replace(self.experiment, spec=fewer))
                if self._is_the_bug(smaller.run(text, self.bug)):
                    left = smaller.environment.packages
                    self.requirements = tuple(each for each in spec.requirements if name_of(each) in left)
                    return True
            return False

        self.context.progress("dropping requirements")
        if spare and not suffices([]):
            minimise(spare, suffices)

    def _save(self, text: str) -> None:
        table = header_for(replace(self.experiment, bug=self.bug), self.bad.environment, self.requirements, self.path)
        write_atomically(self.path, render_header(table) + text)

    def _confirm(self) -> tuple[Verdict, str | None]:
        """The file as it was written, where it was written."""
        written = replace(self.experiment, repro=load(self.path))
        result = replace(self.bad, experiment=written, limit=None).run(written.repro.source, self.bug)
        if result.verdict == Verdict.REPRODUCED:
            return result.verdict, None
        advice = "; it may need the files beside the original" * (self.path.parent != self.experiment.repro.path.parent)
        return result.verdict, f"the result is {result.verdict} in a new process: {result.judgement.failure}{advice}"


def _own_lines(seen: RunResult) -> list[int]:
    return [frame.line for frame in seen.judgement.frames if frame.path == seen.repro.path.as_posix()]
