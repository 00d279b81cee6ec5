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
from reproof.guest.fuzzing.forking import outcome

campaign = use_repro(sys.argv[1]).campaign()
unused, times = campaign.build(), {"calls": 0}


def new():
    return unused if isinstance(unused, types.ModuleType) else copy.deepcopy(unused)


def result_of(operation, subject, inputs, share=lambda value: value):
    times["calls"] += 1
    call = operation.call
    call = getattr(subject, call) if isinstance(call, str) else functools.partial(call, subject)
    return outcome(lambda: share(call(**copy.deepcopy(inputs))))[0]


def expect(got, expected):
    if got.against(expected, campaign.rtol, campaign.atol):
        raise AssertionError


class Machine(stateful.RuleBasedStateMachine):
    @stateful.initialize(wrapper=strategies.sampled_from([None, *campaign.wrappers]))
    def start(self, wrapper):
        self.subject, self.changes = wrapper(new()) if wrapper else new(), []

    def reference(self):
        subject = new()
        for operation, inputs in self.changes:
            result_of(operation, subject, inputs)
        return subject

    @stateful.rule(operation=strategies.sampled_from(campaign.operations), data=strategies.data())
    def call(self, operation, data):
        drawn = data.draw(strategies.fixed_dictionaries(operation.inputs or {}))
        inputs = {k: v.function(*v.arguments, **v.keywords) if isinstance(v, Made) else v for k, v in drawn.items()}
        got = result_of(operation, self.subject, inputs)
        expect(got, result_of(operation, self.reference(), inputs))
        if operation.batch and got.kind == "value" and len(inputs[operation.batch]) > 1:
            alone = {**inputs, operation.batch: item(inputs[operation.batch], 1)}
            share = result_of(operation, self.reference(), inputs, lambda value: item(value, 1))
            expect(share, result_of(operation, self.reference(), alone))
        self.changes += [(operation, inputs)] * operation.changes


def stop_at_the_limit():
    while time.process_time() - cpu_before < float(sys.argv[3]):
        time.sleep(0.2)
    finish()


def finish():
    print(json.dumps(times), flush=True)
    os._exit(0)


started, cpu_before = time.monotonic(), time.process_time()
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
    stateful.run_state_machine_as_test(hypothesis.seed(int(sys.argv[2]))(Machine), settings=settings)
except AssertionError:
    times.update(seconds=time.monotonic() - started, cpu_seconds=time.process_time() - cpu_before)
except hypothesis.errors.Flaky:
    pass
finish()
