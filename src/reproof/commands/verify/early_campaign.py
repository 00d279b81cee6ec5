"""Runs the candidate's campaign on a second core while its tests run, and calls it off if they fail."""

import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Self

from reproof.commands.verify.campaign_check import CampaignCheck, check_campaign
from reproof.environments.context import Context
from reproof.execution.launch import Mode
from reproof.execution.log import Log
from reproof.execution.result import RunResult
from reproof.guest.kinds.signature import needs_quiet
from reproof.progress import quiet
from reproof.repro.experiment import Experiment
from reproof.verdict.judge import Verdict


class EarlyCampaign:
    def __init__(self, before: RunResult, context: Context) -> None:
        self._before, self._context = before, context
        self._own = replace(context, progress=quiet, cancelled=threading.Event())
        self._thread = ThreadPoolExecutor(1)
        self._check: Future[CampaignCheck] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._own.cancelled.set()
        self._thread.shutdown()

    def mode_for(self, candidate: Experiment) -> Mode:
        """A run in this mode starts the campaign along with its first process, when the environment is there."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # Other work could change a flaky or a timed verdict, and a build command cannot be called off.
        is_safe = candidate.bug.repeats == 1 and not needs_quiet(candidate.bug.signatures)
        is_wanted = candidate.repro.outline.has_campaign and self._before.verdict == Verdict.REPRODUCED
        if cores < 2 or not is_safe or not is_wanted or candidate.own_code.build_command:
            return Mode()

        def start(_: bytes) -> None:
            after = replace(self._before, experiment=candidate)  # the check needs only its experiment
            self._check = self._check or self._thread.submit(check_campaign, self._before, after, self._own)

        return Mode(log=Log(self._context.cache.folder("logs"), candidate.repro.name, start))

    def check(self, before: RunResult, after: RunResult) -> CampaignCheck:
        if self._check is None or before is not self._before:
            self.__exit__()
            return check_campaign(before, after, self._context)
        self._context.progress(f"fuzzing {after.repro.name}")
        return self._check.result()
