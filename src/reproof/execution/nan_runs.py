"""The further runs behind `nan`: they find a value's origin, and dismiss what is only a mask or missing data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.observing import observe
from reproof.guest.kinds.signature import Signature
from reproof.guest.nan.watcher import STEPS_BETWEEN_CHECKS
from reproof.protocol.events import Doubt
from reproof.protocol.failure import Failure
from reproof.protocol.job import Job
from reproof.protocol.sightings import NanSighting, NanSink, NanSource, NanStanding, NanTracing
from reproof.repro.values import Outline
from reproof.verdict.observation import Observation

_NOT_TRACED = "the run that was to find its origin did not meet it again, so the script's line is only where it showed"
_FIRST_RUN = "[reproof: again, to see whether the NaN that it printed is a loss's]"


@dataclass(frozen=True)
class _Settled:
    """What became of the sightings of one test."""

    bug: Failure | None = None
    doubt: str = ""
    note: str = ""


@dataclass
class NanRuns:
    launch: Launch
    outline: Outline
    seed: int
    log: Log

    def __post_init__(self) -> None:
        self._traced: dict[NanTracing, Observation] = {}

    def settled(self, seen: Observation) -> Observation:
        """Each test keeps one sighting at most, and that is a bug."""
        outcomes = []
        for outcome in seen.outcomes:
            seen, failures = self._settle_in(seen, outcome.test, outcome.failures)
            outcomes.append(replace(outcome, failures=failures))
        seen, stray = self._settle_in(seen, None, seen.stray)
        return replace(seen, outcomes=tuple(outcomes), stray=stray)

    def with_a_nan_loss(self, seen: Observation) -> Observation:
        """For a script with no signature that has passed, and printed "nan". It fails if `nan` finds the bug."""
        job = self.launch.job._replace(signatures=(Signature(nan=True).table,))
        watching = replace(self, launch=replace(self.launch, job=job))
        again = watching._run(job, _FIRST_RUN)
        if not any(map(_is_of_training, _sightings_in(again.failures))):
            return seen
        again = watching.settled(again)
        found = tuple(failure for failure in again.failures if failure.sighting)
        if not found:
            return seen
        return replace(seen, outcomes=tuple(replace(outcome, failures=found[:1]) for outcome in seen.outcomes))

    def _settle_in(
        self, seen: Observation, test: str | None, failures: tuple[Failure, ...]
    ) -> tuple[Observation, tuple[Failure, ...]]:
        sighted = [failure for failure in failures if failure.sighting]
        if not sighted:
            return seen, failures
        settled = self._settle(test, sighted)
        if settled.doubt:
            doubt = Doubt(settled.doubt, weak=False, may_be_the_bug=True, is_of_a_measure=True)
            seen = replace(seen, doubts=(*seen.doubts, doubt))
        if settled.note:
            seen = replace(seen, notes=(*seen.notes, settled.note))
        others = tuple(failure for failure in failures if not failure.sighting)
        return seen, (settled.bug, *others) if settled.bug else others

    def _settle(self, test: str | None, sighted: Sequence[Failure]) -> _Settled:
        certain = _first(sighted, NanStanding.BUG)
        found = None
        for order in _orders(certain, sighted):
            traced = self._sighted_when_traced(test, order)
            bug = _first(traced, NanStanding.BUG)
            if bug and (_has_its_origin(bug) or not order.skipped_steps):
                return _Settled(bug)
            found = found or bug
            if not certain and _keys_of(sighted) <= _keys_of(traced) and not self._was_cut_short(order):
                unclear = _first(traced, NanStanding.UNCLEAR)
                return _Settled(doubt=f"{unclear}, and it may be meant to" if unclear else "")
        if found:
            return _Settled(found)
        if certain:
            return _Settled(certain, note=_NOT_TRACED)
        return _Settled(doubt=f"{sighted[0]}, but the run that was to find its origin went another way")

    def _sighted_when_traced(self, test: str | None, order: NanTracing) -> list[Failure]:
        if order not in self._traced:
            job = self.launch.job
            self.launch.context.progress("looking for the origin of the NaN")
            traced_job = job._replace(extras=job.extras._replace(trace_nan=order))
            self._traced[order] = self._run(traced_job, "[reproof: again, to find the origin of the NaN]")
        seen = self._traced[order]
        by_test = {None: seen.stray} | {outcome.test: outcome.failures for outcome in seen.outcomes}
        return [failure for failure in by_test.get(test, ()) if failure.sighting]

    def _was_cut_short(self, order: NanTracing) -> bool:
        """Then a later value on the same line may not have been judged."""
        seen = self._traced[order]
        return bool(seen.hindered) or any(not failure.sighting and not failure.caught for failure in seen.failures)

    def _run(self, job: Job, note: str) -> Observation:
        """The user has had the first run's output and debugger."""
        extras = job.extras._replace(debugger=False, track_files=False, track_loads=False, trace=(), measure_all=False)
        launch = replace(self.launch, job=job._replace(extras=extras), debug=False)
        self.log.note(note)
        return observe(launch, self.outline, self.seed, self.log.unechoed())


def _orders(certain: Failure | None, sighted: Sequence[Failure]) -> Iterator[NanTracing]:
    """The cheapest comes first. The last is for a value that is gone when a compiled model is watched inside."""
    if certain and certain.sighting:
        skipped_steps = certain.sighting.backward_passes - STEPS_BETWEEN_CHECKS - 2
        if skipped_steps > 0:
            yield NanTracing(skipped_steps)
    # A `best = inf` that is printed at the start must not have a whole training traced.
    latest = max(sighting.backward_passes for sighting in _sightings_in(sighted))
    last_step = None if certain else 2 ** latest.bit_length()
    yield NanTracing(last_step=last_step)
    yield NanTracing(inside_layers=False, last_step=last_step)


def _sightings_in(failures: Sequence[Failure]) -> list[NanSighting]:
    return [failure.sighting for failure in failures if failure.sighting]


def _is_of_training(sighting: NanSighting) -> bool:
    return sighting.is_of_a_loss or sighting.sink in (NanSink.LOSS, NanSink.LOSS_VARIABLE, NanSink.WEIGHT)


def _first(failures: Sequence[Failure], standing: NanStanding) -> Failure | None:
    return next((failure for failure in failures if failure.sighting and failure.sighting.standing is standing), None)


def _has_its_origin(failure: Failure) -> bool:
    origin = failure.sighting.origin if failure.sighting else None
    return origin is not None and origin.source is not NanSource.UNKNOWN


def _keys_of(failures: Sequence[Failure]) -> set[tuple[object, ...]]:
    return {(sighting.sink, sighting.is_nan, sighting.name, sighting.line) for sighting in _sightings_in(failures)}
