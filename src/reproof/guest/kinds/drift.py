"""`differs-from`: the output, or a script's top-level values, differ from those under another release."""

from typing import Any, Dict, List

from ..keys import HeaderError, read_reference, read_text
from . import Conclusion, Key, Kind, Runs


def _read_tolerance(value: Any, key: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 <= value < float("inf"):
        raise HeaderError(f"{key}: {value!r} is not a number of 0 or more; write for example 1e-4")
    return float(value)


class _Drift(Kind):
    place, rank = 6, 1
    keys = (
        Key("differs-from", "REQ", "the values differ from those under this release", read_reference),
        Key("rtol", "X", "relative tolerance (default: 1e-4)", _read_tolerance, is_number=True),
        Key("atol", "X", "absolute tolerance (default: 1e-5 of an array's largest value)", _read_tolerance, True),
        Key("value", "NAME", "only this variable counts, or this 'output of line N'", read_text),
        Key("same-as", "REQ", "the release that has the wrong values; a third value is `different`", read_reference),
    )
    own_process = concludes = needs_reference = True

    def watch(self, signature: Any, job: Dict[str, Any]) -> None:
        from ..runner import measuring

        measuring.seed_generators()
        measuring.watch_values(job["repro"], bool(job.get("steps")))

    def conclude(self, signature: Any, runs: Runs) -> Conclusion:
        comparison, found = compare(runs, signature.differs_from, signature.rtol, signature.atol, signature.value)
        notes = (f"left out, as they vary from run to run: {comparison.left_out}",) * bool(comparison.unstable)
        if not found:
            what = signature.value or "any printed or top-level value"
            missing = (
                "" if comparison.compared else f"the two sides do not both have {what} that is the same in each run"
            )
            return Conclusion(doubt=missing or _lost(runs, signature), notes=notes)
        if signature.same_as and comparison.differences(runs.own, runs.reference(signature.same_as), signature.value):
            return Conclusion(
                other=f"gave a third value, not that of {signature.same_as} either: {found[0][1]}", notes=notes
            )
        return Conclusion(bug=f"differs from {signature.differs_from}: {found[0][1]}", notes=notes)

    def contrast(self, runs: Runs, good: str, bad: str) -> List[Dict[str, Any]]:
        return [{"differs-from": good, "value": value.name, "same-as": bad} for value, _ in compare(runs, good)[1]]


def compare(runs: Runs, reference: str, rtol: Any = None, atol: Any = None, only: Any = None) -> Any:
    """The comparison, and the values that differ in two runs of each side."""
    from ..measures import Comparison

    comparison, expected = Comparison(rtol, atol), runs.reference(reference)
    if comparison.differences(runs.own, expected, only):
        comparison.note_noise(expected, runs.reference(reference, 1))
    if comparison.differences(runs.own, expected, only):
        # What varies only here may be the bug itself, so it is left out only if it once agrees with the reference.
        again = {value.name for value, _ in comparison.differences(runs.again(), expected, only)}
        comparison.unstable |= {v.name for v, _ in comparison.differences(runs.own, expected, only)} - again
    return comparison, comparison.differences(runs.own, expected, only)


def _lost(runs: Runs, signature: Any) -> str:
    ours = {value.name for value in runs.own.values}
    lost = [value.name for value in runs.reference(signature.differs_from).values if value.name not in ours]
    return f"{lost[0]} exists only under {signature.differs_from}" if lost and not signature.value else ""


KIND = _Drift()
