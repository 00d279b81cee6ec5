"""Holds a run against a reference, with as many further runs as it takes to tell noise from a change."""

from typing import Dict, List, NamedTuple, Optional, Set, Tuple

from reproof.guest.kinds.kind import Runs
from reproof.guest.values.comparing.ledger import Gravity, LeftOut, Rules
from reproof.guest.values.comparing.runs import Compared, Key, RunComparison, ValueChange
from reproof.protocol.measures import ValueOrigin

_MOST_NAMED = 5
_WHY_LEFT_OUT = {
    LeftOut.VARYING: "it varies from run to run",
    LeftOut.VERSION: "it is a version number",
    LeftOut.REPR: "only its repr differs",
    LeftOut.ROUNDING: "it is within the tolerance",
    LeftOut.PATH: "it is a path or an address",
    LeftOut.OPAQUE: "an object in it cannot be read",
    LeftOut.FIELD: "the two sides keep other fields in it",
    LeftOut.OF_THE_WAY: "the way itself sets it",
    LeftOut.ONE_SIDED: "only one way has it",
}
_WHY_UNCLEAR = {
    Gravity.INTERMEDIATE: "the script does not keep that value",
    Gravity.WORKERS_ORDER: "the run has workers, which may finish in any order",
    Gravity.FILE_FORMAT: "the file's format is not known",
    Gravity.OF_THE_WAY: "the way itself may set that",
    Gravity.WEIGHT: "no result differs, and an optimizer can magnify rounding in a weight",
    Gravity.ADDED_UP: "rounding in half precision can add up to that much (see --rtol, and `reproof explain`)",
    Gravity.REPR: "only the object's repr can be read",
    Gravity.PRIVATE: "that field is private",
    Gravity.TINY: "both are so close to 0 that it may be rounding (see --atol)",
    Gravity.NOT_KEPT: "it is too large to be kept, so rounding cannot be told from a change",
}
COUNTS_BY_ITSELF = Gravity.TYPE  # and whatever is graver
COUNTS_IF_NAMED = Gravity.REPR  # with `value`


class ComparisonOutcome(NamedTuple):
    changes: List[ValueChange]  # the gravest come first
    unclear: List[ValueChange]  # that may or may not be changed results
    doubt: str  # why the lack of changes says nothing
    notes: Tuple[str, ...]


def compare_with(runs: Runs, reference: str, rules: Rules = Rules(), only: Optional[str] = None) -> ComparisonOutcome:
    comparison = RunComparison(runs.reference(reference), rules, only)
    results = comparison.compare(runs.own)
    if _changed(results):
        noisy = comparison.learn_noise(runs.reference(reference, skewed=True), _changed(results))
        results.update(comparison.compare(runs.own, noisy))
    if _changed(results):
        # What varies only on this side may be the bug itself, so it is left out only if it once agrees.
        repeated = comparison.compare(runs.again(), _changed(results))
        for key in _changed(results) - _changed(repeated):
            results[key] = repeated.get(key) or results[key]._replace(change=None)
            results[key].ledger.left_out.add(LeftOut.VARYING)
    _leave_out_last_of_workers(results)
    every_change = sorted((result.change for result in results.values() if result.change), key=_gravity_of)
    line = COUNTS_IF_NAMED if only else COUNTS_BY_ITSELF
    changes = [change for change in every_change if change.gravity <= line]
    unclear = [change for change in every_change if change.gravity > line]
    is_cut = runs.own.is_cut or runs.reference(reference).is_cut
    doubt = _why_unclear(unclear[0]) if unclear else _why_not_the_same(list(results.values()), only, is_cut)
    return ComparisonOutcome(changes, unclear, doubt, _notes_on(list(results.values())))


def names_that_vary(runs: Runs, names: Set[str]) -> Set[str]:
    """Of these values, those that differ between two runs of this side."""
    varying = set()
    for name in names:
        results = RunComparison(runs.own, only=name).compare(runs.again())
        if any(result.change and result.change.gravity <= COUNTS_IF_NAMED for result in results.values()):
            varying.add(name)
    return varying


def _why_unclear(change: ValueChange) -> str:
    words = f"{change.words}, but {_WHY_UNCLEAR[change.gravity]}"
    if change.gravity <= COUNTS_IF_NAMED:
        return f"{words}; --value {change.value.name!r} counts it, and --value with another name leaves it out"
    return f"{words}; --value with another name leaves it out"


def _leave_out_last_of_workers(results: Dict[Key, Compared]) -> None:
    """Where a variable takes the same values in an order that workers decide, its last value is chance."""
    by_chance = set()
    for value, change, ledger in results.values():
        is_reordered = change.gravity is Gravity.WORKERS_ORDER if change else ledger.has_varying_order
        if is_reordered:
            by_chance.add(value.history_of)
    for key, result in results.items():
        if result.change and result.value.origin is ValueOrigin.VARIABLE and result.value.name in by_chance:
            results[key] = result._replace(change=None)
            result.ledger.left_out.add(LeftOut.VARYING)


def _gravity_of(change: ValueChange) -> Gravity:
    return change.gravity


def _changed(results: Dict[Key, Compared]) -> Set[Key]:
    return {key for key, result in results.items() if result.change}


def _why_not_the_same(results: List[Compared], only: Optional[str], is_cut: bool) -> str:
    """Empty where the lack of changes is to be believed."""
    of_package = [result for result in results if result.value.is_from_package or only]
    if is_cut:
        return "a part of the output is missing, as it is over 1 GB or a program has reopened /dev/stdout"
    for value, _, ledger in of_package:
        if value.origin is ValueOrigin.INTERMEDIATE and not only:
            continue
        if not value.is_whole:
            return f"{value.name} is too large or too deeply nested to be compared whole"
        if ledger.has_varying_array and not ledger.has_compared:
            return f"{value.name} varies from run to run under the reference; seed it, or widen --rtol"
    if any(result.ledger.has_compared for result in of_package):
        return ""
    if only:
        return f"nothing was compared, as the two sides have no {only} that can be read and is the same in each run"
    return "nothing was compared that came from the package; print its result, or keep it in a variable"


def _notes_on(results: List[Compared]) -> Tuple[str, ...]:
    notes = []
    shown = [result for result in results if result.value.origin is not ValueOrigin.INTERMEDIATE]
    for reason, words in _WHY_LEFT_OUT.items():
        names = list(dict.fromkeys(result.value.name for result in shown if reason in result.ledger.left_out))
        if names:
            more = " and more" if len(names) > _MOST_NAMED else ""
            advice = " (a smaller --rtol counts it)" if reason is LeftOut.ROUNDING else ""
            notes.append(f"left out, as {words}: {', '.join(names[:_MOST_NAMED])}{more}{advice}")
    return tuple(notes)
