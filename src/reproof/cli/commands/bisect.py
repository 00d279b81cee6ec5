import dataclasses
import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from reproof.cli import codes
from reproof.cli.advice import with_advice
from reproof.cli.arguments import Parser, add_overrides, flag_words, override_words, read_overrides
from reproof.cli.bisection_report import bisection_report
from reproof.cli.documents import Document, cause_keys, emit, public_document
from reproof.cli.scopes import add_release_flags, read_release_flags, scope_words
from reproof.cli.strip import showing_strip
from reproof.cli.summary import target_word
from reproof.commands.bisect import bisect, bisect_commits, bisect_environments
from reproof.errors import ReproofError, UsageError
from reproof.progress import Progress
from reproof.protocol.obstacles import Obstacle
from reproof.repro.credentials import without_login
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.search.bisection import Bisection, Blame, CommitSpan, Watcher
from reproof.search.probe import Probe
from reproof.search.scope import Scope


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("target", metavar="TARGET")
    add("name", nargs="?", metavar="PACKAGE", help="default: the header's; `python` is Python itself")
    add("--from", dest="first", metavar="VERSION", help="the oldest release or commit to look at")
    add("--to", dest="last", metavar="VERSION", help="the newest")
    add("--bad", metavar="VERSION", help="one that has the bug (default: the repro's pinned release)")
    add("--good", metavar="VERSION", help="one that does not; with no signature, their difference is learned")
    add("--good-env", metavar="LIST|DATE", help="an environment without the bug: a list of packages, or a date")
    add("--bad-env", metavar="LIST|DATE", help="one with it; the changes that bring the bug are found")
    add("--git", type=Path, metavar="PATH", help="search this repository's commits")
    about = "with --git: each commit's wheel, as a URL or a path with {commit} or {short}"
    add("--wheels", metavar="TEMPLATE", help=about)
    about = "with --git: a release whose binaries serve for the commits near its own"
    add("--release", dest="releases", action="append", default=[], metavar="VERSION", help=about)
    add("--pre", action="store_true", help="include pre-releases and nightlies")
    about = "probes for finding a first bad one (default: %(default)s)"
    add("--budget", type=int, default=Scope().budget, metavar="N", help=about)
    add_release_flags(parser)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    so_far: Bisection | None = None

    def watch(bisection: Bisection) -> None:
        nonlocal so_far
        so_far = bisection
        show(bisection)

    try:
        with showing_strip() as (progress, show):
            result = _search(options, progress, watch)
    except (ReproofError, OSError) as error:
        if so_far and _has_probes(so_far):
            problem = f"an error stopped the search, and the same command goes on from here: {error}"
            _print(replace(so_far.stopped_by(problem), overrides=read_overrides(options)), options)
        raise
    _print(result, options)
    return codes.for_answer(result.found)


def _read_scope(options: Namespace) -> Scope:
    scope = replace(read_release_flags(options), pre=options.pre, budget=options.budget)
    return replace(scope, first=options.first, last=options.last, bad=options.bad, good=options.good)


def _search(options: Namespace, progress: Progress, watcher: Watcher) -> Bisection:
    overrides = read_overrides(options)
    scope = _read_scope(options)
    if (options.wheels is not None or options.releases) and not options.git:
        raise UsageError("--wheels, --release: give the builds for a search of commits; add --git PATH")
    if options.good_env or options.bad_env:
        if not (options.good_env and options.bad_env) or options.name or options.git:
            raise UsageError(
                "--good-env, --bad-env: give both, each a list of packages or a date, and no PACKAGE or --git"
            )
        return bisect_environments(
            options.target, options.good_env, options.bad_env, scope, overrides, progress=progress, watcher=watcher
        )
    if options.git:
        overrides = replace(overrides, package=options.name or overrides.package)
        builds = {"wheels": options.wheels, "releases": options.releases}
        return bisect_commits(
            options.target, options.git, scope, overrides, **builds, progress=progress, watcher=watcher
        )
    return bisect(options.target, options.name, scope, overrides, progress=progress, watcher=watcher)


def _has_probes(bisection: Bisection) -> bool:
    return bool(bisection.probes or (bisection.blame and bisection.blame.mixtures))


def _print(result: Bisection, options: Namespace) -> None:
    if result.problem:
        result = replace(result, problem=with_advice(result.problem, result.advice))
    overrides = read_overrides(options)
    secrets = Secrets(overrides, result.repro)
    secrets.collect_from_index(options.index or "")
    secrets.collect_from_index(options.wheels or "")
    command = ["reproof", "bisect", target_word(result.repro)]
    if options.name:
        command.append(options.name)
    command += flag_words([("git", options.git), ("good-env", options.good_env), ("bad-env", options.bad_env)])
    command += flag_words([("wheels", _public_template(options.wheels))])
    command += flag_words([("release", release) for release in options.releases])
    command += scope_words(_read_scope(options)) + override_words(overrides, secrets)
    further = {span: _command_for_commits(span, result, options, secrets) for span in result.commit_spans}
    report = bisection_report(result, command, secrets, further)
    if options.json:
        spans = [_span_document(span, words) for span, words in further.items()]
        emit(public_document(_document(result, secrets) | {"commits": spans}, secrets) | {"markdown": report})
    else:
        print(report)


def _public_template(template: str | None) -> str | None:
    """A URL loses its login and its query, which may hold a token."""
    if template is None or "://" not in template:
        return template
    return without_login(template).partition("?")[0]


def _command_for_commits(span: CommitSpan, result: Bisection, options: Namespace, secrets: Secrets) -> list[str]:
    """It searches the commits under the conditions in which the two releases differed."""
    scope = Scope(first=span.first, last=span.last, deps=None if result.deps == "pinned" else result.deps)
    if options.good:  # the bug may be a difference, which is then learned again
        good, bad = (span.last, span.first) if span.is_the_fix else (span.first, span.last)
        scope = replace(scope, good=good, bad=bad)
    words = ["reproof", "bisect", target_word(result.repro), result.package or "", "--git", "CLONE"]
    if span.is_compiled:
        words += flag_words([("release", span.older), ("release", span.newer)])
        scope = replace(scope, index=options.index)
    overrides = read_overrides(options)
    python = overrides.python or result.probes[span.newer].minor
    return words + scope_words(scope) + override_words(replace(overrides, python=python, deps=None), secrets)


def _span_document(span: CommitSpan, command: list[str]) -> Document:
    return {
        "change": "fix" if span.is_the_fix else "bug",
        "releases": [span.older, span.newer],
        "from": span.first,
        "to": span.last,
        "repository": span.repository,
        "command": shlex.join(command),
    }


def _document(result: Bisection, secrets: Secrets) -> Document:
    windows = [] if result.problem else result.windows
    signatures = (result.learned,) if result.learned else result.overrides.signatures_of(result.repro)
    blame = _blame_document(result.blame, result) if result.blame else {}
    probes = [_probe_document(probe, result) for probe in result.probes.values()]
    ruled_out = [_probe_document(probe, result) for probe in result.ruled_out.values()]
    cause = result.cause or (Obstacle.NOTHING_JUDGED if result.found is None else None)
    return blame | {
        "repro": result.repro.name,
        "package": result.package,
        "windows": [dataclasses.asdict(window) for window in windows],
        "probes": probes,
        "ruled_out": ruled_out,
        "not_run": result.not_run,
        "deps": result.deps,
        "signature": [hide_in_signature(signature, secrets).table for signature in signatures],
        "problem": result.problem,
        **cause_keys(cause),
        "notes": result.notes,
        "seconds": round(result.seconds, 3),
    }


def _blame_document(blame: Blame, result: Bisection) -> Document:
    return {
        "culprits": blame.culprits,
        "changed_with_them": blame.along,
        "changes": {name: {"good": good, "bad": bad} for name, (good, bad) in blame.changes.items()},
        "mixtures": [_probe_document(probe, result) for probe in blame.mixtures.values()],
    }


def _probe_document(probe: Probe, result: Bisection) -> Document:
    document: Document = {
        "version": probe.version,
        "verdict": probe.verdict,
        "python": probe.python,
        "cached": probe.cached,
        "reason": probe.reason,
        **cause_keys(probe.cause),
        "failure": probe.failure,
        "figure": probe.figure,
        "matches": probe.matches,
        "repeats": probe.repeats,
        "packages": probe.packages,
        "log": probe.log,
    }
    if result.unit == "commit":
        return document | {"subject": result.labels[probe.version]}
    return document | {"yanked": probe.version in result.labels}
