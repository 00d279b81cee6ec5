import dataclasses
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser
from reproof.cli.documents import emit
from reproof.cli.text import counted, rows, size
from reproof.commands.cache import cache_info, prune_cache
from reproof.errors import UsageError


def add_arguments(parser: Parser) -> None:
    parser.add_argument("action", choices=("info", "prune"))
    parser.add_argument(
        "--older-than", type=float, default=0, metavar="DAYS", help="prune only what has been unused for this long"
    )


def execute(options: Namespace) -> int:
    if not options.older_than >= 0:
        raise UsageError("--older-than: cannot be below 0; give a number of days")
    if options.action == "info":
        info = cache_info()
        holds = ", ".join(f"{kind}: {count}" for kind, count in info.counts.items())
        shared = f"{size(info.bytes)}, much of it hard links into uv's cache"
        document, lines = (
            dataclasses.asdict(info),
            rows([("path", str(info.path)), ("holds", holds), ("size", shared)], ""),
        )
    else:
        pruned = prune_cache(options.older_than)
        document = dataclasses.asdict(pruned)
        lines = [f"removed {counted(pruned.removed, 'environment')} ({size(pruned.bytes)}), kept {pruned.kept}"]
        lines += ["uv keeps its own copy of each package; `uv cache clean` frees those"] * bool(pruned.removed)
    if options.json:
        emit(document)
    else:
        print(*lines, sep="\n")
    return codes.EXPECTED
