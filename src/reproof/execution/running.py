"""Is this the reported bug? The one path from a repro to a verdict."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reproof.environments.install import preload
from reproof.environments.python.platforms import HOST, platform_named
from reproof.environments.recipes import recipe_for
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.guest import cuda
from reproof.guest.signature import ends_the_process, hang_limit
from reproof.repro.environment import Environment, EnvironmentSpec
from reproof.repro.overrides import Overrides
from reproof.progress import Progress, quiet
from reproof.repro.values import Repro
from reproof.execution.result import RunResult
from reproof.verdict.judge import Criteria, Judgement, Verdict, judge, prevailing
from reproof.execution.files import Access
from reproof.execution.log import Log
from reproof.execution.observing import observe
from reproof.execution.process import DEFAULT_TIMEOUT, Launch, Limits
from reproof.execution.variables import variables_for
from reproof.repro.experiment import plan
from reproof.repro.targets import Target, load


def run(target: Target, overrides: Overrides | None = None, progress: Progress = quiet) -> RunResult:
    """Run a repro in its environment, and judge it. Raises `ReproofError` only for errors of the run itself."""
    return run_with(load(target), overrides or Overrides(), Context.default(progress))


def run_with(repro: Repro, overrides: Overrides, context: Context, spec: EnvironmentSpec | None = None) -> RunResult:
    """`spec` takes the place of the one that the header, the lock and the overrides give."""
    started = time.monotonic()
    try:
        with environment_for(repro, overrides, context, spec) as environment:
            result = run_in(environment, repro, overrides, context)
    except Untestable as reason:
        result = untestable(repro, overrides, reason)
    return replace(result, seconds=time.monotonic() - started)


def untestable(repro: Repro, overrides: Overrides, reason: Untestable) -> RunResult:
    judgement = Judgement(Verdict.UNTESTABLE, str(reason))
    platform = overrides.platform or platform_named(overrides.platform_of(repro)).name
    return RunResult(repro=repro, overrides=overrides, judgement=judgement, platform=platform)


@contextlib.contextmanager
def environment_for(
    repro: Repro, overrides: Overrides, context: Context, spec: EnvironmentSpec | None
) -> Iterator[Environment]:
    if overrides.interpreter:
        from reproof.environments.python.existing import inspect

        check_machine(repro, overrides, context)
        yield inspect(overrides.interpreter)
        return
    planned, notes = plan(repro, overrides)
    check_machine(repro, overrides, context)
    with (
        recipe_for(spec or planned, overrides.own_code(repro), context, overrides.refresh) as recipe,
        recipe.opened() as environment,
    ):
        yield replace(environment, notes=notes + environment.notes, spec=spec or planned)


def check_machine(repro: Repro, overrides: Overrides, context: Context) -> None:
    """Find out that the repro cannot run here before anything large is downloaded."""
    platform = platform_named(overrides.platform_of(repro))
    if overrides.platform not in (None, platform.name):
        raise Untestable(f"--platform {overrides.platform}: this machine is {HOST}, and cannot run that")
    if platform.name != HOST and overrides.interpreter:
        raise UsageError(f"--interpreter: uses an environment of this machine; leave out --platform {platform.name}")
    if platform.name != HOST and overrides.device == "cuda":
        raise Untestable("--device cuda: Wine gives Windows programs no CUDA")
    if repro.outline.cannot_fail:
        raise Untestable(repro.outline.cannot_fail)
    platform.prepare(context)
    preload.libraries(repro, repro.setup(overrides.env), platform.name, context)
    if overrides.device == "cuda" and not cuda.cards():
        raise Untestable("--device cuda: this machine has no CUDA device")


def run_in(
    environment: Environment,
    repro: Repro,
    overrides: Overrides,
    context: Context,
    watch: dict[str, object] | None = None,
    confined: bool = False,
) -> RunResult:
    experiment = experiment_for(environment, repro, overrides, context)
    experiment = replace(
        experiment, job={**experiment.job, **(watch or {})}, access=replace(experiment.access, confined=confined)
    )
    through = experiment.platform.prepare(context)
    log = Log(context.cache.folder("logs"), repro.name)
    packages = " ".join(f"{name}=={version}" for name, version in environment.packages.items())
    log.note(f"[reproof: {repro.name} on Python {environment.python} with {packages or 'no packages'}]")

    repeats, observations = overrides.repeat or repro.repeat or 1, []
    for repeat in range(repeats):
        context.progress(f"running {repro.name}" + (f" ({repeat + 1} of {repeats})" if repeats > 1 else ""))
        log.note(f"[reproof: repeat {repeat + 1} of {repeats}]")
        observations.append(observe(experiment, repro.outline, repeat, log))
    judgements = [judge(each, criteria_for(environment, repro, overrides, experiment)) for each in observations]
    chosen = prevailing(judgements)
    log.note(f"[reproof: {judgements[chosen].verdict}: {judgements[chosen].reason}]")

    return RunResult(
        repro=repro,
        overrides=overrides,
        judgement=judgements[chosen],
        observation=observations[chosen],
        observations=tuple(observations),
        repeats=tuple(judgement.verdict for judgement in judgements),
        environment=environment,
        platform=experiment.platform.name,
        through=through,
        simulated=tuple(dict.fromkeys(what for each in observations for what in each.simulated)),
        notes=repro.notes + environment.notes + observations[chosen].notes + platform_notes(through),
        log=log.path,
    )


def platform_notes(through: str | None) -> tuple[str, ...]:
    return (f"Windows builds ran under {through}, not on Windows itself",) if through else ()


def experiment_for(environment: Environment, repro: Repro, overrides: Overrides, context: Context) -> Launch:
    setup, signatures = repro.setup(overrides.env), overrides.signatures_of(repro)
    chosen = dict(setup.variables) | {name: os.environ[name] for name in overrides.pass_env if name in os.environ}
    platform = platform_named(overrides.platform_of(repro))
    libraries = preload.libraries(repro, setup, platform.name, context)
    variables = variables_for(environment, chosen, libraries, overrides.device)
    hang = hang_limit(signatures)
    timeout = overrides.timeout or repro.timeout or DEFAULT_TIMEOUT + (hang or 0)
    limits = Limits(timeout, overrides.memory or repro.memory, hang)
    private = tuple(filter(None, [Path.cwd(), repro.path.parent, repro.root, environment.tree, environment.checkout]))
    job = {
        "repro": repro.path,
        "root": repro.root,
        "folders": list(dict.fromkeys([repro.path.parent, repro.root])),
        "script": repro.outline.is_script,
        "arguments": overrides.arguments or setup.args,
        "signatures": [each._asdict() for each in signatures],
        "isolate": ends_the_process(signatures),
        "only": None,
        "packages": None if overrides.interpreter else list(environment.packages),
        "tree": environment.checkout,
        "work_tree": environment.work_tree,
        "untracked": list(filter(None, [environment.tree, environment.checkout])),
    }
    access = Access(Path.cwd(), private, (environment.executable.parent.parent.resolve(),))
    return Launch(
        python=environment.executable,
        variables=variables,
        limits=limits,
        access=access,
        platform=platform,
        context=context,
        job=job,
        checkout=environment.tree,
    )


def criteria_for(environment: Environment, repro: Repro, overrides: Overrides, launch: Launch) -> Criteria:
    wanted, here = overrides.platform or repro.setup(overrides.env).platform, launch.platform.name
    wrong = f"it passes on {here}, but the header's platform is {wanted}; --platform {HOST} accepts that"
    return Criteria(
        overrides.signatures_of(repro),
        None,
        overrides.device == "cuda",
        environment.tree is not None,
        wrong if wanted not in (None, here) else None,
        repro.source,
        frozenset(launch.variables),
    )
