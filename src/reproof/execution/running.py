"""The one path that every command takes: experiment, environment, observation, verdict."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from reproof.environments.context import Context
from reproof.environments.install import preload
from reproof.environments.python.platforms import platform_named
from reproof.environments.recipes import recipe_for
from reproof.errors import Untestable, UsageError
from reproof.execution.confinement.isolation import check_isolation
from reproof.execution.criteria import criteria_for, notes_on
from reproof.execution.launch import Mode, launch_for, saving_before
from reproof.execution.log import Log
from reproof.execution.nan_offer import with_nan_settled
from reproof.execution.observing import observe
from reproof.execution.repeats import Repeat, Repeater
from reproof.execution.result import RunResult
from reproof.guest import cuda
from reproof.protocol.job import Extras
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import name_of
from reproof.repro.values import HOST
from reproof.verdict.caught import with_caught_failures
from reproof.verdict.concluding import concluded
from reproof.verdict.judge import Criteria, Judgement, Verdict, judge, prevailing
from reproof.verdict.missing_inputs import fails_in_an_import
from reproof.verdict.observation import Observation

if TYPE_CHECKING:
    from reproof.execution.comparing import FurtherRuns


def run_experiment(experiment: Experiment, context: Context, mode: Mode = Mode()) -> RunResult:
    started = time.monotonic()
    try:
        with environment_for(experiment, context) as environment:
            result = run_in(environment, experiment, context, mode)
    except Untestable as reason:
        result = untestable(experiment, reason)
    return replace(result, notes=result.notes + _advice(result), seconds=time.monotonic() - started)


@contextlib.contextmanager
def environment_for(experiment: Experiment, context: Context) -> Iterator[Environment]:
    check_machine(experiment, context)
    if experiment.overrides.interpreter:
        from reproof.environments.python.existing import inspect

        yield inspect(experiment.overrides.interpreter)
        return
    with (
        recipe_for(experiment.spec, experiment.own_code, context, experiment.overrides.refresh) as recipe,
        recipe.opened() as environment,
    ):
        yield replace(environment, spec=experiment.spec)


def run_in(environment: Environment, experiment: Experiment, context: Context, mode: Mode = Mode()) -> RunResult:
    started = time.monotonic()
    launch = launch_for(environment, experiment, context, mode)
    through = launch.platform.prepare(context)
    criteria = criteria_for(environment, experiment, launch)
    log = mode.log or Log(context.cache.folder("logs"), experiment.repro.name)
    packages = " ".join(f"{name}=={version}" for name, version in environment.packages.items())
    log.note(f"[reproof: {experiment.repro.name} on Python {environment.python} with {packages or 'no packages'}]")

    def judge_repeat(seen: Observation, seed: int) -> Repeat:
        signatures = criteria.signatures
        seen = with_nan_settled(seen, experiment, launch, seed, log)
        if not criteria.is_own_test:  # what a test or its project catches is no failure to pytest
            seen = with_caught_failures(seen, signatures, criteria.evidence)
        if any(signature.kind.concludes for signature in signatures) and not judge(seen, criteria).failure:
            with further_runs_for(environment, experiment, context, replace(mode, log=log), seed) as runs:
                seen = concluded(seen, signatures, runs)
        return Repeat(seen, judge(seen, criteria))

    repeats = Repeater(experiment, launch, mode, log, judge_repeat).run()
    result = _result_of_repeats(experiment, repeats, criteria)
    log.note(f"[reproof: {result.verdict}: {result.reason}]")
    if launch.saving:
        experiment = replace(experiment, notes=(*experiment.notes, launch.saving.note))
    return replace(
        result,
        environment=environment,
        through=through,
        notes=(*experiment.notes, *environment.notes, *result.observation.notes, *notes_on(criteria, through)),
        log=log.path,
        seconds=time.monotonic() - started,
    )


def judged_again(result: RunResult, criteria: Criteria) -> RunResult:
    """The same runs, now that more is known about the failing side."""
    repeats = [Repeat(seen, judge(seen, criteria)) for seen in result.observations]
    again = _result_of_repeats(result.experiment, repeats, criteria)
    return replace(
        result, judgement=again.judgement, observation=again.observation, repeats=again.repeats, criteria=criteria
    )


def _result_of_repeats(experiment: Experiment, repeats: list[Repeat], criteria: Criteria) -> RunResult:
    judgements = [repeat.judgement for repeat in repeats]
    passes_needed = experiment.bug.repeats if experiment.bug.until_match else 1
    chosen = repeats[prevailing(judgements, passes_needed)]
    observations = tuple(repeat.observation for repeat in repeats)
    return replace(
        _result(experiment, chosen.judgement),
        observation=chosen.observation,
        observations=observations,
        repeats=tuple(judgement.verdict for judgement in judgements),
        simulated=tuple(dict.fromkeys(what for seen in observations for what in seen.simulated)),
        criteria=criteria,
    )


def further_runs_for(
    environment: Environment, experiment: Experiment, context: Context, mode: Mode, repeat: int = 0
) -> "FurtherRuns":
    from reproof.execution.comparing import FurtherRuns  # most signatures need no further runs

    log = mode.log or Log(context.cache.folder("logs"), experiment.repro.name)

    def once(environment: Environment, side: Experiment, extras: Extras) -> Observation:
        log.note("[reproof: a run to compare with]")
        launch = launch_for(environment, side, context, replace(mode, forks=None, extras=extras))
        return observe(launch, side.repro.outline, repeat, log)

    return FurtherRuns(environment, experiment, context, once, environment_for, mode.extras, repeat)


def untestable(experiment: Experiment, reason: Untestable) -> RunResult:
    result = _result(experiment, Judgement(Verdict.UNTESTABLE, str(reason), cause=reason.cause))
    return replace(result, platform=experiment.overrides.platform or result.platform)


def check_machine(experiment: Experiment, context: Context) -> None:
    """Find out that the repro cannot run here before anything large is downloaded."""
    check_isolation(experiment)
    overrides = experiment.overrides
    platform = experiment.platform
    if overrides.platform not in (None, platform):
        raise Untestable(
            f"--platform {overrides.platform}: this machine is {HOST}, and cannot run that", Obstacle.WRONG_PLATFORM
        )
    if platform != HOST and overrides.interpreter:
        raise UsageError(f"--interpreter: uses an environment of this machine; leave out --platform {platform}")
    if platform != HOST and overrides.device == "cuda":
        raise Untestable("--device cuda: Wine gives Windows programs no CUDA", Obstacle.NO_DEVICE)
    if experiment.repro.outline.cannot_fail:
        raise Untestable(experiment.repro.outline.cannot_fail, Obstacle.CANNOT_FAIL)
    elsewhere = set(experiment.setup.from_elsewhere) - set(map(name_of, experiment.added))
    if elsewhere and not overrides.checkout and not overrides.interpreter:
        raise Untestable(
            f"[tool.uv.sources] takes {min(elsewhere)} from outside the index; add --checkout or --with",
            Obstacle.CANNOT_INSTALL,
        )
    platform_named(platform).prepare(context)
    preload.libraries(experiment.repro, experiment.setup, platform, context)
    if overrides.device == "cuda" and not cuda.cards():
        raise Untestable("--device cuda: this machine has no CUDA device", Obstacle.NO_DEVICE)
    saving_before(experiment, context)


def _advice(result: RunResult) -> tuple[str, ...]:
    experiment = result.experiment
    failure = result.judgement.failure
    if experiment.deps or experiment.spec.dating.until or experiment.overrides.interpreter:
        return ()  # the user has chosen the dependencies
    if result.verdict == Verdict.DIFFERENT and failure and fails_in_an_import(failure):
        return ("an import failed; if the pinned release is older than its dependencies, add --deps dated",)
    return ()


def _result(experiment: Experiment, judgement: Judgement) -> RunResult:
    return RunResult(
        repro=experiment.repro,
        overrides=experiment.overrides,
        judgement=judgement,
        platform=experiment.platform,
        experiment=experiment,
    )
