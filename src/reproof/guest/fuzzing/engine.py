"""Runs a campaign: the planner proposes sequences, the oracles judge them in children, and a finding is shrunk."""

import contextlib
import time
from typing import Any, Dict, Optional, Set

import hypothesis

from reproof.guest import report
from reproof.guest.fuzzing import forking, screening
from reproof.guest.fuzzing.campaign import Campaign, CampaignError, validate
from reproof.guest.fuzzing.children import Children
from reproof.guest.fuzzing.inputs import InputPools
from reproof.guest.fuzzing.loading import use_repro
from reproof.guest.fuzzing.oracles import Oracles, Unstable
from reproof.guest.fuzzing.performing import perform_all
from reproof.guest.fuzzing.planning import Batch, Planned, Planner
from reproof.guest.fuzzing.reporting import FindingReporter
from reproof.guest.fuzzing.results import Tolerances
from reproof.guest.fuzzing.shrinking import FindingShrinker
from reproof.guest.fuzzing.source import InputSource
from reproof.guest.fuzzing.space import OrderCoverage, space_of
from reproof.guest.fuzzing.spawning import Spawner
from reproof.guest.fuzzing.steps import CallStep, Counterexample, Steps
from reproof.guest.watching.describing import describe
from reproof.protocol import events
from reproof.protocol.failure import Failure
from reproof.protocol.job import CampaignOrder

# Going past the examples to finish the orders stops at either of these.
_MOST_EXAMPLES = 4000
_MOST_SECONDS = 60
_MOST_SCREENED = 8000
_FIRST_SCREEN = 8  # examples. Each later screen comes after twice as many
_SCREENING_SECONDS = 0.001 if forking.CAN_FORK else 0.02  # that a short sequence may take, to be screened
_SCREENED_FOR_AN_EXAMPLE = 32 if forking.CAN_FORK else 400
_SLOWEST_FIRST_BUILD = 300 * _SCREENING_SECONDS  # a first build may be slow for its imports


def run_campaign(path: str, order: CampaignOrder) -> None:
    report.send(events.Began("campaign", is_bug=True))
    spawner = None if forking.CAN_FORK else Spawner(path)
    try:
        campaign = use_repro(path).campaign()
        validate(campaign)
        _CampaignRun(campaign, order, spawner).run()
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


class _CampaignRun:
    def __init__(self, campaign: Campaign, order: CampaignOrder, spawner: Optional[Spawner]) -> None:
        self._order = order
        self._source = InputSource()
        self._children = Children(campaign, self._source, order.seconds, spawner)
        self._space = space_of(campaign, self._source)
        self._inputs = InputPools(campaign.operations, self._source, order.seed)
        self._oracles = Oracles(self._children.perform, Tolerances(campaign.rtol, campaign.atol))
        self._reporter = FindingReporter(self._oracles, self._children)
        self._progress = events.CampaignProgress(about=campaign.about)
        self._settled: Set[str] = set()  # the keys of the findings that are reported
        self._returned: Set[str] = set()  # the names of the operations that have given a value
        self._tried = 0
        self._completed = 0
        self._coverage = OrderCoverage(self._space)
        self._shares_forks = self._children.are_forks
        self._has_shared_outcomes = False
        self._screens: Optional[bool] = None  # until it has been measured
        self._screened = 0
        self._screen_coverage = OrderCoverage(self._space)

    def run(self) -> None:
        self._report_progress()
        try:
            for record in self._order.replay:
                self._replay(record)
            if self._wants_more():
                self._explore()
        except TimeoutError:
            self._report_progress(out_of_time=True)
        names = [step.name for step in self._space.operations]
        covered = {
            "operations": names,
            "orders": self._coverage.counts,
            "screened": self._screened,
            "screened_orders": self._screen_coverage.counts,
        }
        self._report_progress(never_returned=tuple(sorted(set(names) - self._returned)), covered=covered)

    def _report_progress(self, **changes: Any) -> None:
        self._progress = self._progress._replace(**changes)
        report.send(self._progress)

    def _wants_more(self) -> bool:
        order = self._order
        if not order.examples or (self._settled and not order.keep_going):
            return False
        if self._completed < order.examples:
            return self._tried < 2 * order.examples + 100
        if not order.finish_orders or not self._children.are_forks or self._coverage.is_whole:
            return False
        has_time = self._children.seconds < min(_MOST_SECONDS, order.seconds / 2)
        return has_time and self._tried < _MOST_EXAMPLES

    def _replay(self, record: Dict[str, Any]) -> None:
        steps = tuple(map(CallStep.from_recipe, record["recipe"]))
        try:
            self._source.learn(record["imports"][1:])  # the first imports the fuzz kit
            findings = list(self._oracles.findings(steps))
            for finding in findings:
                self._oracles.insist_on_stable(finding.reference)
        except (TimeoutError, Unstable):
            raise
        except Exception:  # the campaign has changed since
            return
        results = [outcome.result for outcome in self._oracles.run(steps) if outcome.result]
        chain = results[-1].raised if results else ()
        report.send(events.Replayed(record["key"], tuple(finding.key for finding in findings), chain))
        same = next((finding for finding in findings if finding.key == record["key"]), None)
        if same and same.key not in self._settled:
            self._settled.add(same.key)
            self._reporter.draft(same)
            self._reporter.final(same, is_shrunk=True)

    def _explore(self) -> None:
        self._inputs.grow(1)
        planner = Planner(self._space, self._inputs.groups, self._order.seed)
        next_screen = _FIRST_SCREEN if self._children.are_forks else 1
        for batch in planner.batches():
            self._try_batch(batch, planner)
            if not self._wants_more():
                return
            self._oracles.forget_all_but_references()
            self._inputs.grow(min(self._tried, 2 * self._order.examples))
            if self._tried >= next_screen:
                next_screen = 2 * self._tried
                self._screen()
            if not self._wants_more():
                return
            if self._screened and self._screens and self._completed >= self._order.examples:
                planner.favour_orders()  # the screen does the other searches

    def _try_batch(self, batch: Batch, planner: Planner) -> None:
        self._oracles.watch(planned.steps for planned in batch if planned.watched)
        examples_to_go = self._order.examples - self._completed
        stops_at_examples = examples_to_go > 0 and not self._order.finish_orders
        self._run_ahead(batch[:examples_to_go] if stops_at_examples else batch)
        for planned in batch:
            self._try(planned, planner)
            if not self._wants_more():
                return

    def _run_ahead(self, batch: Batch) -> None:
        """Run a batch and its references in shared forks, with each common start run once."""
        if not self._shares_forks or len(batch) < 2:
            return
        sequences = self._oracles.yet_to_run(planned.steps for planned in batch)
        if sequences:
            shared = self._children.run(perform_all, sequences, batch[0].watched).items
            self._oracles.remember((sequences[number][:length], outcome) for number, length, outcome in shared)
            self._children.calls += len(shared)
            self._has_shared_outcomes = True

    def _try(self, planned: Planned, planner: Planner) -> None:
        if time.monotonic() > self._children.deadline:
            raise TimeoutError
        steps = self._oracles.with_retries(planned.steps)
        finding = self._first_new_finding(steps)
        outcomes = self._oracles.run(steps)
        returned = {step.name for step, outcome in zip(steps, outcomes) if outcome.result and outcome.result.has_value}
        self._returned |= returned
        self._tried += 1
        if returned or finding:
            self._completed += 1
        self._coverage.add(planned.plain_order[: len(outcomes)])
        planner.learn(planned, outcomes[-1].state)
        self._report_progress(examples=self._completed)
        if finding:
            self._shrink(finding)

    def _first_new_finding(self, steps: Steps) -> Optional[Counterexample]:
        finding = next((finding for finding in self._oracles.findings(steps) if finding.key not in self._settled), None)
        if finding and self._has_shared_outcomes:
            # Forks in the middle of a sequence share its open files and lose its threads, so their word is not enough.
            self._oracles.forget_all()
            self._has_shared_outcomes = False
            finding = self._first_new_finding(steps)
            self._shares_forks = finding is not None
        return finding

    def _can_screen(self) -> bool:
        if self._screens is None:
            self._screens = self._children.build_seconds <= _SLOWEST_FIRST_BUILD and self._is_quick_enough()
        return self._screens

    def _is_quick_enough(self) -> bool:
        batches = Planner(self._space, self._inputs.groups, 0).batches()
        samples = [next(batches)[0].steps for _ in self._space.operations]
        try:
            costs = self._children.run(screening.costs, self._children.build_name, samples).items
        except forking.KitError:  # the object cannot be built twice
            return False
        return any(cost < _SCREENING_SECONDS for cost in costs)

    def _screen(self) -> None:
        count = min(_SCREENED_FOR_AN_EXAMPLE * self._tried, _MOST_SCREENED) - self._screened
        if count <= 0 or not self._can_screen():
            return
        screened = []
        with contextlib.suppress(forking.KitError):
            screened = self._children.run(screening.screen, self._screen_order(count)).items
        suspect = screened[-1] if screened else None
        finding = self._first_new_finding(suspect.steps) if suspect else None
        if finding:
            self._shrink(finding)
        elif suspect or not screened:  # sequences spoil each other there
            self._screens = False
            return
        for passed in screened[:-1]:
            self._screened += 1
            self._screen_coverage.add(passed.order)

    def _screen_order(self, count: int) -> screening.ScreenOrder:
        return screening.ScreenOrder(
            build_name=self._children.build_name,
            space=self._space,
            groups=self._inputs.groups,
            tolerances=self._oracles.tolerances,
            settled=self._settled,
            seed=f"{self._order.seed} {self._tried}",
            sequences=count,
        )

    def _shrink(self, finding: Counterexample) -> None:
        self._settled.add(finding.key)
        self._reporter.draft(finding)
        shrinker = FindingShrinker(finding, self._oracles, self._inputs)
        is_shrunk = False
        try:
            shrinker.drop_steps(at_once=1)
            if shrinker.best != finding:
                self._reporter.draft(shrinker.best)
            if not shrinker.try_simplest() and not shrinker.simplify_in_one_child(self._children, self._can_screen):
                shrinker.simplify_inputs()
            shrinker.drop_steps(at_once=2)
            is_shrunk = True
        finally:
            self._reporter.final(shrinker.best, is_shrunk)
