"""Learns a bug that raises nothing, from the first real difference between a bad point and a good one."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reproof.errors import Untestable
from reproof.execution.comparing import Sides, measuring
from reproof.execution.launch import Mode
from reproof.execution.running import run_in, sides_of
from reproof.guest.kinds.drift import compare
from reproof.guest.kinds.kind import Contrast
from reproof.guest.kinds.signature import KINDS, Signature
from reproof.protocol.job import Extras
from reproof.repro.requirements import minor_of
from reproof.search.axis import Conditions
from reproof.search.engine import Search
from reproof.search.prober import Prober
from reproof.verdict.judge import Verdict

_LISTED = 5


@dataclass(frozen=True)
class Divergence:
    """The first value that differs."""

    name: str
    line: int
    layer: str | None  # of a torch or Paddle model
    detail: str


def learn_difference(search: Search, prober: Prober, good: str, bad: str) -> None:
    """Give the search its signature. Where the bad point fails, the search learns that by itself."""
    axis, here = search.axis, search.conditions
    with _beside(search, prober, good, bad, here, measuring(Mode())) as sides:
        if sides is None:
            return
        found, versions = _contrasts(sides, axis.reference(good), axis.reference(bad)), sides.own.versions
    if not any(each.keys for each in found) and axis.deps[1:] and versions.keys() - {"python", axis.package}:
        other = replace(here, deps=axis.deps[1])
        with contextlib.suppress(Untestable), _beside(search, prober, good, bad, other, measuring(Mode())) as sides:
            found += [each for each in _contrasts(sides, axis.reference(good), axis.reference(bad)) if each.keys]
    real, remarks = [each for each in found if each.keys], [each.words for each in found if not each.keys]
    if not real:
        said = f"nothing differs between {axis.name(good)} and {axis.name(bad)}"
        raise Untestable("; ".join([f"{said}: no failure, value, warning, memory or time", *remarks]))
    notes = [f"this differs too: {each.words}" for each in real[1 : 1 + _LISTED]]
    notes += [f"and {len(real) - 1 - _LISTED} more differences"] * (len(real) > 1 + _LISTED)
    python = here.python and minor_of(versions["python"])
    search.learn(Signature.of(real[0].keys or {}), python if python in search.pythons(bad) else "", notes + remarks)


def _contrasts(sides: Sides | None, good: str, bad: str) -> list[Contrast]:
    found: list[Contrast] = []
    for kind in sorted((kind for kind in KINDS if kind.rank), key=lambda kind: kind.rank):
        found += kind.contrast(sides, good, bad, thorough=not any(each.keys for each in found)) if sides else []
    return found


def first_divergence(search: Search, prober: Prober, good: str, bad: str) -> Divergence | None:
    declared = next((each for each in search.bug.signatures if each.differs_from), Signature())
    mode = measuring(Mode(extras=Extras(step_by_step=True)))
    with contextlib.suppress(Untestable), _beside(search, prober, good, bad, search.conditions, mode) as sides:
        found = compare(sides, search.axis.reference(good), declared.rtol, declared.atol)[1] if sides else []
        for value, detail in found[:1]:
            # A layer's output has no name yet. It gets that of the first variable which it spoils.
            name = value.name or next((each.name for each, _ in found if each.name), "")
            return Divergence(name, value.line, value.layer, detail)
    return None


@contextlib.contextmanager
def _beside(
    search: Search, prober: Prober, good: str, bad: str, conditions: Conditions, mode: Mode
) -> Iterator[Sides | None]:
    """The bad point after one run, on a Python that the good one has too if there is any. None if it failed."""
    axis, problem = search.axis, search.axis.why_no_python(bad)
    for python in sorted(search.pythons(bad), key=lambda python: python not in search.pythons(good)):
        here = replace(conditions, python=python)
        with contextlib.ExitStack() as stack:
            try:
                recipe = stack.enter_context(axis.recipe(bad, here))
                environment = stack.enter_context(recipe.opened())
            except Untestable as reason:
                problem = str(reason)
                continue
            references = axis.references([axis.reference(good)], here)
            bug = replace(conditions.bug, signatures=(), repeats=1, references=references)
            experiment = replace(prober.experiment, spec=recipe.spec, bug=bug)
            result = run_in(environment, experiment, prober.context, mode)
            if result.verdict == Verdict.DIFFERENT:
                yield None
                return
            prober.context.progress(f"comparing {axis.name(bad)} with {axis.name(good)}")
            sides = stack.enter_context(sides_of(environment, experiment, prober.context, mode))
            sides.start(result.observation)
            yield sides
            return
    raise Untestable(f"{axis.name(bad)}: {problem}")
