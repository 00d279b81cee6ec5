"""Runs a campaign: the planner proposes sequences, the oracles judge them in children, and a finding is shrunk."""

import contextlib
import gc
import os
import time
from typing import Any, Dict, List, Optional, Set, Tuple

import hypothesis

from .. import report
from ..raised import describe
from . import forking, interrupting, screening
from .campaign import Campaign, CampaignError, validate
from .inputs import Inputs
from .oracles import Oracles, Unstable
from .performing import Seen, perform, perform_all, states_after
from .planning import Coverage, Planned, Planner, Space
from .replaying import use_repro
from .shrinking import Shrinker
from .source import Source
from .spawning import Spawner
from .state import changed_names
from .steps import Counterexample, Step, Steps, imports_for, script_of

# Going past the examples to finish the orders stops at either of these.
MOST_EXAMPLES, MOST_SECONDS = 4000, 60
MOST_SCREENED = 8000
# The most seconds that a short sequence may take to be screened, and how many are screened for each example.
_SCREENING = (0.001, 32) if forking.CAN_FORK else (0.02, 400)
_GRACE = 5  # seconds past the limit, for the report of a finding


def run_campaign(path: str, options: Dict[str, Any]) -> None:
    report.send("begin", test="campaign", bug=True)
    spawner = None if forking.CAN_FORK else Spawner(path)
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
        self.campaign, self.options, self.spawner, self.source = campaign, options, spawner, Source()
        before = time.thread_time()
        self.build, self.subject = self.source.name(campaign.build), campaign.build()
        # None until it has been measured.
        self.screens: Optional[bool] = False if time.thread_time() - before > 300 * _SCREENING[0] else None
        self.started, self.cpu_before, self.calls = time.monotonic(), _cpu_seconds(), 0
        self.deadline = self.started + options["seconds"]
        self.space = space_of(campaign, self.source)
        self.inputs = Inputs(campaign.operations, self.source, options["seed"])
        self.oracles = Oracles(self._perform, (campaign.rtol, campaign.atol))
        self.shares_forks, self.has_shared = not spawner, False
        self.settled: Set[str] = set()  # the keys of the findings that are reported
        self.returned: Set[str] = set()
        self.completed = self.tried = self.screened = 0
        self.coverage, self.screen_coverage = Coverage(self.space), Coverage(self.space)

    def run(self) -> None:
        report.send("fuzz", about=self.campaign.about)
        gc.freeze()  # or each child's first collection copies the whole heap
        try:
            for saved in self.options["replay"]:
                self._replay(saved)
            if self._wants_more():
                self._explore()
        except TimeoutError:
            report.send("fuzz", out_of_time=True)
        names = [step.name for step in self.space.operations]
        orders = {"orders": self.coverage.counts, "screened_orders": self.screen_coverage.counts}
        covered = dict(orders, operations=names, screened=self.screened)
        report.send("fuzz", never_returned=sorted(set(names) - self.returned), covered=covered)

    def _wants_more(self) -> bool:
        examples = self.options["examples"]
        if (self.settled and not self.options["all"]) or not examples:
            return False
        if self.completed < examples:
            return bool(self.tried < 2 * examples + 100)
        spare = time.monotonic() - self.started < min(MOST_SECONDS, self.options["seconds"] / 2)
        unfinished = self.options["finish_orders"] and not self.spawner and not self.coverage.is_whole
        return bool(unfinished and spare and self.tried < MOST_EXAMPLES)

    def _replay(self, saved: Dict[str, Any]) -> None:
        steps = tuple(Step(call, tuple(map(tuple, inputs)), *rest) for call, inputs, *rest in saved["recipe"])
        try:
            self.source.learn(saved["imports"][1:])  # the first imports the fuzz kit
            found = list(self.oracles.findings(steps))
            for finding in found:
                self.oracles.insist_on_stable(finding.reference)
        except (TimeoutError, Unstable):
            raise
        except Exception:  # the campaign has changed since
            return
        results = [seen.result for seen in self.oracles.run(steps) if seen.result]
        chains = [result.raised for result in results[-1:]]
        report.send("fuzz", replayed=saved["key"], keys=[finding.key for finding in found], chains=chains)
        for finding in [each for each in found if each.key == saved["key"] and each.key not in self.settled][:1]:
            self._report(finding, shrunk=True)
            self._settle(finding, shrunk=True)

    def _explore(self) -> None:
        self.inputs.grow(1)
        planner, next_screen = Planner(self.space, self.inputs.groups, self.options["seed"]), 8
        for batch in planner.batches():
            left = self.options["examples"] - self.completed
            self.oracles.watch(each.steps for each in batch if each.watched)
            self._share_forks(batch if left <= 0 or self.options["finish_orders"] else batch[:left])
            for planned in batch:
                self._try(planned, planner)
                if not self._wants_more():
                    return
            self.oracles.forget()
            self.inputs.grow(min(self.tried, 2 * self.options["examples"]))
            if self.tried >= next_screen or (self.spawner and self.tried == 1):
                next_screen = 2 * self.tried
                self._screen()
                if not self._wants_more():
                    return
            if self.screened and self.screens and self.completed >= self.options["examples"]:
                planner.shares["orders"] = 20  # the screen does the other searches

    def _share_forks(self, batch: List[Planned]) -> None:
        """Run a batch and its references ahead, with each common start run once."""
        wanted = self.oracles.unknown(each.steps for each in batch) if self.shares_forks and len(batch) > 1 else []
        if wanted:
            results = self._apart(perform_all, wanted, batch[0].watched)[0]
            self.oracles.remember((wanted[number][:count], seen) for number, count, seen in results)
            self.calls, self.has_shared = self.calls + len(results), True

    def _try(self, planned: Planned, planner: Planner) -> None:
        if time.monotonic() > self.deadline:
            raise TimeoutError
        steps = self.oracles.with_retries(planned.steps)
        finding, seen = self._first(steps), self.oracles.run(steps)
        returned = {step.name for step, each in zip(steps, seen) if each.result and each.result.kind == "value"}
        self.returned |= returned
        self.tried, self.completed = self.tried + 1, self.completed + bool(returned or finding)
        self.coverage.add(planned.order[: len(seen)] if planned.is_plain else ())
        planner.learn(planned, seen[-1].state)
        report.send("fuzz", examples=self.completed)
        if finding:
            self._shrink(finding)

    def _first(self, steps: Steps) -> Optional[Counterexample]:
        finding = next((each for each in self.oracles.findings(steps) if each.key not in self.settled), None)
        if finding and self.has_shared:
            # Forks in the middle of a sequence share its open files and lose its threads, so their word is not enough.
            self.oracles.seen.clear()
            self.has_shared = False
            finding = self._first(steps)
            self.shares_forks = finding is not None
        return finding

    def _screen(self) -> None:
        limit, ratio = _SCREENING
        count = min(ratio * self.tried, MOST_SCREENED) - self.screened
        if self.screens is False or count <= 0:
            return
        try:
            if self.screens is None:
                first = Planner(self.space, self.inputs.groups, 0).batches()
                costs = self._apart(screening.cost, self.build, [next(first)[0].steps for _ in self.space.operations])[
                    0
                ]
                self.screens = min(costs, default=limit) < limit
            if not self.screens:
                return
            seed = f"{self.options['seed']} {self.tried}"
            known = self.build, self.space, self.inputs.groups, self.oracles.tolerances, self.settled
            tried = self._apart(screening.screen, screening.Screen(*known, seed, count))[0]
        except forking.KitError:  # the object cannot be built twice
            self.screens = False
            return
        finding = self._first(tried[-1].steps) if tried and tried[-1] else None
        if finding:
            self._shrink(finding)
        elif not tried or tried[-1]:  # sequences spoil each other there
            self.screens = False
            return
        self.screened += len(tried) - 1
        for each in tried[:-1]:
            self.screen_coverage.add(each.order)

    def _shrink(self, finding: Counterexample) -> None:
        self._report(finding, shrunk=False)
        shrinker, shrunk = Shrinker(finding, self.oracles, self.inputs), False
        try:
            shrinker.drop_steps()
            if shrinker.best != finding:
                self._report(shrinker.best, shrunk=False)
            shrinker.simplify_inputs()
            shrinker.drop_steps()
            shrunk = True
        finally:
            self._settle(shrinker.best, shrunk)

    def _settle(self, finding: Counterexample, shrunk: bool) -> None:
        self.settled.add(finding.key)
        self.deadline += _GRACE
        with contextlib.suppress(TimeoutError):
            self._report(finding, shrunk, self._stale_names(finding.steps))
        self.deadline -= _GRACE

    def _stale_names(self, steps: Steps) -> List[str]:
        """What differs from the reference's state just before the last call."""
        before = [steps[:-1], tuple(step for step in steps[:-1] if step.changes or step.wraps)]
        if before[0] == before[1]:
            return []
        # One child gives both where the reference's steps are the start of the others.
        jobs = [before] if before[0][: len(before[1])] == before[1] else [before[:1], before[1:]]
        states = {count: state for job in jobs for count, state in self._apart(states_after, job)[0]}
        return changed_names(*(states[len(each)] for each in before)) if len(states) == 2 else []

    def _report(self, finding: Counterexample, shrunk: bool, stale: Optional[List[str]] = None) -> None:
        self.oracles.insist_on_stable(finding.reference)
        seen = self.oracles.run(finding.steps)
        refused = [bool(each.result and each.result.raised) for each in seen]
        lines = script_of(finding, self.build, f"rtol={self.campaign.rtol}, atol={self.campaign.atol}", refused)
        facts = {"key": finding.key, "property": finding.broken, "detail": finding.detail, "kind": finding.kind}
        report.send(
            "fuzz",
            finding=dict(
                facts,
                steps=[str(step) for step in finding.steps],
                recipe=[step.recipe for step in finding.steps],
                imports=imports_for(lines, self.source.imports),
                lines=lines,
                attributes=stale or [],
                died=seen[-1].died,
                shrunk=shrunk,
                seconds=time.monotonic() - self.started,
                cpu_seconds=_cpu_seconds() - self.cpu_before,
                calls=self.calls,
            ),
        )

    def _perform(self, steps: Steps, reseed: bool, watch: bool) -> List[Seen]:
        seen, died = self._apart(perform, steps, reseed, watch)
        self.calls += len(seen)
        interrupting.prepare(path for each in seen for path in each.parsed)
        return seen + [Seen(forking.Result(died=died))] * bool(died and len(seen) < len(steps))

    def _apart(self, work: Any, *arguments: Any) -> Tuple[List[Any], Optional[str]]:
        if self.spawner:
            return self.spawner.in_child(work, arguments, list(self.source.imports.values()), self.deadline)
        return forking.in_child(lambda: work(dict(self.source.names, obj=self.subject), *arguments), self.deadline)


def space_of(campaign: Campaign, source: Source) -> Space:
    operations = []
    for number, each in enumerate(campaign.operations):
        call = f"obj.{each.call}(" if isinstance(each.call, str) else f"{source.name(each.call)}(obj"
        inputs = tuple((key, "") for key in each.inputs or {})
        operations.append(Step(call, inputs, each.batch, each.changes, each.must_return, number=number))
    wrappers = tuple(Step(f"{source.name(each)}(obj", wraps=True) for each in campaign.wrappers)
    return Space(tuple(operations), wrappers, campaign.steps, campaign.interrupts)


def _cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])
