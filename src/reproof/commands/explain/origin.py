"""What `explain` finds inside one release."""

from dataclasses import dataclass

from reproof.guest.kinds.signature import Signature
from reproof.repro.values import Repro
from reproof.search.contrast import Divergence
from reproof.verdict.judge import Verdict


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a run first goes wrong."""

    repro: Repro
    signature: Signature
    verdict: Verdict = Verdict.UNTESTABLE  # of the plain run
    divergence: Divergence | None = None
    problem: str | None = None  # why there is no answer
    notes: tuple[str, ...] = ()
    runs: int = 0
    seconds: float = 0.0
