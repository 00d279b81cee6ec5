"""Which is the shortest sequence of calls that breaks a property?"""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reproof.environments.cache.store import digest
from reproof.environments.python.platforms import platform_named
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.repro.environment import Environment
from reproof.commands.fuzz.results import Effort, Fuzzing
from reproof.guest.observation import Observation
from reproof.repro.overrides import Overrides
from reproof.progress import Progress, quiet
from reproof.repro.values import Repro
from reproof.verdict.judge import Verdict
from reproof.execution.log import Log
from reproof.execution.observing import observe
from reproof.execution.variables import THREAD_COUNTS
from reproof.commands.fuzz import findings
from reproof.execution.running import environment_for, experiment_for, platform_notes, run_in
from reproof.repro.targets import Target, load


def fuzz(
    target: Target, effort: Effort | None = None, overrides: Overrides | None = None, progress: Progress = quiet
) -> Fuzzing:
    """Run the repro's campaign. Each finding's script is confirmed in a new process before it counts."""
    started = time.monotonic()
    repro, overrides, context = load(target), overrides or Overrides(), Context.default(progress)
    if not repro.outline.has_campaign:
        raise UsageError(f"{repro.path}: campaign: there is none; add a top-level `def campaign():` that returns one")
    if overrides.device == "cuda" or overrides.repeat or overrides.signature:
        raise UsageError(
            "fuzz: runs once, on the CPU, with its own properties; leave out --device, --repeat and signatures"
        )
    try:
        with environment_for(repro, overrides, context, None) as environment:
            result = fuzz_in(environment, repro, overrides, effort or Effort(), context)
    except Untestable as reason:
        result = Fuzzing(repro=repro, problem=str(reason))
    return replace(result, seconds=time.monotonic() - started)


def fuzz_in(
    environment: Environment, repro: Repro, overrides: Overrides, effort: Effort, context: Context
) -> Fuzzing:
    folder = effort.out or context.cache.folder("findings") / digest(repro.path)
    replay = [] if effort.fresh else findings.saved_in(folder, repro)
    context.progress(f"fuzzing {repro.name}")
    observation, log = run_campaign(environment, repro, overrides, effort, replay, context)
    said = {key: value for event in observation.fuzzed for key, value in event.items()}
    if "mistake" in said:
        raise UsageError(f"{repro.path}: campaign: {said['mistake']}")
    best = {event["finding"]["key"]: event["finding"] for event in observation.fuzzed if "finding" in event}
    problem, confirmed = _problem(observation, said), []
    if environment.tree and not observation.asked_for_checkout:
        problem, best = problem or "a checkout was given, but the campaign never asked for it", {}

    for record in [] if "problem" in said else best.values():
        finding = findings.save(record, folder.absolute(), repro, repro.setup(overrides.env), environment)
        plain = replace(overrides, device="cpu", env=None, repeat=None, signature=None)
        again = run_in(environment, load(finding.script), plain, context)
        if again.verdict == Verdict.REPRODUCED:
            findings.keep_for_replay(finding, repro)
            confirmed.append(finding)
        else:
            problem = (
                f"a {finding.broken} finding did not show again in a new process: {finding.script} is {again.verdict}"
            )
    through = platform_named(environment.platform).prepare(context)
    notes = (*environment.notes, *platform_notes(through), *(f"simulated: {what}" for what in observation.simulated))
    return Fuzzing(
        repro=repro,
        environment=environment,
        examples=said.get("examples", 0),
        findings=tuple(confirmed),
        problem=problem if not confirmed or effort.keep_going else None,
        about=said.get("about"),
        out_of_time=said.get("out_of_time", False),
        notes=notes,
        log=log.path,
    )


def run_campaign(
    environment: Environment,
    repro: Repro,
    overrides: Overrides,
    effort: Effort,
    replay: Sequence[dict[str, Any]],
    context: Context,
    explore: bool = True,
) -> tuple[Observation, Log]:
    experiment = experiment_for(environment, repro, replace(overrides, device="cpu"), context)
    options = {"seconds": effort.seconds, "examples": effort.examples * explore, "seed": effort.seed}
    experiment = replace(
        experiment,
        variables={**experiment.variables, **dict.fromkeys(THREAD_COUNTS, "1")},  # forking is safe with one thread
        limits=replace(
            experiment.limits, hang=None, timeout=overrides.timeout or experiment.limits.timeout + effort.seconds
        ),
        job={**experiment.job, "isolate": True, "fuzz": options | {"all": effort.keep_going, "replay": replay}},
    )
    log = Log(context.cache.folder("logs"), f"{repro.name}-fuzz")
    return observe(experiment, replace(repro.outline, never_run=None), 0, log), log


def _problem(observation: Observation, said: dict[str, Any]) -> str | None:
    failures = [failure for outcome in observation.outcomes for failure in outcome.failures]
    if "problem" in said:
        return f"{said['problem']}; seed it inside the operation, or widen the tolerances"
    if failures:
        return f"the campaign failed: {failures[0]}"
    if not observation.outcomes:
        return observation.untestable or "the campaign never started"
    if not said.get("examples"):
        return "no example was completed: every call raised, or time ran out"
    if any(outcome.shape_only for outcome in observation.outcomes):
        return "the campaign ran on shape-only tensors, which compute no values"
    if said.get("never_returned"):
        return f"no call of {said['never_returned'][0]} ever returned, so it was not tested"
    return None
