"""Learns a bug that raises nothing, from the first real difference between a bad point and a good one."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reproof.errors import Untestable
from reproof.execution.comparing import Sides, measuring
from reproof.execution.launch import Mode
from reproof.execution.running import run_in, sides_of
from reproof.guest.kinds import KINDS
from reproof.guest.kinds.drift import compare
from reproof.guest.signature import Signature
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
    axis = search.axis
    for deps in axis.deps[:2]:
        with _beside(search, prober, good, bad, replace(search.conditions, deps=deps), measuring(Mode())) as sides:
            if sides is None:
                return
            names = axis.reference(good), axis.reference(bad)
            found: list[dict[str, object]] = []
            for kind in sorted((kind for kind in KINDS if kind.rank), key=lambda kind: kind.rank):
                # Timing takes many runs, so it is done only where nothing else differs.
                found += [] if found and kind.quiet_machine else kind.contrast(sides, *names)
            if found:
                search.learn(Signature.of(found[0]), [_in_words(table) for table in found[1 : 1 + _LISTED]])
                return
            if sides.own.versions.keys() <= {"python", axis.package}:
                break
    raise Untestable(
        f"nothing differs between {axis.name(good)} and {axis.name(bad)}: no failure, value, warning, memory or time"
    )


def first_divergence(search: Search, prober: Prober, good: str, bad: str) -> Divergence | None:
    declared = next((each for each in search.bug.signatures if each.differs_from), Signature())
    mode = measuring(Mode(job={"steps": True}))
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
    """The bad point after one run, on a Python that the good one has too if there is any. None if it did not pass."""
    pythons = sorted(search.pythons(bad), key=lambda python: python not in search.pythons(good))
    bug, problem = replace(conditions.bug, signatures=(), repeats=1), search.axis.why_no_python(bad)
    for python in pythons:
        with contextlib.ExitStack() as stack:
            try:
                recipe = stack.enter_context(search.axis.recipe(bad, replace(conditions, python=python)))
                environment = stack.enter_context(recipe.opened())
            except Untestable as reason:
                problem = str(reason)
                continue
            own = replace(prober.experiment.own_code, work_tree=recipe.work_tree)
            experiment = replace(prober.experiment, spec=recipe.spec, bug=bug, own_code=own)
            result = run_in(environment, experiment, prober.context, mode)
            if result.verdict == Verdict.DIFFERENT:
                yield None
                return
            sides = stack.enter_context(sides_of(environment, experiment, prober.context, mode))
            sides.start(result.observation)
            yield sides
            return
    raise Untestable(f"{search.axis.name(bad)}: {problem}")


def _in_words(table: dict[str, object]) -> str:
    return str(table.get("value") or ", ".join(f"{key} {value}" for key, value in table.items()))
