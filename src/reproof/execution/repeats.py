"""Runs an experiment's repeats, each under its own seed, and two at a time where that can change no verdict."""

import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from reproof.environments.context import Context
from reproof.execution.launch import Launch, Mode
from reproof.execution.log import Log
from reproof.execution.observing import observe
from reproof.execution.variables import THREAD_COUNTS
from reproof.guest import cuda
from reproof.guest.kinds.signature import needs_quiet
from reproof.protocol.failure import Failure, Limit
from reproof.repro.experiment import Experiment
from reproof.verdict.judge import Judgement, Verdict, is_enough
from reproof.verdict.observation import Observation

_AT_ONCE = 2  # each may hold half of the machine's memory
_OF_A_CROWDED_MACHINE = re.compile(r"MemoryError|out of memory|Cannot allocate memory|already in use", re.IGNORECASE)


class Repeat(NamedTuple):
    observation: Observation
    judgement: Judgement


def is_strained(failure: Failure | None) -> bool:
    """Whether other work on the machine could have caused it."""
    if failure is None:
        return False
    texts = (f"{raised.name}: {raised.message}" for raised in failure.chain)
    return failure.limit is Limit.TIME or failure.signal == "SIGKILL" or any(map(_OF_A_CROWDED_MACHINE.search, texts))


def _may_have_been_disturbed(repeat: Repeat) -> bool:
    return repeat.judgement.verdict == Verdict.DIFFERENT or is_strained(repeat.judgement.failure)


@dataclass
class Repeater:
    experiment: Experiment
    launch: Launch
    mode: Mode
    log: Log
    judge: Callable[[Observation, int], Repeat]  # given the repeat's seed
    done: list[Repeat] = field(default_factory=list)

    def run(self) -> list[Repeat]:
        bug = self.experiment.bug
        may_share = bug.repeats > 1 and may_share_the_machine(self.experiment, self.launch, self.mode)
        while not (self.done and is_enough([repeat.judgement.verdict for repeat in self.done], bug)):
            if may_share and bug.repeats - len(self.done) >= _AT_ONCE:
                may_share = self._run_together()
            elif may_share and self.done and self.mode.next_step:
                self.done.append(self._run_beside(self.mode.next_step, len(self.done)))
            else:
                self.done.append(self._run_alone(len(self.done)))
        return self.done

    def _run_alone(self, number: int) -> Repeat:
        self._announce(number)
        return self.judge(self._observe(number, self.launch, self.log), self._seed(number))

    def _run_together(self) -> bool:
        """Tells whether the runs left each other alone. One that may have been disturbed runs again by itself."""
        numbers = range(len(self.done), len(self.done) + _AT_ONCE)
        self._announce(numbers[0])
        logs = [self.log, *(Log(self.log.path.parent, self.experiment.repro.name) for _ in numbers[1:])]
        observations = self._observe_together(numbers, logs)
        for number, log in zip(numbers[1:], logs[1:], strict=True):
            self._announce(number)
            self.log.note(log.path.read_text("utf-8", "replace"))
            log.path.unlink()
        were_undisturbed = True
        for number, seen in zip(numbers, observations, strict=True):
            repeat = self.judge(seen, self._seed(number))
            if _may_have_been_disturbed(repeat):
                were_undisturbed = False
                repeat = self._run_alone(number)
            self.done.append(repeat)
        return were_undisturbed

    def _run_beside(self, next_step: Callable[[Experiment, Context], object], number: int) -> Repeat:
        """The last repeat leaves a core free. The step is called off unless that repeat passes."""
        from concurrent.futures import ThreadPoolExecutor

        called_off = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            try:
                step = thread.submit(next_step, self.experiment, replace(self.launch.context, cancelled=called_off))
                repeat = self._run_alone(number)
                if repeat.judgement.verdict == Verdict.ABSENT:
                    step.result()
            finally:
                called_off.set()
        return self._run_alone(number) if _may_have_been_disturbed(repeat) else repeat

    def _observe_together(self, numbers: range, logs: list[Log]) -> list[Observation]:
        """The first runs in this thread, which Ctrl-C reaches, and which then calls the others off."""
        from concurrent.futures import ThreadPoolExecutor  # slow to import, and a single run does without

        called_off = threading.Event()
        beside = replace(self.launch, context=replace(self.launch.context, cancelled=called_off))
        with ThreadPoolExecutor(_AT_ONCE - 1) as threads:
            try:
                pairs = zip(numbers[1:], logs[1:], strict=True)
                others = [threads.submit(self._observe, number, beside, log) for number, log in pairs]
                return [self._observe(numbers[0], self.launch, logs[0]), *(other.result() for other in others)]
            finally:
                called_off.set()

    def _observe(self, number: int, launch: Launch, log: Log) -> Observation:
        return observe(launch, self.experiment.repro.outline, self._seed(number), log, self._keep_folder(number))

    def _seed(self, number: int) -> int:
        return self.experiment.bug.first_repeat + number

    def _keep_folder(self, number: int) -> Path | None:
        if self.mode.keep and self.experiment.bug.repeats > 1:
            return self.mode.keep / str(number + 1)
        return self.mode.keep

    def _announce(self, number: int) -> None:
        name, repeats = self.experiment.repro.name, self.experiment.bug.repeats
        count = f" ({number + 1} of {repeats})" if repeats > 1 else ""
        self.launch.context.progress(f"running {name}{count}")
        self.log.note(f"[reproof: repeat {number + 1} of {repeats}]")


def may_share_the_machine(experiment: Experiment, launch: Launch, mode: Mode) -> bool:
    overrides = experiment.overrides
    if mode.log or mode.debug or mode.forks or overrides.allow_write or needs_quiet(experiment.bug.signatures):
        return False
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    has_one_thread = all(launch.variables[name] == "1" for name in THREAD_COUNTS)
    may_use_a_card = overrides.device != "cpu" and bool(cuda.cards())
    return cores >= _AT_ONCE and has_one_thread and not may_use_a_card and experiment.memory is None
