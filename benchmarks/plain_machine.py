"""The baseline of fuzzing.py: a plain hypothesis state machine over a repro's campaign, run as a user would write it.

It runs in the repro's environment as `python plain_machine.py REPRO SEED CPU_SECONDS`. Calls run in this process,
and the reference is a deep copy of an unused object.
"""

import copy
import functools
import json
import os
import sys
import threading
import time
import types

import hypothesis
from hypothesis import stateful, strategies

from reproof.guest.fuzzing import item, use_repro
from reproof.guest.fuzzing.campaign import Made
from reproof.guest.fuzzing.results import Tolerances, result_of

REPRO, SEED, CPU_SECONDS = sys.argv[1:]
campaign = use_repro(REPRO).campaign()
unused = campaign.build()
figures = {"calls": 0}


def new_object():
    return unused if isinstance(unused, types.ModuleType) else copy.deepcopy(unused)


def perform(operation, subject, inputs, share=lambda value: value):
    figures["calls"] += 1
    call = operation.call
    call = getattr(subject, call) if isinstance(call, str) else functools.partial(call, subject)
    return result_of(lambda: share(call(**copy.deepcopy(inputs))))[0]


def built(value):
    return value.function(*value.arguments, **value.keywords) if isinstance(value, Made) else value


def expect(got, expected):
    if got.against(expected, Tolerances(campaign.rtol, campaign.atol)):
        raise AssertionError


class Machine(stateful.RuleBasedStateMachine):
    @stateful.initialize(wrapper=strategies.sampled_from([None, *campaign.wrappers]))
    def start(self, wrapper):
        self.subject = wrapper(new_object()) if wrapper else new_object()
        self.changes = []

    def reference(self):
        subject = new_object()
        for operation, inputs in self.changes:
            perform(operation, subject, inputs)
        return subject

    @stateful.rule(operation=strategies.sampled_from(campaign.operations), data=strategies.data())
    def call(self, operation, data):
        drawn = data.draw(strategies.fixed_dictionaries(operation.inputs or {}))
        inputs = {key: built(value) for key, value in drawn.items()}
        got = perform(operation, self.subject, inputs)
        expect(got, perform(operation, self.reference(), inputs))
        if operation.batch and got.has_value and len(inputs[operation.batch]) > 1:
            alone = {**inputs, operation.batch: item(inputs[operation.batch], 1)}
            share = perform(operation, self.reference(), inputs, lambda value: item(value, 1))
            expect(share, perform(operation, self.reference(), alone))
        if operation.changes:
            self.changes.append((operation, inputs))


def stop_at_the_limit():
    while time.process_time() - cpu_before < float(CPU_SECONDS):
        time.sleep(0.2)
    finish()


def finish():
    print(json.dumps(figures), flush=True)
    os._exit(0)


started = time.monotonic()
cpu_before = time.process_time()
threading.Thread(target=stop_at_the_limit).start()
settings = hypothesis.settings(
    max_examples=1_000_000,  # it stops at the limit of time
    stateful_step_count=campaign.steps + 1,
    deadline=None,
    database=None,
    report_multiple_bugs=False,
    phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    suppress_health_check=list(hypothesis.HealthCheck),
)
try:
    stateful.run_state_machine_as_test(hypothesis.seed(int(SEED))(Machine), settings=settings)
except AssertionError:
    figures.update(seconds=time.monotonic() - started, cpu_seconds=time.process_time() - cpu_before)
except hypothesis.errors.Flaky:
    pass
finish()
