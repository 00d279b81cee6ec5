"""Gives an alarm its origin, and by that tells a bug from a mask, missing data or a scaler's overflow."""

import builtins
import sys
from typing import List, Optional, Tuple

from reproof.guest.nan.alarm import Alarm
from reproof.guest.nan.places import Stack
from reproof.guest.nan.tracing import marking
from reproof.guest.nan.tracing.expressions import Expressions
from reproof.guest.nan.tracing.layers import Layers, name_of
from reproof.guest.nan.tracing.ledger import Birth, Ledger, likeliest
from reproof.guest.nan.tracing.paddle_gradients import PaddleGradients
from reproof.guest.nan.tracing.torch_operations import TorchOperations
from reproof.guest.nan.watcher import Watcher
from reproof.guest.watching import marks
from reproof.guest.watching.hooks import after_import
from reproof.protocol.sightings import NanOrigin, NanSighting, NanSink, NanSource, NanStanding, NanTracing

_WORST_FIRST = (NanStanding.BUG, NanStanding.UNCLEAR, NanStanding.HARMLESS)


class Tracer:
    def __init__(self, watcher: Watcher, order: NanTracing) -> None:
        training = watcher.training
        training.steps_between_checks = 1
        self._ledger = Ledger(training, order.skipped_steps)
        gradients = PaddleGradients(self._ledger)
        self._expressions = Expressions(self._ledger, gradients, watcher.printing.follow_the_stream)
        setattr(getattr(builtins, marks.CALLS), marking.NAME, self._expressions)
        marks.also_for_each_file.append(marking.mark)
        if order.inside_layers:
            Layers(self._ledger, gradients).install()
            after_import("torch", TorchOperations(self._ledger).install)

    def explain(self, alarm: Alarm, sighting: NanSighting, stack: Stack) -> Tuple[NanSighting, Stack]:
        """The sighting with its origin and its standing, and the user's calls at that origin."""
        births = self._births_behind(alarm)
        standings = [self._standing_of(alarm, birth) for birth in births]
        standing = min(standings, key=_WORST_FIRST.index)
        birth = likeliest([birth for birth, its in zip(births, standings) if its is standing])
        if birth is None:
            return sighting._replace(standing=standing), stack
        return sighting._replace(standing=standing, origin=_origin_of(birth)), birth.place.stack or stack

    def _births_behind(self, alarm: Alarm) -> List[Optional[Birth]]:
        if alarm.sink is not NanSink.OUTPUT:
            return [taint.birth for taint in self._ledger.taints_of(alarm.value)] or [None]
        taints = [taint for taint in self._expressions.printed() if taint.census.has_nan or not alarm.is_nan]
        place = self._ledger.place("print")
        return [taint.birth or self._ledger.born(NanSource.UNKNOWN, place, alarm.is_nan) for taint in taints] or [None]

    def _standing_of(self, alarm: Alarm, birth: Optional[Birth]) -> NanStanding:
        if alarm.is_certain:
            return NanStanding.BUG
        if birth is None and alarm.is_left_out:
            return NanStanding.HARMLESS  # the line printed something else than that array
        if birth is None:
            return NanStanding.BUG if alarm.is_called_a_loss and alarm.is_nan else NanStanding.UNCLEAR
        if birth.source is NanSource.GIVEN and alarm.is_called_a_loss and alarm.is_nan:
            return NanStanding.UNCLEAR  # a library may print its loss while it works on data with gaps
        is_an_overflow_of_scaling = birth.is_scaled and alarm.sink is not NanSink.WEIGHT
        if birth.source is NanSource.GIVEN or is_an_overflow_of_scaling:
            return NanStanding.HARMLESS
        may_be_given = self._ledger.has_missing_data or not alarm.is_nan
        if alarm.sink is NanSink.WEIGHT_VARIABLE or (birth.source is NanSource.UNKNOWN and may_be_given):
            return NanStanding.UNCLEAR
        return NanStanding.BUG


def _origin_of(birth: Birth) -> NanOrigin:
    call = birth.place.layer
    return NanOrigin(
        source=birth.source,
        op=birth.place.op,
        is_nan=birth.is_nan,
        is_backward=birth.is_backward,
        backward_passes=birth.backward_passes,
        layer=name_of(call, vars(sys.modules["__main__"]).values()) if call else None,
        call=call.number if call else birth.place.times,
        warning=birth.place.warning,
    )
