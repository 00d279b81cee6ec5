"""The comment's answer for a bug that has shown: whether it is fixed, since when, and by what."""

from packaging.version import Version

from reproof.cli.markdown import bullets, fenced, folded
from reproof.cli.triage.quoting import Quoting
from reproof.cli.windows import end_sentence, ranges, start_sentence
from reproof.commands.triage.results import Change, Stage, Triage, Unfinished
from reproof.protocol.obstacles import Obstacle
from reproof.search.probe import Probe
from reproof.search.windows import Window
from reproof.verdict.judge import Verdict

_LONGEST_DIFF = 6000  # characters
_MOST_NAMES = 5  # of files or dependencies
_MOST_WINDOWS = 3
_MOST_UNJUDGED = 12
_LACKING = {
    Stage.NEWEST: "It is not known whether the newest release has the bug",
    Stage.FIX: "The release with the fix was not found",
    Stage.RELEASES: "The search of the releases is incomplete",
    Stage.HUNKS: "The lines that make the difference were not found",
    Stage.COMMIT: "The commit was not found",
}


def findings(result: Triage, quote: Quoting) -> list[str]:
    facts = [
        *_how_it_showed(result, quote),
        *_newest(result, quote),
        *_windows(result, quote),
        *_seen_so_far(result, quote),
        *_companions(result, quote),
        *_causes(result, quote),
        *(_lacking(unfinished, quote) for unfinished in result.unfinished),
    ]
    failure = Probe.of("", result.run).failure
    return [f"### {_headline(result)}", bullets(facts), failure and quote.message(failure), _diff(result, quote)]


def setting_of(result: Triage, quote: Quoting) -> str:
    """As in "with `lib 1.2` on Python 3.11.9 (linux)"."""
    run = result.run
    where = f"on Python {quote.span(run.python or '')} ({run.platform}{', under Wine' if run.through else ''})"
    if result.reported_version is None:
        return where
    return f"with {quote.span(f'{result.package} {result.reported_version}')} {where}"


def _headline(result: Triage) -> str:
    verdict = result.newest.verdict if result.newest else None
    if verdict == Verdict.ABSENT:
        return "Reproduced, and already fixed"
    if verdict == Verdict.REPRODUCED:
        return "Reproduced, and still in the newest release"
    return "Reproduced"


def _how_it_showed(result: Triage, quote: Quoting) -> list[str]:
    setting = setting_of(result, quote)
    sentences = [f"It fails as reported {setting}."]
    if result.draft.report.takes_its_signature_from_the_program:
        sentences = [f"It prints what the report shows {setting}."]
    if result.draft.report.has_a_guessed_signature:
        sentences = [f"It fails {setting}. The report does not say how it fails, so check that this is the bug."]
    if stated := result.draft.report.contradicted_version:
        sentences.append(f"The report names {quote.span(stated)}, but the bug was not seen with that release.")
    return sentences


def _newest(result: Triage, quote: Quoting) -> list[str]:
    newest = result.newest
    if newest is None or newest.cause:  # it is then among the unfinished stages
        return []
    subject = f"The newest release, {quote.span(newest.version)},"
    if newest.verdict == Verdict.REPRODUCED:
        return [f"{subject} shows it too."]
    return [f"{subject} does not have the bug."]


def _seen_so_far(result: Triage, quote: Quoting) -> list[str]:
    if result.has_all_releases or len(result.seen_in) < 2:
        return []
    oldest, *_, latest = sorted(result.seen_in, key=Version)
    return [f"Seen so far in {len(result.seen_in)} releases, from {quote.span(oldest)} to {quote.span(latest)}."]


def _windows(result: Triage, quote: Quoting) -> list[str]:
    search = result.releases
    if search is None:
        return []
    sentences = []
    for window in search.windows[-_MOST_WINDOWS:]:
        if result.has_all_releases or window.last_good:
            sentences.append(start_sentence(window, search.versions, "release", quote.span))
        if result.newest is None or window.last_bad != result.newest.version:
            sentences.append(end_sentence(window, search.versions, "release", quote.span))
        sentences += _not_judged(window, search.versions, quote)
    if result.has_all_releases and not any(probe.has_passed for probe in search.probes.values()):
        sentences.append("The code passed with no release that was tried, so the failure may be intended.")
    return sentences


def _not_judged(window: Window, releases: tuple[str, ...], quote: Quoting) -> list[str]:
    if not window.untested:
        return []
    if len(window.untested) > _MOST_UNJUDGED:
        return [f"{len(window.untested)} releases were not judged, so an edge may lie among them."]
    return [f"Not judged, so an edge may lie there: {ranges(window.untested, releases, quote.span)}."]


def _companions(result: Triage, quote: Quoting) -> list[str]:
    if not result.companions:
        return []
    names = ", ".join(map(quote.span, result.companions[:_MOST_NAMES]))
    return [f"The report's versions of {names} do not go with the newest release, so they moved with each release."]


def _causes(result: Triage, quote: Quoting) -> list[str]:
    change = result.change
    sentences = []
    if change and result.commit:
        commit = quote.span(f"{result.commit.sha[:10]} {result.commit.subject}")
        sentences.append(f"**{'Fixed' if change.is_a_fix else 'Brought in'} by the commit {commit}.**")
    if change and result.hunks:
        parts = [f"the dependency {quote.span(name)}" for name in result.hunks.dependencies]
        parts += map(quote.span, result.hunks.files)
        more = " and more" if len(parts) > _MOST_NAMES else ""
        sentences.append(f"Between {_both(change, quote)}, what matters is {', '.join(parts[:_MOST_NAMES])}{more}.")
    return sentences


def _both(change: Change, quote: Quoting) -> str:
    releases = (change.bad, change.good) if change.is_a_fix else (change.good, change.bad)
    return " and ".join(map(quote.span, releases))


def _diff(result: Triage, quote: Quoting) -> str:
    if not (result.change and result.hunks and result.hunks.diff):
        return ""
    listing = fenced(quote.without_secrets(result.hunks.diff), "diff")
    if len(listing) > _LONGEST_DIFF:
        return ""
    return folded("The lines that fix it" if result.change.is_a_fix else "Going back to these lines mends it", listing)


def _lacking(unfinished: Unfinished, quote: Quoting) -> str:
    lacking = _LACKING[unfinished.stage]
    if unfinished.cause == Obstacle.OUT_OF_TIME:
        return f"{lacking}, as the time was up."
    return f"{lacking}: {quote.span(unfinished.problem)}"
