"""`differs-from`: the output, or a script's top-level values, differ from those under another release."""

from typing import TYPE_CHECKING, Any, List, Optional, Tuple

from reproof.guest.kinds.keys import HeaderError, read_reference, read_text
from reproof.guest.kinds.kind import Conclusion, Contrast, Key, Kind, Runs
from reproof.protocol.job import Job

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

if TYPE_CHECKING:
    from reproof.guest.values.comparison import Comparison, Difference


def _read_tolerance(value: Any, key: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 <= value < float("inf"):
        raise HeaderError(f"{key}: {value!r} is not a number of 0 or more; write for example 1e-4")
    return float(value)


class Drift(Kind):
    rank = 1
    keys = (
        Key("differs-from", "REQ", "the values differ from those under this release", read_reference),
        Key("rtol", "X", "relative tolerance (default: 1e-4)", _read_tolerance, is_number=True),
        Key("atol", "X", "absolute tolerance (default: 1e-5 of an array's largest value)", _read_tolerance, True),
        Key("value", "NAME", "only this variable counts, or this 'output of print(x)'", read_text),
        Key("same-as", "REQ", "the release that has the wrong values; a third value is `different`", read_reference),
    )
    references = ("differs-from", "same-as")
    own_process = True
    concludes = True
    has_wrong_value = True

    def watch(self, signature: "Optional[Signature]", job: Job) -> None:
        from reproof.guest.values import seeding, value_watch

        seeding.seed_generators()
        value_watch.watch_values(job.target.path, job.extras.step_by_step)
        if job.extras.skewed_clocks:
            seeding.skew_clocks()

    def conclude(self, signature: "Signature", runs: Runs) -> Conclusion:
        comparison, found = compare(runs, str(signature.differs_from), signature.rtol, signature.atol, signature.value)
        notes = (*comparison.left_out, *["of a long output, only the start and the end were compared"] * runs.own.cut)
        if not found:
            what = signature.value or "a printed or top-level value"
            lacking = f"nothing was compared, as the two sides do not both have {what} that is the same in each run"
            return Conclusion(doubt="" if comparison.compared else lacking, notes=notes)
        if signature.same_as and compare(runs, signature.same_as, signature.rtol, signature.atol, signature.value)[1]:
            third = f"gave a third value, not that of {signature.same_as} either: {found[0].words}"
            return Conclusion(other=third, notes=notes)
        return Conclusion(bug=f"differs from {signature.differs_from}: {found[0].words}", notes=notes)

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        comparison, found = compare(runs, good)
        remarks = [Contrast(None, note) for note in comparison.left_out]
        # A wrong value that is another one each time has no one value to be the same as.
        varying = {each.value.name for each in comparison.differences(runs.again(), runs.own)} if found else set()
        return [
            Contrast(
                {"differs-from": good, "value": value.name, "same-as": None if value.name in varying else bad}, words
            )
            for value, words in sorted(found, key=lambda each: each.value.name in varying)
        ] + remarks


def compare(
    runs: Runs, reference: str, rtol: Any = None, atol: Any = None, only: Any = None
) -> Tuple["Comparison", List["Difference"]]:
    """The values that differ in two runs of each side."""
    from reproof.guest.values.comparison import Comparison

    comparison, expected = Comparison(rtol, atol, only), runs.reference(reference)
    if comparison.differences(runs.own, expected):
        comparison.note_noise(runs.reference(reference, skewed=True), expected)
    if comparison.differences(runs.own, expected):
        # What varies only on this side may be the bug itself, so it is left out only if it once agrees.
        comparison.keep_only_what_differs_in_both(runs.own, runs.again(), expected)
    return comparison, comparison.differences(runs.own, expected)
