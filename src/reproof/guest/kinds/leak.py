"""`grows`: the resident memory of the process tree rises by that many megabytes after the imports."""

from typing import Any, Dict, List

from reproof.guest.kinds import Conclusion, Contrast, Key, Kind, Runs
from reproof.guest.kinds.keys import read_positive

_LEAST = 30  # megabytes by which two releases must differ, for a leak to be learned


class _Leak(Kind):
    place, rank = 8, 3
    keys = (
        Key("grows", "MB", "memory rises this much after the imports", lambda v, k: read_positive(v, k, "MB"), True),
    )
    own_process = concludes = True

    def watch(self, signature: Any, job: Dict[str, Any]) -> None:
        from reproof.guest.watching import measuring

        measuring.watch_memory()

    def conclude(self, signature: Any, runs: Runs) -> Conclusion:
        if runs.own.growth is None:
            return Conclusion(doubt="memory can be measured only on Linux")
        figure = f"{runs.own.growth:.0f} MB"
        return Conclusion(bug=f"grew by {figure}" if runs.own.growth >= signature.grows else "", figure=figure)

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        ours, theirs = runs.own.growth or 0, runs.reference(good).growth or 0
        words = f"memory grows by {ours:.0f} MB, not {theirs:.0f}"
        return [Contrast({"grows": float(f"{(ours + theirs) / 2:.2g}")}, words)] * (ours > 1.5 * theirs + _LEAST)


KIND = _Leak()
