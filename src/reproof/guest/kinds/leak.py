"""`grows`: the resident memory of the process tree rises by that many megabytes after the imports."""

from typing import TYPE_CHECKING, Any, List, Optional

from reproof.guest.kinds.keys import read_positive
from reproof.guest.kinds.kind import Conclusion, Contrast, Key, Kind, Runs
from reproof.protocol.job import Job

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

_LEAST = 30  # megabytes by which two releases must differ, for a leak to be learned


def _read_megabytes(value: Any, key: str) -> float:
    return read_positive(value, key, "MB")


class Leak(Kind):
    keys = (Key("grows", "MB", "memory rises this much after the imports", _read_megabytes, is_number=True),)
    rank = 3
    own_process = True
    concludes = True
    matches_mistakes = True

    def watch(self, signature: "Optional[Signature]", job: Job) -> None:
        from reproof.guest.watching import measuring

        measuring.watch_memory()

    def growth_limit(self, signature: "Signature") -> Optional[float]:
        return signature.grows

    def conclude(self, signature: "Signature", runs: Runs) -> Conclusion:
        growth = runs.own.growth
        if growth is None:
            return Conclusion(doubt="memory can be measured only on Linux")
        figure = f"{growth:.0f} MB"
        if growth >= (signature.grows or 0):
            return Conclusion(bug=f"grew by {figure}", figure=figure)
        return Conclusion(figure=figure)

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        bad_growth = runs.own.growth or 0
        good_growth = runs.reference(good).growth or 0
        if bad_growth <= 1.5 * good_growth + _LEAST:
            return []
        halfway = float(f"{(bad_growth + good_growth) / 2:.2g}")
        return [Contrast({"grows": halfway}, f"memory grows by {bad_growth:.0f} MB, not {good_growth:.0f}")]
