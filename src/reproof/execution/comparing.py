"""Gives a signature kind the further runs that it asks for: of this side again, and under a reference release."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.launch import Mode
from reproof.protocol.job import Extras
from reproof.protocol.measures import Measures
from reproof.repro import requirements
from reproof.repro.environment import Environment, OwnCode
from reproof.repro.experiment import Experiment, read_requirements
from reproof.repro.requirements import minor_of, name_of, public
from reproof.verdict.observation import Observation

Observe = Callable[[Environment, Experiment, Extras], Observation]
Provide = Callable[[Experiment, Context], contextlib.AbstractContextManager[Environment]]


class Sides(contextlib.ExitStack):
    """The `Runs` of `guest.kinds`. A run that does not pass raises `Untestable`."""

    def __init__(
        self,
        environment: Environment,
        experiment: Experiment,
        context: Context,
        observe: Observe,
        provide: Provide,
        extras: Extras,
        repeat: int,
    ) -> None:
        super().__init__()
        self._environment, self._experiment, self._context = environment, experiment, context
        self._observe, self._provide, self._extras = observe, provide, extras
        # Equal where runs measure alike, so that one command need not run a reference twice.
        self._how = repeat, extras.step_by_step, frozenset(each.kind.name for each in experiment.bug.signatures)
        self._opened: dict[str, tuple[Environment, Experiment]] = {}
        self._again: Measures | None = None
        self.own = Measures()
        self.notes: list[str] = []

    def start(self, observation: Observation) -> None:
        self.own = _measures(observation, self._environment, "it")

    @property
    def is_pinned(self) -> bool:
        pins = {name_of(each): requirements.version_of(each) for each in self._experiment.setup.dependencies}
        have = {name: public(version) for name, version in self._environment.packages.items()}
        is_same = all(have.get(name) == version for name, version in pins.items() if version)
        is_own = not self._environment.replaced and self._experiment.repro.expect == "reproduced"
        return any(pins.values()) and is_same and is_own

    def again(self) -> Measures:
        self._again = self._again or self._run_again(self._extras)
        return self._again

    def reference(self, release: str, skewed: bool = False) -> Measures:
        return self._run_reference(release, self._extras._replace(skewed_clocks=skewed))

    def timed(self, release: str | None = None) -> float:
        extras = self._extras._replace(only_time=True)
        return (self._run_reference(release, extras) if release else self._run_again(extras)).seconds

    def _run_again(self, extras: Extras) -> Measures:
        seen = self._observe(self._environment, self._experiment, extras)
        return _measures(seen, self._environment, "a second run")

    def _run_reference(self, typed: str, extras: Extras) -> Measures:
        skewed, fresh = extras.skewed_clocks, extras.only_time
        known: dict[object, Measures | str] = self._experiment.reference_runs  # or why there are none
        problems = []
        minute = time.time() // 60 if skewed else None  # a printed minute, hour or day is seen to vary only once it has
        for other in [self._opened[typed][1]] if typed in self._opened else self._ways_to(typed):
            key = typed, other.spec, other.repro.source, other.arguments, self._how, minute, fresh
            if key not in known or (fresh and isinstance(known[key], Measures)):
                try:
                    environment = self._opened[typed][0] if typed in self._opened else self._open(other)
                    known[key] = _measures(self._observe(environment, other, extras), environment, "the run")
                    self._opened[typed] = environment, other
                except Untestable as reason:
                    known[key] = str(reason)
            if isinstance(found := known[key], Measures):
                python = minor_of(found.versions["python"])
                if python != minor_of(self._environment.python) and not typed.startswith("python="):
                    self.notes.append(f"{typed} ran on another Python, {python}")
                return found
            problems.append(found)
        raise Untestable(f"under {typed}: {problems[0]}")

    def _open(self, other: Experiment) -> Environment:
        return self.enter_context(self._provide(other, self._context))

    def _ways_to(self, typed: str) -> Iterator[Experiment]:
        """As the search would run that point. Or else with this side's Python and versions, where it allows them."""
        given, here = self._experiment, self._environment
        if given.overrides.interpreter:
            raise Untestable(f"a run under {typed} needs a second environment; use `reproof run` without --interpreter")
        if specs := [spec for name, spec in given.bug.references if name == typed]:
            yield from (replace(given, spec=spec) for spec in specs)
            return
        if typed.startswith("@"):
            yield self._at_revision(typed[1:])
            return
        (wanted,) = read_requirements((typed,), "the signature")
        name, spec = name_of(wanted), replace(given.spec, constraints=(), pins_give_way=True, subject=None)
        pins = tuple((other, public(each)) for other, each in here.packages.items() if other != name)
        if name == "python":
            yield replace(
                given, spec=replace(spec, python=requirements.python_range(wanted.partition("==")[2]), pins=pins)
            )
            return
        if name not in here.packages:
            raise Untestable(f"{typed} is to be compared with, but the repro's environment has no {name}")
        if not requirements.url_of(wanted):
            wanted = requirements.retarget(spec.requirements, name, wanted[len(name) :])
        spec = replace(spec, requirements=requirements.replace(spec.requirements, (wanted,)), exclude_newer=None)
        other = replace(given, own_code=OwnCode()) if here.replaced == name and not here.tree else given
        is_exact = given.spec.python == requirements.python_range(here.python)
        for python in (given.spec.python if is_exact else requirements.python_range(minor_of(here.python)), ""):
            yield replace(other, spec=replace(spec, python=python, pins=pins, dated_by=()))
            yield replace(other, spec=replace(spec, python=python, pins=(), dated_by=(wanted,)))

    def _at_revision(self, revision: str) -> Experiment:
        from reproof.environments.cache.copies import scratch_folder
        from reproof.environments.checkout import git

        own = self._experiment.own_code
        if (repository := self._environment.work_tree) is None:
            raise UsageError(f"@{revision}: is a revision of a repository; add --checkout or --git")
        clone = self.enter_context(scratch_folder(self._context.cache)) / repository.name
        tree = git.clone(repository, clone)
        git.check_out(clone, git.commit_of(repository, revision, "the signature").sha, repository)
        spec = self._experiment.with_overrides().spec  # without what this side's own build added
        return replace(
            self._experiment, spec=spec, own_code=replace(own, checkout=tree, patch=None, work_tree=repository)
        )


def _measures(observation: Observation, environment: Environment, what: str) -> Measures:
    failures = observation.failures
    passed = any(outcome.bug and outcome.status == "passed" for outcome in observation.outcomes)
    if problem := observation.wrong_code or observation.untestable or next(iter(failures), None):
        raise Untestable(f"{what} did not pass: {problem}")
    if not passed:
        raise Untestable(f"{what} was skipped")
    return observation.measured._replace(versions={"python": environment.python, **environment.packages})


def measuring(mode: Mode) -> Mode:
    """Every kind watches, as for a comparison with no signature."""
    return replace(mode, extras=mode.extras._replace(measure_all=True))
