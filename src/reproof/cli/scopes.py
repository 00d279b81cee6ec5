"""The flags that `bisect`, `explain` and `matrix` share."""

from argparse import Namespace

from reproof.cli.arguments import Parser, flag_words
from reproof.repro.credentials import redact
from reproof.search.scope import DEPS, Scope


def add_release_flags(parser: Parser) -> None:
    add = parser.add_argument
    about = "dependencies of each release's date, or today's (default: whichever shows the bug)"
    add("--deps", choices=DEPS, help=about)
    add("--index", metavar="URL", help="the index that has the package's builds")
    add("--companion", action="append", default=[], metavar="NAME", help="a package that moves along with it")
    add("--fresh", action="store_true", help="reuse no earlier verdict")


def read_release_flags(options: Namespace) -> Scope:
    return Scope(deps=options.deps, index=options.index, companions=tuple(options.companion), fresh=options.fresh)


def scope_words(scope: Scope) -> list[str]:
    words = flag_words(
        [
            ("from", scope.first),
            ("to", scope.last),
            ("good", scope.good),
            ("bad", scope.bad),
            ("deps", scope.deps),
            ("index", scope.index and redact(scope.index, keep_path=True)),
            ("budget", None if scope.budget == Scope().budget else scope.budget),
            *(("companion", name) for name in scope.companions),
        ]
    )
    return [*words, "--pre"] if scope.pre else words
