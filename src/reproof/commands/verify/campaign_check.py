"""Holds a fix against the repro's campaign, so that one which only handles the example is refused."""

from dataclasses import dataclass, replace

from reproof.commands.fuzz.fuzz import fuzz_in, run_campaign
from reproof.commands.fuzz.results import Effort, Finding
from reproof.environments.context import Context
from reproof.execution.result import RunResult
from reproof.execution.running import environment_for
from reproof.guest.kinds.signature import first_match
from reproof.protocol.events import Replayed
from reproof.protocol.failure import Failure

EFFORT = Effort(seed=0, examples=60, seconds=600, keep_going=True, fresh=True, finish_orders=True)
WITHOUT_FORK = replace(EFFORT, examples=8, seconds=1800)  # every sequence pays for the imports


@dataclass(frozen=True)
class CampaignCheck:
    answer: bool | None
    reason: str = ""  # empty where the fix stands
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def check_campaign(before: RunResult, after: RunResult, context: Context) -> CampaignCheck:
    effort = EFFORT if after.platform == "linux" else WITHOUT_FORK
    with environment_for(after.experiment, context) as candidate:
        result = fuzz_in(candidate, after.experiment, effort, context)
    replays: dict[str, Replayed] = {}
    if result.findings:
        records = [finding.record for finding in result.findings]
        with environment_for(before.experiment, context) as baseline:
            ran = run_campaign(baseline, before.experiment, effort, records, context, explore=False)
        replays = {event.key: event for event in ran.observation.campaign if isinstance(event, Replayed)}

    # A silent bug's signature is an assertion of the repro's own, which no finding can match.
    silent = any(signature.is_an_assertion for signature in before.signatures)
    doubt = result.problem or ("the campaign ran out of time" if result.out_of_time else None)
    notes = [f"the campaign ran {result.examples} examples on the candidate"]
    notes += [f"it covered {result.covered}".replace("\n", "; ")] if result.covered else []
    for finding in result.findings:
        replay, name = replays.get(finding.record["key"]), finding.broken
        if replay is None:
            doubt = f"a {name} finding could not be replayed on the baseline"
        elif name == result.about or first_match(before.signatures, Failure(replay.chain)):
            return CampaignCheck(
                False, f"the candidate passes the repro, but other inputs still break {name}", (), (finding,)
            )
        elif finding.record["key"] not in replay.keys:
            return CampaignCheck(
                False, f"the candidate brings in a {name} bug that the baseline does not have", (), (finding,)
            )
        elif silent and result.about is None:
            doubt = f"a {name} finding on both sides may be the repro's own bug; give the campaign an `about`"
        else:
            notes.append(f"the baseline has the {name} finding too, so it is another bug")
    return CampaignCheck(None if doubt else True, doubt or "", tuple(notes), result.findings)
