import dataclasses
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser
from reproof.cli.documents import emit
from reproof.cli.text import rows, short_path, size
from reproof.commands.doctor import doctor


def add_arguments(parser: Parser) -> None:
    """It has none of its own."""


def execute(options: Namespace) -> int:
    found = doctor()
    if options.json:
        emit(dataclasses.asdict(found))
    else:
        facts = [
            ("reproof", f"{found.reproof}, with uv {found.uv}, on {found.platform} {found.machine}"),
            ("pythons", f"{', '.join(found.pythons)}; others are installed from conda-forge when needed"),
            ("compiler", found.compiler or "none: repros that preload C source are untestable"),
            ("cuda", ", ".join(found.cuda) or "none: --device cuda is untestable"),
            ("wine", found.wine or "none: --platform windows is untestable" * (found.platform != "windows")),
            ("indexes", ", ".join(found.indexes) or "none"),
            ("find-links", ", ".join(found.find_links)),
            ("network", found.index_problem or "every index answers"),
            ("cache", f"{short_path(found.cache)}, with {size(found.free_bytes)} free"),
            ("memory", f"a repro may use {found.memory_limit:.1f} GB"),
        ]
        print(*rows(facts, ""), sep="\n")
    return codes.ERROR if found.index_problem else codes.EXPECTED
