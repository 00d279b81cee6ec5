"""What the workflows answer."""

from dataclasses import dataclass
from pathlib import Path

from reproof.guest.signature import Signature
from reproof.repro.environment import Environment
from reproof.guest.observation import Observation
from reproof.repro.overrides import Overrides
from reproof.repro.values import Repro
from reproof.verdict.judge import Judgement, Verdict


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

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def reason(self) -> str:
        return self.judgement.reason

    @property
    def signatures(self) -> tuple[Signature, ...]:
        return self.overrides.signatures_of(self.repro)

    @property
    def bug_test_failed(self) -> bool:
        """Whether the judgement's failure is a bug test's."""
        return self.judgement.test is not None

    @property
    def python(self) -> str | None:
        return self.observation.python or (self.environment.python if self.environment else None)

    @property
    def packages(self) -> dict[str, str]:
        return self.environment.packages if self.environment else {}

    @property
    def device(self) -> str:
        if self.observation.used_cuda is None:
            return "cuda" if self.overrides.device == "cuda" else "cpu"
        return "cuda" if self.observation.used_cuda else "cpu"

    @property
    def code(self) -> str | None:
        """Whose code ran, for a repro of an application."""
        application = self.repro.setup(self.overrides.env).checkout
        if application is None or self.environment is None:
            return None
        if self.environment.tree:
            return f"{application.name}'s own, from {self.environment.source}"
        return f"the repro's stand-in for {application.name}; --checkout runs the real thing"
