"""One experiment in one environment, judged."""

from dataclasses import dataclass, field
from pathlib import Path

from reproof.guest.kinds.signature import Signature, signature_for
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import Evidence
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.overrides import Overrides
from reproof.repro.values import Repro
from reproof.verdict.caught import was_expected
from reproof.verdict.evidence import evidence_of
from reproof.verdict.judge import Criteria, Judgement, Verdict
from reproof.verdict.observation import Observation


@dataclass(frozen=True, kw_only=True)
class RunResult:
    repro: Repro
    overrides: Overrides
    judgement: Judgement
    observation: Observation = Observation()  # of the repeat that the judgement comes from
    observations: tuple[Observation, ...] = ()  # one for each repeat
    repeats: tuple[Verdict, ...] = ()
    environment: Environment | None = None
    platform: str
    through: str | None = None  # what stood in for the platform's system: "Wine 8.0"
    simulated: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    log: Path | None = None
    seconds: float = 0.0
    experiment: Experiment = field(repr=False)
    criteria: Criteria = field(default=Criteria(), repr=False)  # that it was judged by

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def reason(self) -> str:
        return self.judgement.reason

    @property
    def cause(self) -> Obstacle | None:
        return self.judgement.cause

    @property
    def signatures(self) -> tuple[Signature, ...]:
        return self.experiment.bug.signatures

    @property
    def has_passed(self) -> bool:
        return self.judgement.rests_on_evidence

    @property
    def may_be_no_bug(self) -> bool:
        """It reproduced only by an exception that the repro demands. The failing side may fail elsewhere."""
        failure = self.judgement.failure
        return (
            self.verdict == Verdict.REPRODUCED and failure is not None and was_expected(failure, self.observation.calls)
        )

    @property
    def bug_test_failed(self) -> bool:
        """Whether the judgement's failure is a bug test's."""
        return self.judgement.test is not None

    @property
    def offered(self) -> Signature | None:
        """The signature that would match. None where the failure is no bug test's, or is for want of an input."""
        failure = self.judgement.failure
        if failure is None or not self.bug_test_failed or self.judgement.lacked:
            return None
        offered = signature_for(failure, self.packages.get(self.experiment.spec.dating.subject or "", ""))
        if offered is None:
            return None
        from reproof.repro.redaction.signatures import safe_signature  # most runs offer nothing

        return safe_signature(offered, self.experiment, failure)

    @property
    def evidence(self) -> Evidence | None:
        """What a pass must be seen to run, where this run had the bug."""
        judgement = self.judgement
        if self.verdict != Verdict.REPRODUCED or judgement.failure is None or judgement.test is None:
            return None
        return evidence_of(self.observation, judgement.test, judgement.failure, judgement.raised, self.signatures)

    @property
    def tally(self) -> tuple[int, int]:
        return self.repeats.count(Verdict.REPRODUCED), len(self.repeats)

    @property
    def python(self) -> str | None:
        return self.observation.python or (self.environment.python if self.environment else None)

    @property
    def interpreter(self) -> Path | None:
        """The Python that ran it. None where that was in a private copy, which is gone after the run."""
        return self.environment.executable if self.environment and self.environment.executable.exists() else None

    @property
    def packages(self) -> dict[str, str]:
        return self.environment.packages if self.environment else {}

    @property
    def device(self) -> str:
        used_cuda = self.observation.used_cuda
        if used_cuda is None:  # the process died before it could say
            used_cuda = self.overrides.device == "cuda"
        return "cuda" if used_cuda else "cpu"

    @property
    def code(self) -> str | None:
        """Whose code ran, for a repro of an application."""
        application = self.experiment.setup.checkout
        if application is None or self.environment is None:
            return None
        if self.environment.tree:
            return f"{application.name}'s own, from {self.environment.source}"
        return f"the repro's stand-in for {application.name}; --checkout runs the real thing"
