"""Runs a draft on other releases, until one has the bug."""

import functools
import time
from collections.abc import Iterator

from reproof.commands.new.needs import Need, needs_of
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.reports.setting.pins import listing
from reproof.commands.new.trial.candidates import looser_settings, with_todays_dependencies
from reproof.commands.new.trial.learning import with_a_learned_signature, without_its_place
from reproof.commands.new.trial.listed_versions import with_the_listed_versions
from reproof.commands.new.trial.mending import run_and_mend
from reproof.commands.new.trial.releases import OtherRelease, for_a_contrast, in_the_text, to_search, with_release
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.protocol.obstacles import Obstacle
from reproof.verdict.missing_inputs import fails_in_an_import

# A search goes on until it has tried the fewest and its seconds are over, or until it has tried the most.
_FEWEST_RELEASES = 8
_MOST_RELEASES = 60
_SECONDS = 30
_GIGABYTES = 1  # that it may download


class ReleaseSearch:
    """It remembers the releases that did not have the bug."""

    def __init__(self, runner: DraftRunner) -> None:
        self._runner = runner
        flags = runner.flags
        self._is_fixed = bool(flags.interpreter or flags.checkout or flags.patch)  # the user has chosen the code
        self._has_run: dict[str, bool] = {}  # for each release that was tried, whether it could be installed

    def among_the_listed(self, first: TriedDraft) -> TriedDraft | None:
        """One that reproduces with the reporter's versions of the packages below their own."""
        if self._is_fixed or _no_release_would_help(first):
            return None

        def attempt(setting: BugReport) -> TriedDraft:
            tried = self._run(setting)
            return with_a_learned_signature(self._runner, tried) if setting.has_a_specific_signature else tried

        return with_the_listed_versions(self._runner, first, attempt)

    def among_the_likely(self, report: BugReport, programs: list[Program]) -> Iterator[TriedDraft]:
        """The reporter may well have had one of these, so what the suspected package raises can be learned."""
        if self._is_fixed:
            return
        for other in self._untried(in_the_text(report, self._runner.releases_of, likely=True)):
            for program in programs:
                tried = self._try(report.with_program(program), other)
                if _is_broken(tried):
                    break
                may_learn = report.has_a_specific_signature or report.package in (None, other.package)
                yield with_a_learned_signature(self._runner, tried) if may_learn else tried

    def among_the_rest(self, report: BugReport, first: TriedDraft | None) -> TriedDraft | None:
        """One that reproduces. Any code fails somehow on some release, so only the report's own signature counts."""
        if self._is_fixed or not report.has_a_specific_signature:
            return None
        if first and _no_release_would_help(first):
            return None
        for tried in self._unlikely_tries(report):
            tried = without_its_place(self._runner, tried)
            if tried.has_reproduced:
                return tried
        return None

    def finds_a_pass(self, failing: TriedDraft) -> bool | None:
        """Whether the same code runs to its end on another release. None where there is no other to ask."""
        if self._is_fixed:
            return None
        others = for_a_contrast(failing.report, failing.result.packages, self._runner.releases_of)
        if not others and not self._runner.is_out_of_time:
            return None
        return any(self._try(failing.report, other).result.has_passed for other in others)

    def with_its_notes(self, report: BugReport) -> BugReport:
        ran = [release for release, has_run in self._has_run.items() if has_run]
        notes = [f"the bug did not show with {len(ran)} other releases either: {listing(ran)}"] if ran else []
        if others := [release for release, has_run in self._has_run.items() if not has_run]:
            notes.append(f"these could not be installed, or were too large to download on a guess: {listing(others)}")
        return report.with_notes(Topic.PINS, *notes)

    def _unlikely_tries(self, report: BugReport) -> Iterator[TriedDraft]:
        if undated := with_todays_dependencies(report, self._runner.flags):
            yield self._run(undated)
        listed = self._runner.releases_of
        others = [*in_the_text(report, listed, likely=False), *to_search(report, listed)]
        end = time.monotonic() + _SECONDS
        for count, other in enumerate(self._untried(others)):
            if count == _MOST_RELEASES or (count >= _FEWEST_RELEASES and time.monotonic() > end):
                return
            yield self._try(report, other)

    def _untried(self, others: list[OtherRelease]) -> Iterator[OtherRelease]:
        for other in others:
            if self._runner.ran_out_of_time:
                return
            if str(other) not in self._has_run:
                yield other

    def _try(self, report: BugReport, other: OtherRelease) -> TriedDraft:
        """The reporter's Python and other pins give way where that release does not work with them."""
        setting = with_release(report, other, self._runner.flags)
        tried = self._run(setting)
        looser = list(looser_settings(setting, self._runner.flags, also_kept=other.package))
        if looser and _is_broken(tried):
            tried = self._run(looser[-1])
        if not self._runner.ran_out_of_time:
            self._has_run[str(other)] = tried.result.environment is not None
        return tried

    def _run(self, setting: BugReport) -> TriedDraft:
        with self._runner.downloading_up_to(self._download_limit):
            return run_and_mend(self._runner, setting)

    @functools.cached_property
    def _download_limit(self) -> float:
        """In gigabytes, with what the command had downloaded before the first other release."""
        return round(self._runner.gigabytes_downloaded + _GIGABYTES, 1)


def _is_broken(tried: TriedDraft) -> bool:
    """Whether its packages could not be installed or imported."""
    if tried.has_reproduced:
        return False
    failure = tried.result.judgement.failure
    return tried.result.environment is None or (failure is not None and fails_in_an_import(failure))


def _no_release_would_help(first: TriedDraft) -> bool:
    """Whether the code is not whole, lacks a GPU, or ran until it was stopped."""
    failure = first.result.judgement.failure
    if (failure and failure.limit) or first.result.cause == Obstacle.NO_DEVICE:
        return True
    needs = needs_of(first.report, first.result)
    return not {Need.CODE, Need.DATA, Need.MODULE, Need.NAMES}.isdisjoint(needs)
