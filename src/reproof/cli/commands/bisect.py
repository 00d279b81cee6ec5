import dataclasses
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, flag_words, override_words, read_overrides
from reproof.cli.documents import emit
from reproof.cli.markdown import bisection_report
from reproof.cli.scopes import add_release_flags, read_release_flags, scope_words
from reproof.cli.strip import showing_strip
from reproof.cli.summary import target_word
from reproof.commands.bisect import bisect, bisect_commits, bisect_environments
from reproof.errors import ReproofError, UsageError
from reproof.progress import Progress
from reproof.repro.overrides import Overrides
from reproof.search.bisection import Bisection, Watcher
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
    add("--pre", action="store_true", help="include pre-releases and nightlies")
    add(
        "--budget",
        type=int,
        default=Scope().budget,
        metavar="N",
        help="probes for finding a first bad one (default: 32)",
    )
    add_release_flags(parser)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides, ends = (
        read_overrides(options),
        {"first": options.first, "last": options.last, "bad": options.bad, "good": options.good},
    )
    scope = replace(read_release_flags(options), pre=options.pre, budget=options.budget, **ends)
    latest: list[Bisection] = []
    try:
        with showing_strip() as (progress, show):

            def watcher(state: Bisection) -> None:
                latest[:] = [state]
                show(state)

            result = _search(options, scope, overrides, progress, watcher)
    except (ReproofError, OSError) as error:
        if latest and (latest[0].probes or (latest[0].blame and latest[0].blame.mixtures)):
            problem = f"an error stopped the search, and the same command goes on from here: {error}"
            _print(replace(latest[0], problem=problem, overrides=overrides, stopped=True), options, scope)
        raise
    _print(result, options, scope)
    return codes.for_answer(result.found)


def _search(options: Namespace, scope: Scope, overrides: Overrides, progress: Progress, watcher: Watcher) -> Bisection:
    if options.good_env or options.bad_env:
        if not (options.good_env and options.bad_env) or options.name or options.git:
            raise UsageError(
                "--good-env, --bad-env: give both, each a list of packages or a date, and no PACKAGE or --git"
            )
        ends = options.good_env, options.bad_env
        return bisect_environments(options.target, *ends, scope, overrides, progress, watcher)
    if options.git:
        named = replace(overrides, package=options.name or overrides.package)
        return bisect_commits(options.target, options.git, scope, named, progress, watcher)
    return bisect(options.target, options.name, scope, overrides, progress, watcher)


def _print(result: Bisection, options: Namespace, scope: Scope) -> None:
    command = ["reproof", "bisect", target_word(result.repro), *filter(None, [options.name])]
    command += flag_words([("git", options.git), ("good-env", options.good_env), ("bad-env", options.bad_env)])
    command += scope_words(scope) + override_words(read_overrides(options))
    report = bisection_report(result, command)
    if options.json:
        emit(_document(result) | {"markdown": report})
    else:
        print(report)


def _document(result: Bisection) -> dict[str, Any]:
    def describe(probe: Probe) -> dict[str, Any]:
        facts = {
            key: getattr(probe, key)
            for key in ("version", "verdict", "python", "cached", "reason", "failure", "figure")
        }
        label = (
            {"subject": result.labels[probe.version]}
            if result.of_commits
            else {"yanked": probe.version in result.labels}
        )
        return facts | label | {key: getattr(probe, key) for key in ("matches", "repeats", "packages", "log")}

    windows = [] if result.problem else result.windows
    signatures = (result.learned,) if result.learned else result.overrides.signatures_of(result.repro)
    blame = result.blame and {
        "culprits": result.culprits,
        "changed_with_them": result.blame.along,
        "changes": {name: {"good": good, "bad": bad} for name, (good, bad) in result.blame.changes.items()},
        "mixtures": list(map(describe, result.blame.mixtures.values())),
    }
    return (blame or {}) | {
        "repro": result.repro.name,
        "package": result.package,
        "windows": [dataclasses.asdict(window) for window in windows],
        "probes": list(map(describe, result.probes.values())),
        "ruled_out": list(map(describe, result.ruled_out.values())),
        "not_run": result.not_run,
        "deps": result.deps,
        "signature": [each.table for each in signatures],
        "problem": result.problem,
        "notes": result.notes,
        "seconds": round(result.seconds, 3),
    }
