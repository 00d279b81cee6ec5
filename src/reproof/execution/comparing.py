"""Gives a signature kind the further runs that it asks for: of this side again, and under a reference release."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.launch import Mode
from reproof.guest.measures import Measures
from reproof.guest.observation import Observation
from reproof.repro import requirements
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment, read_requirements
from reproof.repro.requirements import minor_of, name_of, public

Observe = Callable[[Environment, Experiment], Observation]
Provide = Callable[[Experiment, Context], contextlib.AbstractContextManager[Environment]]


class Sides(contextlib.ExitStack):
    """The `Runs` of `guest.kinds`. A run that does not pass raises `Untestable`."""

    def __init__(
        self, environment: Environment, experiment: Experiment, context: Context, observe: Observe, provide: Provide
    ) -> None:
        super().__init__()
        self._environment, self._experiment, self._context = environment, experiment, context
        self._observe, self._provide = observe, provide
        self._opened: dict[str, tuple[Environment, Experiment]] = {}
        self._measured: dict[tuple[str, int | None], Measures] = {}
        self.own = Measures()

    def start(self, observation: Observation) -> None:
        self.own, self._measured = _measures(observation, self._environment, "it"), {}

    @property
    def is_pinned(self) -> bool:
        """Whether this is the release that the header pins, and says has the bug."""
        pins = {name_of(each): requirements.version_of(each) for each in self._experiment.setup.dependencies}
        have = {name: public(version) for name, version in self._environment.packages.items()}
        is_same = all(have.get(name) == version for name, version in pins.items() if version)
        is_own = not self._environment.replaced and self._experiment.repro.expect == "reproduced"
        return any(pins.values()) and is_same and is_own

    def again(self) -> Measures:
        return _measures(self._observe(self._environment, self._experiment), self._environment, "a second run")

    def reference(self, typed: str, number: int | None = 0) -> Measures:
        if number is None or (typed, number) not in self._measured:
            if typed not in self._opened:
                self._opened[typed] = self._open(typed)
            seen = self._observe(*self._opened[typed])
            self._measured[typed, number] = _measures(seen, self._opened[typed][0], f"the run under {typed}")
        return self._measured[typed, number]

    def _open(self, typed: str) -> tuple[Environment, Experiment]:
        """With this side's Python and versions, wherever the reference allows them."""
        given, here = self._experiment, self._environment
        if given.overrides.interpreter:
            raise Untestable(f"a run under {typed} needs an environment of its own; leave out --interpreter")
        if typed.startswith("@"):
            other = self._at_revision(typed[1:])
            return self.enter_context(self._provide(other, self._context)), other
        (wanted,) = read_requirements((typed,), "the signature")
        if not requirements.url_of(wanted):
            wanted = requirements.retarget(given.spec.requirements, name_of(wanted), wanted[len(name_of(wanted)) :])
        spec = replace(
            given.spec,
            requirements=requirements.replace(given.spec.requirements, (wanted,)),
            constraints=(),
            exclude_newer=None,
            subject=None,
            pins=tuple((name, public(each)) for name, each in here.packages.items() if name != name_of(wanted)),
            pins_give_way=True,
        )
        own = given.own_code if given.own_code.application else replace(given.own_code, checkout=None, patch=None)
        for python in (requirements.python_range(minor_of(here.python)), ""):
            other = replace(given, spec=replace(spec, python=python), own_code=own)
            try:
                return self.enter_context(self._provide(other, self._context)), other
            except Untestable as reason:
                problem = reason
        raise Untestable(f"{typed} {problem}")

    def _at_revision(self, revision: str) -> Experiment:
        from reproof.environments.cache.copies import scratch_folder
        from reproof.environments.checkout import git

        own = self._experiment.own_code
        if (repository := own.work_tree or own.checkout) is None:
            raise UsageError(f"@{revision}: is a revision of a repository; add --checkout or --git")
        clone = self.enter_context(scratch_folder(self._context.cache)) / "reference"
        tree = git.clone(repository, clone)
        git.check_out(clone, git.commit_of(repository, revision, "the signature").sha, repository)
        return replace(self._experiment, own_code=replace(own, checkout=tree, patch=None, work_tree=repository))


def _measures(observation: Observation, environment: Environment, what: str) -> Measures:
    failures = [*observation.stray, *(failure for outcome in observation.outcomes for failure in outcome.failures)]
    passed = any(outcome.bug and outcome.status == "passed" for outcome in observation.outcomes)
    if problem := observation.wrong_code or observation.untestable or next(iter(failures), None):
        raise Untestable(f"{what} did not pass: {problem}")
    if not passed:
        raise Untestable(f"{what} was skipped")
    return Measures(**observation.measured, versions={"python": environment.python, **environment.packages})


def measuring(mode: Mode) -> Mode:
    """Every kind watches, as for a comparison with no signature."""
    return replace(mode, job={**mode.job, "measure": True})
