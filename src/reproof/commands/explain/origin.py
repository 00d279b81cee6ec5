"""What `explain` finds inside one release."""

from dataclasses import dataclass

from reproof.commands.explain.layer_errors import Course
from reproof.guest.kinds.signature import Signature
from reproof.protocol.obstacles import Obstacle, check_cause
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
    course: Course | None = None  # of the error between two ways, over the layers
    stage: str | None = None  # of torch.compile, that brings the difference
    problem: str | None = None  # why there is no answer
    cause: Obstacle | None = None
    notes: tuple[str, ...] = ()
    runs: int = 0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        check_cause(bool(self.problem), self.cause)
