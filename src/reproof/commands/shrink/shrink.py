"""What is the least that still shows this bug?"""

import ast
import contextlib
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.search.delta_debugging import minimise
from reproof.commands.shrink.code import Code, spaced, without_comments
from reproof.commands.shrink.reducer import Reducer
from reproof.environments.cache.store import write_atomically
from reproof.environments.cache.copies import Installed
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.guest.signature import Signature, hang_limit
from reproof.verdict.identity import is_self_checking, likeness
from reproof.verdict.learning import signature_for
from reproof.repro.overrides import Overrides
from reproof.progress import Progress, quiet
from reproof.repro.values import Repro
from reproof.repro.requirements import name_of, public
from reproof.verdict.judge import Criteria, Verdict, judge
from reproof.repro.header_writer import render_header
from reproof.execution.forks import ForkFailed
from reproof.execution.log import Log
from reproof.execution.running import environment_for, run_in
from reproof.commands.output_file import body_of, check_destination, header_for
from reproof.repro.targets import Target, load
from reproof.commands.shrink.candidates import Bench, Try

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
    started = time.monotonic()
    repro, overrides, context = load(target), overrides or Overrides(), Context.default(progress)
    path, text = check_destination(repro, output, force), body_of(repro)
    try:
        Code(text)
    except SyntaxError as error:
        raise UsageError(
            f"{repro.path}: cannot be parsed: {error.msg}; mend it, or run Reproof on its Python"
        ) from None
    log, silent = Log(context.cache.folder("logs"), f"{repro.name}-shrink"), replace(context, progress=quiet)
    try:
        with contextlib.ExitStack() as stack:
            twin = repro

            def bench(chosen: Overrides) -> Bench:
                return Bench(
                    twin, stack.enter_context(environment_for(repro, chosen, context, None)), chosen, silent, log
                )

            fixed = replace(overrides, requirements=overrides.requirements + good, checkout=None, patch=None)
            result = _Shrinker(repro, path, bench(overrides), bench(fixed) if good else None, progress).run(text)
    except Untestable as reason:
        result = Shrinking(repro=repro, problem=str(reason))
    return replace(result, seconds=time.monotonic() - started)


@dataclass
class _Shrinker:
    repro: Repro
    path: Path
    bench: Bench
    good: Bench | None
    progress: Progress
    tries: int = 0
    requirements: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    best: Try | None = None  # the run of the smallest text so far
    by_values: bool = False
    wanted: tuple[object, ...] = ()  # the original failure's likeness

    def run(self, text: str) -> Shrinking:
        self.progress(f"running {self.repro.name}")
        spec, given = self.bench.environment.spec, self.bench.overrides.signature
        self.requirements = spec.requirements if spec else self.repro.setup(self.bench.overrides.env).dependencies
        seen, asked = self._establish(text), self.requirements
        if seen.judgement.verdict != Verdict.REPRODUCED:
            why = f"the original is {seen.judgement.verdict}: {seen.judgement.failure or seen.judgement.reason}"
            return Shrinking(repro=self.repro, verdict=seen.judgement.verdict, problem=why)
        self._save(text)
        smallest = self._reduce(text, seen)
        self._drop_requirements(smallest)
        self.progress("confirming the result in a new process")
        self._save(spaced(smallest))
        verdict, problem = self._confirm()
        signature = self.bench.overrides.signature
        return Shrinking(
            repro=self.repro,
            path=self.path,
            verdict=verdict,
            problem=problem,
            lines_before=without_comments(text).count("\n"),
            lines_after=without_comments(smallest).count("\n"),
            dropped=tuple(name_of(each) for each in asked if each not in self.requirements),
            learned=signature if signature != given else None,
            tries=self.tries,
            notes=tuple(self.notes),
        )

    def _establish(self, text: str) -> Try:
        """Run the original, learning its signature if it has none."""
        bench, seen = self.bench, self.bench.run(text)
        failure = seen.judgement.failure
        offered = signature_for(failure) if failure and not seen.judgement.lacked else None
        if offered and not bench.overrides.signatures_of(self.repro):
            # A message often quotes the sizes that are about to be lowered.
            offered = offered._replace(match=offered.match and re.sub(r"\b\d+\b", r"\\d+", offered.match))
            bench.overrides = replace(bench.overrides, signature=offered)
            seen = replace(seen, judgement=judge(seen.observation, Criteria([offered])))
        if seen.judgement.verdict != Verdict.REPRODUCED:
            return seen
        if self.good and (verdict := self.good.run(text).judgement.verdict) != Verdict.ABSENT:
            raise Untestable(f"--good: the original was to pass with it, but is {verdict}")
        wrong_result = seen.judgement.raised and seen.judgement.raised.name in ("AssertionError", "SystemExit")
        self.by_values = bool(wrong_result and not self.good and is_self_checking(seen.judgement, bench.twin.path))
        if self.by_values and self._likeness(bench.run(text)) != self._likeness(seen):
            raise Untestable("the script's own check fails on other values in each run; seed them, or add --good")
        if self.by_values:
            self.notes.append("the script's own check fails, so the values that it compares were kept; see --good")
        self.wanted = self._likeness(seen)
        return seen

    def _reduce(self, text: str, seen: Try) -> str:
        def reducer(start: str) -> Reducer:
            return Reducer(
                start, self._holds, is_self_checking(seen.judgement, self.bench.twin.path), self._failing_lines
            )

        plain = without_comments(text)
        where = any(each.where for each in self.bench.overrides.signatures_of(self.repro))
        text = plain if not where or self._holds(plain) else without_comments(text, keep_trailing=True)
        if self.bench.can_fork(seen) and (quick := self._reduce_by_forking(reducer(text))):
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
            for bench in filter(None, (self.bench, self.good)):
                stack.enter_context(bench.forking(opening))
            if self._is_the_bug(forked := self.bench.run(reducer.code.text)):
                self.best = forked
                self._limit(forked)
                reducer.reduce_body(self._is_slow)
                return reducer.code.text
        return None

    def _is_slow(self) -> bool:
        return self.best is not None and self.best.seconds > _SLOW

    def _failing_lines(self) -> list[int]:
        frames = self.best.judgement.frames if self.best else ()
        return [frame.line for frame in frames if frame.path == self.bench.twin.path.as_posix()]

    def _limit(self, seen: Try) -> None:
        hang = hang_limit(self.bench.overrides.signatures_of(self.repro)) or 0
        for bench in filter(None, (self.bench, self.good)):
            bench.limit = 3 * seen.seconds + hang + (0.5 if bench.forks else 5)

    def _holds(self, text: str) -> bool:
        self.tries += 1
        holds = self._is_the_bug(seen := self.bench.run(text))
        if holds and (self.good is None or self.good.run(text).judgement.verdict == Verdict.ABSENT):
            self.best = seen
            self._save(text)
            self.progress(f"{text.count(chr(10))} lines left after {self.tries} tries")
            return True
        return False

    def _is_the_bug(self, seen: Try) -> bool:
        return seen.judgement.verdict == Verdict.REPRODUCED and self._likeness(seen) == self.wanted

    def _likeness(self, seen: Try) -> tuple[object, ...]:
        return likeness(seen.judgement, seen.observation, self.bench.twin.path, self.by_values)

    def _drop_requirements(self, text: str) -> None:
        """Only those that would be gone afterwards: the pin of a package that another one needs still matters."""
        original, spec = self.bench.environment, self.bench.environment.spec
        if spec is None:
            return
        imported = _imported_by(text)

        def is_imported(name: str) -> bool:
            return any(
                path.partition("/")[0].partition(".")[0] in imported for path in Installed(original).files_of(name)
            )

        spare = [
            each for each in spec.requirements if name_of(each) != original.replaced and not is_imported(name_of(each))
        ]
        pins = tuple(
            (name, public(version)) for name, version in original.packages.items() if name != original.replaced
        )
        python = f"=={'.'.join(original.python.split('.')[:2])}.*"

        def suffices(kept: list[str]) -> bool:
            wanted = tuple(each for each in spec.requirements if each not in spare or each in kept)
            fewer = replace(spec, python=python, requirements=wanted, pins=pins)
            bench = self.bench
            with (
                contextlib.suppress(Untestable),
                environment_for(self.repro, bench.overrides, bench.context, fewer) as smaller,
            ):
                self.tries += 1
                if self._is_the_bug(replace(bench, environment=smaller, limit=None).run(text)):
                    self.requirements = tuple(each for each in spec.requirements if name_of(each) in smaller.packages)
                    return True
            return False

        self.progress("dropping requirements")
        if spare and not suffices([]):
            minimise(spare, suffices)

    def _save(self, text: str) -> None:
        table = header_for(self.repro, self.bench.overrides, self.bench.environment, self.requirements, self.path)
        write_atomically(self.path, render_header(table) + text)

    def _confirm(self) -> tuple[Verdict, str | None]:
        """The file as it was written, where it was written."""
        bench = self.bench
        result = run_in(
            bench.environment, load(self.path), replace(bench.overrides, env=None), bench.context, confined=True
        )
        if result.verdict == Verdict.REPRODUCED:
            return result.verdict, None
        advice = "; it may need the files beside the original" * (self.path.parent != self.repro.path.parent)
        return result.verdict, f"the result is {result.verdict} in a new process: {result.judgement.failure}{advice}"


def _imported_by(text: str) -> set[str]:
    nodes = list(ast.walk(Code(text).tree))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {name.partition(".")[0] for name in names + [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom)]}
