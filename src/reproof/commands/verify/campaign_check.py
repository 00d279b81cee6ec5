"""Holds a fix against the repro's campaign, so that one which only handles the example is refused."""

from dataclasses import replace

from reproof.commands.fuzz.fuzz import fuzz_in, run_campaign
from reproof.commands.fuzz.results import Effort, Finding, Fuzzing
from reproof.commands.verify.verification import Verification
from reproof.environments.context import Context
from reproof.execution.result import RunResult
from reproof.execution.running import environment_for
from reproof.guest.kinds.signature import first_match
from reproof.protocol.events import Replayed
from reproof.protocol.failure import Failure
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.experiment import Experiment

EFFORT = Effort(seed=0, examples=60, seconds=600, keep_going=True, fresh=True, finish_orders=True)
WITHOUT_FORK = replace(EFFORT, examples=8, seconds=1800)  # every sequence pays for the imports


class CandidateCampaigns:
    """Runs the campaign once in each environment of the candidate."""

    def __init__(self) -> None:
        self._finished: dict[EnvironmentSpec, Fuzzing] = {}

    def on(self, candidate: Experiment, context: Context) -> Fuzzing:
        if candidate.spec in self._finished:
            return self._finished[candidate.spec]
        with environment_for(candidate, context) as environment:
            fuzzing = fuzz_in(environment, candidate, _effort_for(candidate), context)
        if not context.cancelled.is_set():
            self._finished[candidate.spec] = fuzzing
        return fuzzing


def with_campaign(verification: Verification, fuzzing: Fuzzing, context: Context) -> Verification:
    """For a candidate that has passed the repro's tests."""
    before = verification.before
    replays = _replayed_on(before.experiment, fuzzing.findings, context)

    doubt = fuzzing.problem or ("the campaign ran out of time" if fuzzing.out_of_time else None)
    cause = fuzzing.cause or Obstacle.OUT_OF_TIME
    notes = [*verification.notes, *_notes_on_coverage(fuzzing)]
    # A silent bug's signature is an assertion of the repro's own, which no finding can match.
    may_be_the_bug = fuzzing.about is None and any(signature.is_an_assertion for signature in before.signatures)
    for finding in fuzzing.findings:
        replay = replays.get(finding.record["key"])
        refusal = replay and _refusal(finding, replay, fuzzing.about, before)
        if refusal:
            return replace(verification, answer=False, reason=refusal, findings=(finding,))
        if replay is None:
            doubt = f"a {finding.broken} finding could not be replayed on the baseline"
            cause = Obstacle.INCONCLUSIVE
        elif may_be_the_bug:
            doubt = f"a {finding.broken} finding on both sides may be the repro's own bug; give the campaign an `about`"
            cause = Obstacle.INCONCLUSIVE
        else:
            notes.append(f"the baseline has the {finding.broken} finding too, so it is another bug")
    verification = replace(verification, notes=tuple(notes), findings=fuzzing.findings)
    return replace(verification, answer=None, reason=doubt, cause=cause) if doubt else verification


def _effort_for(experiment: Experiment) -> Effort:
    return EFFORT if experiment.platform == "linux" else WITHOUT_FORK


def _replayed_on(baseline: Experiment, findings: tuple[Finding, ...], context: Context) -> dict[str, Replayed]:
    """By the finding's key."""
    if not findings:
        return {}
    records = [finding.record for finding in findings]
    with environment_for(baseline, context) as environment:
        result = run_campaign(environment, baseline, _effort_for(baseline), records, context, explore=False)
    return {event.key: event for event in result.observation.campaign if isinstance(event, Replayed)}


def _refusal(finding: Finding, replay: Replayed, about: str | None, before: RunResult) -> str | None:
    """Why the finding speaks against the candidate, if it does."""
    if finding.broken == about or first_match(before.signatures, Failure(replay.chain)):
        return f"the candidate passes the repro, but other inputs still break {finding.broken}"
    if finding.record["key"] not in replay.keys:
        return f"the candidate brings in a {finding.broken} bug that the baseline does not have"
    return None


def _notes_on_coverage(fuzzing: Fuzzing) -> list[str]:
    notes = [f"the campaign ran {fuzzing.examples} examples on the candidate"]
    if fuzzing.covered:
        notes.append(f"it covered {fuzzing.covered}".replace("\n", "; "))
    return notes
