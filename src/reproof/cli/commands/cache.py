import dataclasses
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser
from reproof.cli.documents import emit
from reproof.cli.progress import showing_progress
from reproof.cli.text import counted, rows, size
from reproof.commands.cache import CacheInfo, Pruned, cache_info, prune_cache
from reproof.errors import UsageError


def add_arguments(parser: Parser) -> None:
    parser.add_argument("action", choices=("info", "prune"))
    parser.add_argument(
        "--older-than", type=float, default=0, metavar="DAYS", help="prune only what has been unused for this long"
    )


def execute(options: Namespace) -> int:
    if not options.older_than >= 0:  # so written that NaN is refused too
        raise UsageError("--older-than: cannot be below 0; give a number of days")
    with showing_progress() as progress:
        result = cache_info(progress) if options.action == "info" else prune_cache(options.older_than, progress)
    if options.json:
        emit(dataclasses.asdict(result))
    elif isinstance(result, CacheInfo):
        print(*_info_lines(result), sep="\n")
    else:
        print(_pruned_line(result))
    return codes.EXPECTED


def _info_lines(info: CacheInfo) -> list[str]:
    holds = ", ".join(f"{kind}: {count}" for kind, count in info.counts.items())
    taken = f"{size(info.bytes)}, of a limit of {info.limit:g} GB"
    return rows([("path", str(info.path)), ("holds", holds), ("size", taken)], "")


def _pruned_line(pruned: Pruned) -> str:
    return f"removed {counted(pruned.removed, 'environment')} ({size(pruned.bytes)}), kept {pruned.kept}"
