"""Learns a bug that raises nothing, from the first real difference between a bad point and a good one."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reproof.errors import Untestable
from reproof.execution.comparing import FurtherRuns, measuring
from reproof.execution.launch import Mode
from reproof.execution.running import further_runs_for, run_in
from reproof.guest.kinds.kind import Contrast
from reproof.guest.kinds.signature import KINDS, Signature
from reproof.protocol.job import Extras
from reproof.protocol.obstacles import Obstacle
from reproof.repro.requirements import minor_of
from reproof.search.axis import Conditions
from reproof.search.engine import Search
from reproof.search.prober import Prober
from reproof.verdict.judge import Verdict

_MOST_LISTED = 5


@dataclass(frozen=True)
class Divergence:
    """The first value that differs."""

    name: str
    line: int
    layer: str | None  # of a torch or Paddle model
    detail: str
    call: int | None = None  # of the layer, counted from 1
    op: str | None = None  # the framework's operation


def learn_difference(search: Search, prober: Prober, good: str, bad: str) -> None:
    """Give the search its signature. Where the bad point fails, the search learns that by itself."""
    from reproof.repro.redaction.signatures import safe_signature

    axis = search.axis
    points = _GoodAndBad(search, prober, good, bad)
    with points.after_one_run(search.conditions, Extras()) as runs:
        if runs is None:
            return
        contrasts = points.contrasts(runs)
        versions = runs.own.versions
    has_dependencies = bool(versions.keys() - {"python", axis.package})
    if not _real(contrasts) and has_dependencies and len(axis.deps) > 1:
        contrasts += points.contrasts_under(replace(search.conditions, deps=axis.deps[1]))
    differences = _real(contrasts)
    remarks = [contrast for contrast in contrasts if not contrast.keys]
    if not differences:
        nothing = f"nothing differs between {axis.name(good)} and {axis.name(bad)}"
        reasons = [remark.words for remark in remarks]
        raise Untestable(
            "; ".join([f"{nothing}: no failure, value, warning, memory or time", *reasons]), Obstacle.NO_DIFFERENCE
        )
    signature = safe_signature(Signature.of(differences[0].keys or {}), prober.experiment)
    python = minor_of(versions["python"])
    if not search.conditions.python or python not in search.pythons(bad):
        python = ""
    notes = [remark.words for remark in remarks if not remark.is_last_resort]
    search.learn(signature, python, _notes_on_others(differences[1:]) + notes)


def first_divergence(search: Search, prober: Prober, good: str, bad: str) -> Divergence | None:
    signature = next(signature for signature in search.bug.signatures if signature.kind.has_wrong_value)
    points = _GoodAndBad(search, prober, good, bad)
    wrong_value = None
    with contextlib.suppress(Untestable), points.after_one_run(search.conditions, Extras(step_by_step=True)) as runs:
        if runs is not None:
            wrong_value = signature.kind.first_wrong_value(signature, runs, search.axis.reference(good))
    return Divergence(*wrong_value) if wrong_value else None


@dataclass(frozen=True)
class _GoodAndBad:
    search: Search
    prober: Prober
    good: str
    bad: str

    def contrasts(self, runs: FurtherRuns) -> list[Contrast]:
        good = self.search.axis.reference(self.good)
        bad = self.search.axis.reference(self.bad)
        contrasts: list[Contrast] = []
        for kind in sorted((kind for kind in KINDS if kind.rank), key=lambda kind: kind.rank):
            has_likely_one = any(not contrast.is_last_resort for contrast in _real(contrasts))
            contrasts += kind.contrast(runs, good, bad, thorough=not has_likely_one)
        return contrasts

    def contrasts_under(self, conditions: Conditions) -> list[Contrast]:
        """The real ones only, and none where these conditions cannot be had."""
        with contextlib.suppress(Untestable), self.after_one_run(conditions, Extras()) as runs:
            if runs is not None:
                return _real(self.contrasts(runs))
        return []

    @contextlib.contextmanager
    def after_one_run(self, conditions: Conditions, extras: Extras) -> Iterator[FurtherRuns | None]:
        """The bad point, on a Python that the good one has too if there is any. None where it failed."""
        axis = self.search.axis
        context = self.prober.context
        mode = measuring(Mode(extras=extras))
        problem = None
        pythons_of_good = self.search.pythons(self.good)
        for python in sorted(self.search.pythons(self.bad), key=lambda python: python not in pythons_of_good):
            on_this_python = replace(conditions, python=python)
            with contextlib.ExitStack() as stack:
                try:
                    recipe = stack.enter_context(axis.recipe(self.bad, on_this_python))
                    environment = stack.enter_context(recipe.opened())
                except Untestable as reason:
                    problem = str(reason)
                    continue
                references = axis.references([axis.reference(self.good)], on_this_python)
                bug = replace(conditions.bug, signatures=(), repeats=1, references=references)
                experiment = replace(self.prober.experiment, spec=recipe.spec, bug=bug)
                result = run_in(environment, experiment, context, mode)
                if result.verdict == Verdict.DIFFERENT:
                    yield None
                    return
                context.progress(f"comparing {axis.name(self.bad)} with {axis.name(self.good)}")
                runs = stack.enter_context(further_runs_for(environment, experiment, context, mode))
                runs.start(result.observation)
                yield runs
                return
        raise Untestable(
            f"{axis.name(self.bad)}: {problem or axis.python_choice.why_none(self.bad)}", Obstacle.CANNOT_INSTALL
        )


def _real(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """Those that a signature can declare, the likeliest first."""
    return sorted((contrast for contrast in contrasts if contrast.keys), key=lambda contrast: contrast.is_last_resort)


def _notes_on_others(differences: Sequence[Contrast]) -> list[str]:
    notes = [f"this differs too: {difference.words}" for difference in differences[:_MOST_LISTED]]
    if len(differences) > _MOST_LISTED:
        notes.append(f"and {len(differences) - _MOST_LISTED} more differences")
    return notes
