"""What happened in one run of a repro, before any judgement."""

from dataclasses import dataclass

from reproof.protocol.codec import portable
from reproof.protocol.events import CampaignEvent, CollectedTest, Coverage, Doubt, FileUsed
from reproof.protocol.failure import Failure
from reproof.protocol.measures import Measures
from reproof.verdict.calls import Calls


@portable
@dataclass(frozen=True)
class Outcome:
    """One test's fate. A plain script is one bug test."""

    test: str
    bug: bool
    failures: tuple[Failure, ...] = ()
    skipped: str | None = None
    ran: bool = True
    shape_only: bool = False

    @property
    def status(self) -> str:
        if self.failures:
            return "failed"
        if not self.ran:
            return "not run"
        return "passed" if self.skipped is None else "skipped"


@portable
@dataclass(frozen=True)
class Observation:
    outcomes: tuple[Outcome, ...] = ()
    stray: tuple[Failure, ...] = ()  # failures that belong to no test
    untestable: str | None = None  # why nothing ran, or why what ran says nothing
    wrong_code: str | None = None  # what ran in the place of the code under test
    hindered: str | None = None  # what confinement refused, so that neither a failure nor a pass says anything
    disk_full: bool = False
    read_stdin: bool = False
    doubts: tuple[Doubt, ...] = ()
    calls: Calls = Calls()
    calls_in_a_way: Calls = Calls()  # of the run in another way that this one was compared with
    notes: tuple[str, ...] = ()
    simulated: tuple[str, ...] = ()
    used_cuda: bool | None = None  # None where the process died before it could say
    card: str | None = None  # the one that it used
    asked_for_checkout: bool = False
    python: str | None = None
    collected: tuple[CollectedTest, ...] = ()  # a module's tests, also those that the caller did not choose
    # Only where they were watched for:
    campaign: tuple[CampaignEvent, ...] = ()
    checked_values: str | None = None  # a digest of the values that a script's failed check compared
    used: frozenset[FileUsed] | None = frozenset()  # of the user's files. None where there were too many to tell
    measured: Measures = Measures()
    figure: str = ""  # what a signature kind measured, in words
    shown: str = ""  # what the line that a signature reads has printed
    is_unconfirmed: bool = False  # that text is not the wrong one, but nothing says that it is right
    coverage: tuple[Coverage, ...] = ()  # for each process, and each file that it used

    @property
    def failures(self) -> list[Failure]:
        return [*self.stray, *(failure for outcome in self.outcomes for failure in outcome.failures)]
