"""Runs a campaign: a hypothesis state machine draws sequences, and the oracles judge them in child processes."""

import contextlib
import gc
import os
import sys
import time
from typing import Any, Callable, Dict, List, Optional, Set

import hypothesis
from hypothesis import stateful, strategies

from .. import report
from ..raised import describe
from . import interrupting
from .campaign import Campaign, CampaignError, Operation, validate
from .oracles import Oracles, Steps, Unstable
from .replaying import use_repro
from .source import Source
from .spawning import Spawner
from .steps import Counterexample, Step, imports_for, script_of

_PARTS = 20  # of a call, before any of which it may be interrupted
_INTERRUPTS = strategies.integers(0, 3 * _PARTS - 1).map(lambda n: None if n < 2 * _PARTS else n - 2 * _PARTS)


class _Found(Exception):
    pass


class _Stop(BaseException):
    """Stops the campaign. It is a BaseException because hypothesis would catch and shrink an ordinary one."""


def run_campaign(path: str, options: Dict[str, Any]) -> None:
    report.send("begin", test="campaign", bug=True)
    spawner = None if hasattr(os, "fork") else Spawner(path)
    try:
        campaign = use_repro(path).campaign()
        validate(campaign)
        _Engine(campaign, options, spawner).run()
    except (CampaignError, hypothesis.errors.InvalidArgument) as error:
        report.send("fuzz", mistake=str(error))
    except Unstable as error:
        report.send("fuzz", problem=str(error))
    except Exception as error:
        report.send("failed", chain=describe(error))
        raise
    finally:
        if spawner:
            spawner.close()
    report.send("end")


class _Engine:
    def __init__(self, campaign: Campaign, options: Dict[str, Any], spawner: Optional[Spawner]) -> None:
        self.campaign, self.options, self.source = campaign, options, Source()
        self.build, subject = self.source.name(campaign.build), campaign.build()
        interrupting.prepare(subject)
        gc.freeze()  # or each child's first collection copies the whole heap
        self.started = time.monotonic()
        self.oracles = Oracles(campaign, subject, self.source, self.started + options["seconds"], spawner)
        self.settled: Set[str] = set()  # the keys of findings that need no more shrinking
        self.best: Optional[Counterexample] = None
        self.completed = 0
        self.returned: Set[str] = set()

    def run(self) -> None:
        report.send("fuzz", about=self.campaign.about)
        try:
            for saved in self.options["replay"]:
                self._replay(saved)
            while self._wants_more():
                self._explore()
                if self.best is None:
                    break
                self._settle()
        except TimeoutError:
            report.send("fuzz", out_of_time=True)
            self._settle(shrunk=False)
        names = {self._step(operation, {}, None).name for operation in self.campaign.operations}
        report.send("fuzz", never_returned=sorted(names - self.returned))

    def _wants_more(self) -> bool:
        return bool(self.completed < self.options["examples"] and (self.options["all"] or not self.settled))

    def _replay(self, saved: Dict[str, Any]) -> None:
        steps = tuple(Step(call, tuple(map(tuple, inputs)), *rest) for call, inputs, *rest in saved["recipe"])
        try:
            self.source.learn(saved["imports"][1:])  # the first imports the fuzz kit
            found = list(self.oracles.findings(steps))
        except (TimeoutError, Unstable):
            raise
        except Exception:  # the campaign has changed since
            return
        results = [seen.result for seen in self.oracles.run(steps) if seen.result]
        chains = [result.raised for result in results[-1:]]
        report.send("fuzz", replayed=saved["key"], keys=[finding.key for finding in found], chains=chains)
        self.best = next((each for each in found if each.key == saved["key"] and each.key not in self.settled), None)
        self._settle()

    def _explore(self) -> None:
        settings = hypothesis.settings(
            max_examples=2 * self.options["examples"] + 100,  # hypothesis abandons some; we do the counting
            stateful_step_count=self.campaign.steps + 1,
            deadline=None,
            database=None,
            suppress_health_check=list(hypothesis.HealthCheck),
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            report_multiple_bugs=False,
            verbosity=hypothesis.Verbosity.quiet,
        )
        machine = hypothesis.seed(self.options["seed"] + len(self.settled))(self._machine())
        try:
            with contextlib.suppress(_Found):
                stateful.run_state_machine_as_test(machine, settings=settings)
        except _Stop as stop:
            if stop.__cause__:
                raise stop.__cause__ from None

    def _machine(self) -> Any:
        """A state machine whose rules only record steps. Each new sequence runs at its end, in one child."""

        def rule_for(operation: Operation) -> Callable[..., None]:
            interrupts = _INTERRUPTS if self.campaign.interrupts and not operation.changes else strategies.none()

            def rule(machine: Any, inputs: Dict[str, Any], interrupt: Optional[int]) -> None:
                machine.steps.append(self._step(operation, inputs, interrupt))

            inputs = strategies.fixed_dictionaries(operation.inputs or {})
            return stateful.rule(inputs=inputs, interrupt=interrupts)(rule)

        def start(machine: Any, wrapper: Any) -> None:
            machine.steps = [Step(f"{self.source.name(wrapper)}(obj", wraps=True)] if wrapper else []

        def teardown(machine: Any) -> None:
            if sys.exc_info()[0] is None:  # not when hypothesis has given up on the example
                self._judge(tuple(getattr(machine, "steps", ())))

        members: Dict[str, Any] = {f"rule_{n:03}": rule_for(each) for n, each in enumerate(self.campaign.operations)}
        for name, member in members.items():
            member.__name__ = name
        wrappers = strategies.sampled_from([None, *self.campaign.wrappers])
        members.update(start=stateful.initialize(wrapper=wrappers)(start), teardown=teardown)
        return type("Sequences", (stateful.RuleBasedStateMachine,), members)

    def _step(self, operation: Operation, inputs: Dict[str, Any], interrupt: Optional[int]) -> Step:
        call = (
            f"obj.{operation.call}(" if isinstance(operation.call, str) else f"{self.source.name(operation.call)}(obj"
        )
        sources = tuple((key, self.source.of(inputs[key])) for key in operation.inputs or {} if key in inputs)
        return Step(call, sources, operation.batch, operation.changes, operation.must_return, False, interrupt)

    def _judge(self, steps: Steps) -> None:
        if time.monotonic() > self.oracles.deadline:
            raise _Stop from TimeoutError()
        if self.best is None and not self._wants_more():
            raise _Stop from None
        try:
            steps = tuple(each for step in steps for each in self._with_retry(step))
            finding = self._first(steps) if steps else None
            if self.best is None and steps:
                self._count(steps, failed=finding is not None)
            if finding:
                self._improve(finding)
        except Exception as error:
            raise _Stop from error
        if finding:
            raise _Found

    def _with_retry(self, step: Step) -> Steps:
        """An interrupt is placed inside its call, and the call is then made again, as a user would."""
        if step.interrupt is None:
            return (step,)
        point = step.interrupt * self.oracles.length(step) // _PARTS
        return step._replace(interrupt=point), step._replace(interrupt=None)

    def _first(self, steps: Steps) -> Optional[Counterexample]:
        """While shrinking, only the same bug counts."""
        found = (each for each in self.oracles.findings(steps) if each.key not in self.settled)
        return next((each for each in found if self.best is None or each.key == self.best.key), None)

    def _count(self, steps: Steps, failed: bool) -> None:
        pairs = zip(steps, self.oracles.run(steps))
        returned = {step.name for step, seen in pairs if seen.result and seen.result.kind == "value"}
        self.returned |= returned
        self.completed += bool(returned) or failed
        report.send("fuzz", examples=self.completed)

    def _improve(self, finding: Counterexample) -> None:
        """Drop the steps that are not needed, and report the finding if it is the best so far."""
        if self.best is None:
            self.best = finding
            self._report(finding, [], shrunk=False)
        for place in reversed(range(len(finding.steps) - 1)):
            if place < len(finding.steps) - 1:
                finding = self._first(finding.steps[:place] + finding.steps[place + 1 :]) or finding
        if finding.size <= self.best.size and finding != self.best:
            self.best = finding
            self._report(finding, [], shrunk=False)

    def _settle(self, shrunk: bool = True) -> None:
        if self.best is not None:
            finding, self.best = self.best, None
            self.settled.add(finding.key)
            with contextlib.suppress(TimeoutError):
                self._report(finding, self.oracles.stale_names(finding.steps), shrunk)

    def _report(self, finding: Counterexample, stale: List[str], shrunk: bool) -> None:
        seen = self.oracles.run(finding.steps)
        refused = [bool(each.result and each.result.raised) for each in seen]
        lines = script_of(finding, self.build, f"rtol={self.campaign.rtol}, atol={self.campaign.atol}", refused)
        facts = {"key": finding.key, "property": finding.broken, "detail": finding.detail, "kind": finding.kind}
        report.send(
            "fuzz",
            finding=dict(
                facts,
                steps=[str(step) for step in finding.steps],
                recipe=finding.steps,
                imports=imports_for(lines, self.source.imports),
                lines=lines,
                attributes=stale,
                died=seen[-1].died,
                shrunk=shrunk,
                seconds=time.monotonic() - self.started,
            ),
        )
