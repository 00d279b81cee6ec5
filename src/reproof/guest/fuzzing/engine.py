"""Runs a campaign: the planner proposes sequences, the oracles judge them in children, and a finding is shrunk."""

import contextlib
import time
from typing import Any, Dict, List, Optional, Set

import hypothesis

from reproof.guest import report
from reproof.guest.fuzzing import forking, screening
from reproof.guest.fuzzing.campaign import Campaign, CampaignError, validate
from reproof.guest.fuzzing.children import Children
from reproof.guest.fuzzing.inputs import Inputs
from reproof.guest.fuzzing.oracles import Oracles, Unstable
from reproof.guest.fuzzing.performing import perform_all
from reproof.guest.fuzzing.planning import Coverage, Planned, Planner, Space
from reproof.guest.fuzzing.replaying import use_repro
from reproof.guest.fuzzing.reporting import report_draft, report_final
from reproof.guest.fuzzing.shrinking import Shrinker
from reproof.guest.fuzzing.source import Source
from reproof.guest.fuzzing.spawning import Spawner
from reproof.guest.fuzzing.steps import Counterexample, Step, Steps
from reproof.guest.watching.describing import describe
from reproof.protocol import events
from reproof.protocol.failure import Failure
from reproof.protocol.job import CampaignOrder

# Going past the examples to finish the orders stops at either of these.
MOST_EXAMPLES, MOST_SECONDS = 4000, 60
MOST_SCREENED = 8000
# The most seconds that a short sequence may take to be screened, and how many are screened for each example.
_SCREENING = (0.001, 32) if forking.CAN_FORK else (0.02, 400)


def run_campaign(path: str, order: CampaignOrder) -> None:
    report.send(events.Began("campaign", is_bug=True))
    spawner = None if forking.CAN_FORK else Spawner(path)
    try:
        campaign = use_repro(path).campaign()
        validate(campaign)
        _Engine(campaign, order, spawner).run()
    except (CampaignError, hypothesis.errors.InvalidArgument) as error:
        report.send(events.CampaignMistake(str(error)))
    except Unstable as error:
        report.send(events.CampaignUnstable(str(error)))
    except Exception as error:
        report.send(events.Failed(Failure(describe(error))))
        raise
    finally:
        if spawner:
            spawner.close()
    report.send(events.Ended())


class _Engine:
    def __init__(self, campaign: Campaign, order: CampaignOrder, spawner: Optional[Spawner]) -> None:
        self.campaign, self.order, self.source = campaign, order, Source()
        self.progress = events.CampaignProgress(about=campaign.about)
        self.children, self.forks = Children(campaign, self.source, order.seconds, spawner), not spawner
        # None until it has been measured. A first build may be slow for its imports.
        self.screens: Optional[bool] = False if self.children.build_seconds > 300 * _SCREENING[0] else None
        self.space = space_of(campaign, self.source)
        self.inputs = Inputs(campaign.operations, self.source, order.seed)
        self.oracles = Oracles(self.children.perform, (campaign.rtol, campaign.atol))
        self.shares_forks, self.has_shared = self.forks, False
        self.settled: Set[str] = set()  # the keys of the findings that are reported
        self.returned: Set[str] = set()
        self.completed = self.tried = self.screened = 0
        self.coverage, self.screen_coverage = Coverage(self.space), Coverage(self.space)

    def run(self) -> None:
        report.send(self.progress)
        try:
            for saved in self.order.replay:
                self._replay(saved)
            if self._wants_more():
                self._explore()
        except TimeoutError:
            self._report(self.progress._replace(out_of_time=True))
        names = [step.name for step in self.space.operations]
        orders = {"orders": self.coverage.counts, "screened_orders": self.screen_coverage.counts}
        covered = dict(orders, operations=names, screened=self.screened)
        self._report(self.progress._replace(never_returned=tuple(sorted(set(names) - self.returned)), covered=covered))

    def _report(self, progress: events.CampaignProgress) -> None:
        self.progress = progress
        report.send(progress)

    def _wants_more(self) -> bool:
        examples = self.order.examples
        if (self.settled and not self.order.keep_going) or not examples:
            return False
        if self.completed < examples:
            return bool(self.tried < 2 * examples + 100)
        spare = self.children.seconds < min(MOST_SECONDS, self.order.seconds / 2)
        unfinished = self.order.finish_orders and self.forks and not self.coverage.is_whole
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
        chain = results[-1].raised if results else ()
        report.send(events.Replayed(saved["key"], tuple(finding.key for finding in found), chain))
        for finding in [each for each in found if each.key == saved["key"] and each.key not in self.settled][:1]:
            self.settled.add(finding.key)
            report_draft(finding, self.oracles, self.children)
            report_final(finding, self.oracles, self.children, shrunk=True)

    def _explore(self) -> None:
        self.inputs.grow(1)
        planner, next_screen = Planner(self.space, self.inputs.groups, self.order.seed), 8
        for batch in planner.batches():
            left = self.order.examples - self.completed
            self.oracles.watch(each.steps for each in batch if each.watched)
            self._share_forks(batch if left <= 0 or self.order.finish_orders else batch[:left])
            for planned in batch:
                self._try(planned, planner)
                if not self._wants_more():
                    return
            self.oracles.forget()
            self.inputs.grow(min(self.tried, 2 * self.order.examples))
            if self.tried >= next_screen or (not self.forks and self.tried == 1):
                next_screen = 2 * self.tried
                self._screen()
                if not self._wants_more():
                    return
            if self.screened and self.screens and self.completed >= self.order.examples:
                planner.shares["orders"] = 20  # the screen does the other searches

    def _share_forks(self, batch: List[Planned]) -> None:
        """Run a batch and its references ahead, with each common start run once."""
        wanted = self.oracles.unknown(each.steps for each in batch) if self.shares_forks and len(batch) > 1 else []
        if wanted:
            results = self.children.run(perform_all, wanted, batch[0].watched)[0]
            self.oracles.remember((wanted[number][:count], seen) for number, count, seen in results)
            self.children.calls += len(results)
            self.has_shared = True

    def _try(self, planned: Planned, planner: Planner) -> None:
        if time.monotonic() > self.children.deadline:
            raise TimeoutError
        steps = self.oracles.with_retries(planned.steps)
        finding, seen = self._first(steps), self.oracles.run(steps)
        returned = {step.name for step, each in zip(steps, seen) if each.result and each.result.kind == "value"}
        self.returned |= returned
        self.tried, self.completed = self.tried + 1, self.completed + bool(returned or finding)
        self.coverage.add(planned.order[: len(seen)] if planned.is_plain else ())
        planner.learn(planned, seen[-1].state)
        self._report(self.progress._replace(examples=self.completed))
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

    def _can_screen(self) -> bool:
        if self.screens is None:
            self.screens, first = False, Planner(self.space, self.inputs.groups, 0).batches()
            samples = [next(first)[0].steps for _ in self.space.operations]
            with contextlib.suppress(forking.KitError):  # the object cannot be built twice
                costs = self.children.run(screening.cost, self.children.build, samples)[0]
                self.screens = any(cost < _SCREENING[0] for cost in costs)
        return self.screens

    def _screen(self) -> None:
        count = min(_SCREENING[1] * self.tried, MOST_SCREENED) - self.screened
        if count <= 0 or not self._can_screen():
            return
        known = self.children.build, self.space, self.inputs.groups, self.oracles.tolerances, self.settled
        job, tried = screening.Screen(*known, f"{self.order.seed} {self.tried}", count), []
        with contextlib.suppress(forking.KitError):
            tried = self.children.run(screening.screen, job)[0]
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
        self.settled.add(finding.key)
        report_draft(finding, self.oracles, self.children)
        shrinker, shrunk = Shrinker(finding, self.oracles, self.inputs), False
        try:
            shrinker.drop_steps(at_once=1)
            if shrinker.best != finding:
                report_draft(shrinker.best, self.oracles, self.children)
            if not shrinker.try_simplest() and not shrinker.simplify_in_one_child(self.children, self._can_screen):
                shrinker.simplify_inputs()
            shrinker.drop_steps(at_once=2)
            shrunk = True
        finally:
            report_final(shrinker.best, self.oracles, self.children, shrunk)


def space_of(campaign: Campaign, source: Source) -> Space:
    operations = []
    for number, each in enumerate(campaign.operations):
        call = f"obj.{each.call}(" if isinstance(each.call, str) else f"{source.name(each.call)}(obj"
        inputs = tuple((key, "") for key in each.inputs or {})
        operations.append(Step(call, inputs, each.batch, each.changes, each.must_return, number=number))
    wrappers = tuple(Step(f"{source.name(each)}(obj", wraps=True) for each in campaign.wrappers)
    return Space(tuple(operations), wrappers, campaign.steps, campaign.interrupts)
