"""The comment's answer for a bug that has shown: whether it is fixed, since when, and by what."""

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
    Stage.RELEASES: "The search of the releases is incomplete",
    Stage.HUNKS: "The lines that make the difference were not found",
    Stage.COMMIT: "The commit was not found",
}


def findings(result: Triage, quote: Quoting) -> list[str]:
    facts = [
        f"It fails as reported {setting_of(result, quote)}.",
        *_newest(result, quote),
        *_windows(result, quote),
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


def _newest(result: Triage, quote: Quoting) -> list[str]:
    newest = result.newest
    if newest is None or newest.cause:  # it is then among the unfinished stages
        return []
    subject = f"The newest release, {quote.span(newest.version)},"
    if newest.verdict == Verdict.REPRODUCED:
        return [f"{subject} has the bug."]
    return [f"{subject} does not have the bug."]


def _windows(result: Triage, quote: Quoting) -> list[str]:
    search = result.releases
    if search is None:
        return []
    if search.stopped:
        bad = [point for point, probe in search.probes.items() if probe.verdict == Verdict.REPRODUCED]
        return [f"Seen so far in {', '.join(map(quote.span, bad[:_MOST_UNJUDGED]))}."] if len(bad) > 1 else []
    sentences = []
    for window in result.windows[-_MOST_WINDOWS:]:
        sentences += _window(window, search.versions, result.newest, quote)
    return sentences


def _window(window: Window, releases: tuple[str, ...], newest: Probe | None, quote: Quoting) -> list[str]:
    sentences = [start_sentence(window, releases, "release", quote.span)]
    if newest is None or window.last_bad != newest.version:
        sentences.append(end_sentence(window, releases, "release", quote.span))
    if len(window.untested) > _MOST_UNJUDGED:
        sentences.append(f"{len(window.untested)} releases could not be judged, so an edge may lie among them.")
    elif window.untested:
        sentences.append(f"Not judged, so an edge may lie there: {ranges(window.untested, releases, quote.span)}.")
    return sentences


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
