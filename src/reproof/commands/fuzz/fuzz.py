"""Which is the shortest sequence of calls that breaks a property?"""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reproof.commands.fuzz import findings
from reproof.commands.fuzz.results import Covered, Effort, Fuzzing
from reproof.environments.cache.store import digest
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.launch import DEFAULT_TIMEOUT, Mode
from reproof.execution.log import Log
from reproof.execution.result import RunResult
from reproof.execution.running import environment_for, run_in
from reproof.execution.variables import THREAD_COUNTS
from reproof.progress import Progress, quiet
from reproof.protocol import events
from reproof.protocol.job import CampaignOrder, Extras
from reproof.repro.bug import Evidence, KnownBug
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target
from reproof.verdict.judge import Verdict


def fuzz(
    target: Target, effort: Effort | None = None, overrides: Overrides | None = None, progress: Progress = quiet
) -> Fuzzing:
    """Run the repro's campaign. Each finding's script is confirmed in a new process before it counts."""
    started, experiment, context = time.monotonic(), resolve(target, overrides), Context.default(progress)
    repro, overrides = experiment.repro, experiment.overrides
    if not repro.outline.has_campaign:
        raise UsageError(f"{repro.path}: campaign: there is none; add a top-level `def campaign():` that returns one")
    if overrides.device == "cuda" or overrides.repeat or overrides.signature:
        raise UsageError(
            "fuzz: runs once, on the CPU, with its own properties; leave out --device, --repeat and signatures"
        )
    try:
        with environment_for(experiment, context) as environment:
            result = fuzz_in(environment, experiment, effort or Effort(), context)
    except Untestable as reason:
        result = Fuzzing(repro=repro, problem=str(reason))
    return replace(result, seconds=time.monotonic() - started)


def fuzz_in(environment: Environment, experiment: Experiment, effort: Effort, context: Context) -> Fuzzing:
    repro = experiment.repro
    folder = effort.out or context.cache.folder("findings") / digest(repro.path)
    replay = [] if effort.fresh else findings.saved_in(folder, repro)
    context.progress(f"fuzzing {repro.name}")
    ran = run_campaign(environment, experiment, effort, replay, context)
    progress, unstable, best = events.CampaignProgress(), None, {}
    for event in ran.observation.campaign:
        match event:
            case events.CampaignMistake(message):
                raise UsageError(f"{repro.path}: campaign: {message}")
            case events.CampaignUnstable(message):
                unstable = message
            case events.CampaignProgress():
                progress = event
            case events.FindingMade(record):
                best[record["key"]] = record
    problem, confirmed = _problem(ran, progress, unstable), []
    if unstable or (environment.tree and not ran.observation.asked_for_checkout):
        best = {}

    for record in best.values():
        finding = findings.save(record, folder.absolute(), experiment, environment)
        plain = replace(experiment.overrides, device="cpu", env=None, repeat=None, signature=None, arguments=())
        again = run_in(environment, resolve(finding.script, plain), context)
        if again.verdict == Verdict.REPRODUCED:
            findings.keep_for_replay(finding, repro)
            confirmed.append(finding)
        else:
            problem = (
                f"a {finding.broken} finding did not show again in a new process: {finding.script} is {again.verdict}"
            )
    return Fuzzing(
        repro=repro,
        environment=environment,
        examples=progress.examples,
        findings=tuple(confirmed),
        problem=problem if not confirmed or effort.keep_going else None,
        about=progress.about,
        out_of_time=progress.out_of_time,
        notes=(*ran.notes, *(f"simulated: {what}" for what in ran.simulated)),
        log=ran.log,
        covered=_covered(**progress.covered) if progress.covered else None,
    )


def run_campaign(
    environment: Environment,
    experiment: Experiment,
    effort: Effort,
    replay: Sequence[dict[str, Any]],
    context: Context,
    explore: bool = True,
) -> RunResult:
    """It is `absent` where the campaign itself ran soundly, whatever it found."""
    examples = effort.examples if explore else 0
    finish = effort.examples == Effort().examples if effort.finish_orders is None else effort.finish_orders
    timeout = experiment.overrides.timeout or (experiment.timeout or DEFAULT_TIMEOUT) + effort.seconds
    order = CampaignOrder(effort.seconds, examples, effort.seed, effort.keep_going, finish, tuple(replay))
    variables = (*experiment.setup.variables, *((name, "1") for name in THREAD_COUNTS))  # forks need one thread
    campaign = replace(
        experiment,
        overrides=replace(experiment.overrides, device="cpu"),
        setup=replace(experiment.setup, variables=variables),
        bug=KnownBug(evidence=Evidence()),  # its examples are the evidence
    )
    log = Log(context.cache.folder("logs"), f"{experiment.repro.name}-fuzz")
    mode = Mode(extras=Extras(campaign=order), timeout=timeout, log=log)
    return run_in(environment, campaign, replace(context, progress=quiet), mode)


def _covered(operations: list[str], orders: list[int], screened: int, screened_orders: list[int]) -> Covered:
    return Covered(tuple(operations), tuple(orders), screened, tuple(screened_orders))


def _problem(ran: RunResult, progress: events.CampaignProgress, unstable: str | None) -> str | None:
    if unstable:
        return f"{unstable}; seed it inside the operation, or widen the tolerances"
    if ran.judgement.failure:
        return f"the campaign failed: {ran.judgement.failure}"
    if ran.observation.outcomes and not progress.examples:
        return "no example was completed: every call raised, or time ran out"
    if ran.verdict != Verdict.ABSENT:
        return ran.reason
    if progress.never_returned:
        return f"no call of {progress.never_returned[0]} ever returned, so it was not tested"
    return None
