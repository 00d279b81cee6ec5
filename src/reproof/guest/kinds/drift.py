"""`differs-from`: what a run prints, keeps or writes differs from what it does under another release or way."""

from typing import TYPE_CHECKING, Any, List, Optional

from reproof.guest.kinds.keys import HeaderError, read_reference, read_text
from reproof.guest.kinds.kind import Conclusion, Contrast, Key, Kind, Runs, WrongValue
from reproof.protocol.job import Job
from reproof.protocol.ways import Way, way_in

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature
    from reproof.guest.values.comparing.outcome import ComparisonOutcome

_WAYS = "eager, cpu, env:NAME=VALUE or args:WORDS"


def _read_tolerance(value: Any, key: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 <= value < float("inf"):
        raise HeaderError(f"{key}: {value!r} is not a number of 0 or more; write for example 1e-4")
    return float(value)


def _read_release_or_way(value: Any, key: str) -> str:
    text = read_text(value, key).strip()
    try:
        way = way_in(text)
    except ValueError as mistake:
        raise HeaderError(f"{key}: {mistake}") from None
    try:
        return text if way else read_reference(text, key)
    except HeaderError as mistake:
        raise HeaderError(f"{mistake}; or give a way: {_WAYS}") from None


class Drift(Kind):
    rank = 1
    keys = (
        Key("differs-from", "REQ|WAY", f"the values differ from a release's, or from {_WAYS}", _read_release_or_way),
        Key("rtol", "X", "relative tolerance (default: by dtype)", _read_tolerance, is_number=True),
        Key("atol", "X", "absolute tolerance (default: by dtype)", _read_tolerance, is_number=True),
        Key("value", "NAME", "only this variable counts, or this 'output of print(x)'", read_text),
        Key("same-as", "REQ", "the release that has the wrong values; a third value is `different`", read_reference),
    )
    references = ("differs-from", "same-as")
    own_process = True
    concludes = True
    reads_values = True
    has_wrong_value = True

    def watch(self, signature: "Optional[Signature]", job: Job) -> None:
        from reproof.guest.values import seeding

        seeding.seed_generators()
        if job.extras.only_time:
            return
        from reproof.guest.values import value_watch

        value_watch.watch_all_values(job)
        way = way_in(signature.differs_from) if signature else None
        if way:
            from reproof.guest.ways import watching

            watching.watch(way, job.extras)
        if job.extras.skewed_clocks:
            seeding.skew_clocks()

    def conclude(self, signature: "Signature", runs: Runs) -> Conclusion:
        way = way_in(signature.differs_from)
        if way:
            return _conclude_from_way(signature, runs, way)
        outcome = _compare(signature, runs, str(signature.differs_from), signature.value)
        if not outcome.changes:
            return Conclusion(doubt=outcome.doubt, notes=outcome.notes)
        return _conclude_from_change(signature, runs, outcome)

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        from reproof.guest.values.comparing.ledger import Gravity
        from reproof.guest.values.comparing.outcome import compare_with, names_that_vary

        outcome = compare_with(runs, good)
        changes = outcome.changes or [change for change in outcome.unclear if change.gravity is Gravity.INTERMEDIATE]
        # A wrong value that is another one in each run has no one value to be the same as.
        varying = names_that_vary(runs, {change.value.name for change in changes})
        contrasts = []
        for change in sorted(changes, key=lambda change: (change.gravity, change.value.name in varying)):
            same_as = None if change.value.name in varying else bad
            keys = {"differs-from": good, "value": change.value.name, "same-as": same_as}
            contrasts.append(Contrast(keys, change.words, is_last_resort=change.gravity is not Gravity.RESULT))
        contrasts += [Contrast(None, note) for note in outcome.notes]
        advice = [outcome.doubt, f"to count rounding too, add --differs-from {good} --rtol 0"]
        return contrasts + [Contrast(None, words, is_last_resort=True) for words in advice if words]

    def first_wrong_value(self, signature: "Signature", runs: Runs, good: str) -> Optional[WrongValue]:
        return first_changed_value(signature, runs, good)


def _conclude_from_way(signature: "Signature", runs: Runs, way: Way) -> Conclusion:
    from reproof.guest.ways import concluding

    doubt = concluding.why_no_comparison(way, runs.own)
    if doubt:
        return Conclusion(doubt=doubt)
    outcome = _compare(signature, runs, way.text, signature.value)
    if outcome.changes:
        chance = concluding.why_chance(way, runs, signature.value)
        if chance:
            return Conclusion(doubt=f"{outcome.changes[0].words}, but {chance}", notes=outcome.notes)
        return _conclude_from_change(signature, runs, outcome)
    if outcome.doubt:
        return Conclusion(doubt=outcome.doubt, notes=outcome.notes)
    agreement = concluding.of_agreement(way, runs.own, runs.reference(way.text))
    return agreement._replace(notes=outcome.notes + agreement.notes)


def _conclude_from_change(signature: "Signature", runs: Runs, outcome: "ComparisonOutcome") -> Conclusion:
    change = outcome.changes[0]
    if signature.same_as and _compare(signature, runs, signature.same_as, signature.value).changes:
        third_value = f"gave a third value, not that of {signature.same_as} either: {change.words}"
        return Conclusion(other=third_value, notes=outcome.notes)
    bug = f"differs from {signature.differs_from}: {change.words}"
    return Conclusion(bug=bug, notes=outcome.notes, place=change.value.place)


def first_changed_value(signature: "Signature", runs: Runs, good: str) -> Optional[WrongValue]:
    changes = _compare(signature, runs, good, only=None).changes
    if not changes:
        return None
    first = changes[0]
    # A layer's output has no name yet. It gets that of the first variable which it spoils.
    name = next((change.value.name for change in changes if change.value.name), "")
    return WrongValue(name, first.value.line, first.value.layer, first.words)


def _compare(signature: "Signature", runs: Runs, reference: str, only: Optional[str]) -> "ComparisonOutcome":
    from reproof.guest.values.comparing.ledger import Rules
    from reproof.guest.values.comparing.outcome import compare_with
    from reproof.guest.ways.concluding import rules_for

    rules = Rules(signature.rtol, signature.atol)
    way = way_in(reference)
    if way:
        rules = rules_for(way, rules, runs.own, runs.reference(reference))
    return compare_with(runs, reference, rules, only)
