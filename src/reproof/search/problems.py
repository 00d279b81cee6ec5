"""Why a search has no answer, and what its user can do about that."""

import enum

from reproof.errors import Untestable
from reproof.protocol.failure import Limit
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.search.probe import Probe
from reproof.verdict.judge import Verdict


class NextStep(enum.Enum):
    """The user's next step. The command line words it, with the flags that it takes."""

    MATCH_THE_REPORTERS_SETTING = enum.auto()
    DECLARE_A_LEAK = enum.auto()
    DECLARE_A_HANG = enum.auto()
    NAME_A_BAD_POINT = enum.auto()
    REPEAT_MORE = enum.auto()


class NoAnswer(Untestable):
    """The search cannot tell. A command turns this into its result's `problem`, `cause` and `advice`."""

    def __init__(self, reason: str, cause: Obstacle, advice: NextStep | None = None) -> None:
        super().__init__(reason, cause)
        self.advice = advice


def cause_in(problem: Untestable | None) -> Obstacle | None:
    return problem.cause if problem else None


def advice_in(problem: Untestable | None) -> NextStep | None:
    return problem.advice if isinstance(problem, NoAnswer) else None


def not_bad(name: str, probe: Probe, bug: KnownBug) -> NoAnswer:
    """For the point that was said to have the bug."""
    cause = probe.cause or Obstacle.NEVER_FAILED
    if probe.gap:
        return NoAnswer(f"{name}, which shows the bug, was not run: {probe.reason}", cause)
    if probe.verdict == Verdict.ABSENT:
        reason = (
            f"{name} was to have the bug, but it passes; the reporter's setting may differ in the other versions"
            f" (Python {probe.python}), the platform, the device, the time zone, the threads or the data"
        )
        return NoAnswer(reason, Obstacle.NEVER_FAILED, NextStep.MATCH_THE_REPORTERS_SETTING)

    first_line = (probe.failure or probe.reason).partition("\n")[0]
    reason = f"{name} was to have the bug, but it is {probe.verdict}: {first_line}"
    if probe.lacked:
        return NoAnswer(f"{reason}; {probe.lacked}", cause)
    if probe.limit is Limit.MEMORY and not bug.signatures:
        return NoAnswer(reason, cause, NextStep.DECLARE_A_LEAK)
    if probe.limit is Limit.TIME and not bug.signatures:
        return NoAnswer(reason, cause, NextStep.DECLARE_A_HANG)
    return NoAnswer(reason, cause)


def not_good(name: str, probe: Probe) -> NoAnswer:
    """For the point that was said to be free of the bug."""
    return NoAnswer(
        f"{name} was to be good, but it is {probe.verdict}: {probe.failure or probe.reason}", Obstacle.NO_GOOD_SIDE
    )
