"""Which is the shortest sequence of calls that breaks a property?"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from reproof.commands.fuzz import findings
from reproof.commands.fuzz.results import Covered, Effort, Finding, Fuzzing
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
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import Evidence, KnownBug
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target
from reproof.search.problems import cause_in
from reproof.verdict.judge import Verdict


@dataclass
class _CampaignReport:
    """The last word of the guest on each matter."""

    progress: events.CampaignProgress = events.CampaignProgress()
    unstable: str | None = None
    records: dict[str, findings.Record] = field(default_factory=dict)  # each finding at its smallest, by its key


def fuzz(
    target: Target, effort: Effort | None = None, overrides: Overrides | None = None, *, progress: Progress = quiet
) -> Fuzzing:
    """Run the repro's campaign. Each finding's script is confirmed in a new process before it counts."""
    started = time.monotonic()
    experiment = resolve(target, overrides)
    _check_usage(experiment)
    context = Context.default(progress)
    try:
        with environment_for(experiment, context) as environment:
            result = fuzz_in(environment, experiment, effort or Effort(), context)
    except Untestable as reason:
        result = Fuzzing(repro=experiment.repro, problem=str(reason), cause=reason.cause)
    return replace(result, seconds=time.monotonic() - started)


def fuzz_in(environment: Environment, experiment: Experiment, effort: Effort, context: Context) -> Fuzzing:
    repro = experiment.repro
    folder = (effort.out or context.cache.folder("findings") / digest(repro.path)).absolute()
    saved = [] if effort.fresh else findings.saved_in(folder, repro)
    context.progress(f"fuzzing {repro.name}")
    ran = run_campaign(environment, experiment, effort, saved, context)
    report = _report_of(ran)
    problem = _problem(ran, report)
    ran_other_code = environment.tree and not ran.observation.asked_for_checkout
    if report.unstable or ran_other_code:
        report.records.clear()
    confirmed = []
    for record in report.records.values():
        finding = findings.save(record, folder, experiment, environment)
        verdict = _verdict_on(finding, environment, experiment, context)
        if verdict == Verdict.REPRODUCED:
            findings.keep_for_replay(finding, repro)
            confirmed.append(finding)
        else:
            reason = f"a {finding.broken} finding did not show again in a new process: {finding.script} is {verdict}"
            problem = Untestable(reason, Obstacle.FLAKY)
    if confirmed and not effort.keep_going:
        problem = None
    return Fuzzing(
        repro=repro,
        environment=environment,
        examples=report.progress.examples,
        findings=tuple(confirmed),
        problem=str(problem) if problem else None,
        cause=cause_in(problem),
        about=report.progress.about,
        out_of_time=report.progress.out_of_time,
        notes=(*ran.notes, *(f"simulated: {what}" for what in ran.simulated)),
        log=ran.log,
        covered=_covered(**report.progress.covered) if report.progress.covered else None,
    )


def run_campaign(
    environment: Environment,
    experiment: Experiment,
    effort: Effort,
    replay: Sequence[findings.Record],
    context: Context,
    explore: bool = True,
) -> RunResult:
    """It is `absent` where the campaign itself ran soundly, whatever it found."""
    finish_orders = effort.finish_orders
    if finish_orders is None:
        finish_orders = effort.examples == Effort().examples
    order = CampaignOrder(
        seconds=effort.seconds,
        examples=effort.examples if explore else 0,
        seed=effort.seed,
        keep_going=effort.keep_going,
        finish_orders=finish_orders,
        replay=tuple(replay),
    )
    timeout = experiment.overrides.timeout or (experiment.timeout or DEFAULT_TIMEOUT) + effort.seconds
    one_thread = [(name, "1") for name in THREAD_COUNTS]  # only then is a fork safe
    campaign = replace(
        experiment,
        overrides=replace(experiment.overrides, device="cpu"),
        setup=replace(experiment.setup, variables=(*experiment.setup.variables, *one_thread)),
        bug=KnownBug(evidence=Evidence()),  # its examples are the evidence
    )
    log = Log(context.cache.folder("logs"), f"{experiment.repro.name}-fuzz")
    mode = Mode(extras=Extras(campaign=order), timeout=timeout, log=log)
    return run_in(environment, campaign, replace(context, progress=quiet), mode)


def _check_usage(experiment: Experiment) -> None:
    repro = experiment.repro
    overrides = experiment.overrides
    if not repro.outline.has_campaign:
        raise UsageError(f"{repro.path}: campaign: there is none; add a top-level `def campaign():` that returns one")
    if overrides.device == "cuda" or overrides.repeat or overrides.signature:
        raise UsageError(
            "fuzz: runs once, on the CPU, with its own properties; leave out --device, --repeat and signatures"
        )


def _report_of(ran: RunResult) -> _CampaignReport:
    report = _CampaignReport()
    for event in ran.observation.campaign:
        match event:
            case events.CampaignMistake(message):
                raise UsageError(f"{ran.repro.path}: campaign: {message}")
            case events.CampaignUnstable(message):
                report.unstable = message
            case events.CampaignProgress():
                report.progress = event
            case events.FindingMade(record):
                report.records[record["key"]] = record
    return report


def _verdict_on(finding: Finding, environment: Environment, experiment: Experiment, context: Context) -> Verdict:
    overrides = replace(experiment.overrides, device="cpu", env=None, repeat=None, signature=None)
    return run_in(environment, resolve(finding.script, overrides), context).verdict


def _covered(operations: list[str], orders: list[int], screened: int, screened_orders: list[int]) -> Covered:
    return Covered(tuple(operations), tuple(orders), screened, tuple(screened_orders))


def _problem(ran: RunResult, report: _CampaignReport) -> Untestable | None:
    """Why a lack of findings would say nothing."""
    if report.unstable:
        return Untestable(f"{report.unstable}; seed it inside the operation, or widen the tolerances", Obstacle.FLAKY)
    if ran.judgement.failure:
        return Untestable(f"the campaign failed: {ran.judgement.failure}", Obstacle.OTHER_FAILURE)
    if ran.observation.outcomes and not report.progress.examples:
        return Untestable("no example was completed: every call raised, or time ran out", Obstacle.CALL_NOT_MADE)
    if ran.cause:
        return Untestable(ran.reason, ran.cause)
    if report.progress.never_returned:
        reason = f"no call of {report.progress.never_returned[0]} ever returned, so it was not tested"
        return Untestable(reason, Obstacle.CALL_NOT_MADE)
    return None
