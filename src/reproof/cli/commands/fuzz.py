from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, flag_words, override_words, read_overrides, shell_line
from reproof.cli.documents import emit, finding_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import finding_lines, target_word
from reproof.cli.text import coloured, counted, one_line, rows, short_path
from reproof.commands.fuzz.fuzz import fuzz
from reproof.commands.fuzz.results import Effort

_HEADLINES = {True: ("nothing found", "absent"), False: ("found", "reproduced"), None: ("cannot tell", "different")}


def add_arguments(parser: Parser) -> None:
    add, usual = parser.add_argument, Effort()
    add("target", metavar="TARGET")
    add("--seconds", type=float, default=usual.seconds, metavar="N", help="limit after imports, shrinking included")
    add("--examples", type=int, metavar="N", help="sequences to try (default: 200, and on until every order is tried)")
    add("--seed", type=int, default=usual.seed, metavar="N")
    add("--keep-going", action="store_true", help="look for other bugs after the first")
    add("--fresh", action="store_true", help="replay no saved finding")
    add("--out", type=Path, metavar="DIR", help="save findings here, not in the cache")
    add_overrides(parser)


def execute(options: Namespace) -> int:
    keys = ("seconds", "examples", "seed", "keep_going", "fresh", "out")
    given = {key: getattr(options, key) for key in keys if getattr(options, key) is not None}
    effort, overrides = Effort(**given, finish_orders=options.examples is None), read_overrides(options)
    with showing_progress() as progress:
        result = fuzz(options.target, effort, overrides, progress)
    if options.json:
        facts = {key: getattr(result, key) for key in ("examples", "problem", "out_of_time", "notes", "log")}
        facts["covered"] = result.covered and asdict(result.covered)
        findings = list(map(finding_document, result.findings))
        emit(
            {"repro": result.repro.name, "findings": findings, "seed": effort.seed, "seconds": round(result.seconds, 3)}
            | facts
        )
        return codes.for_answer(result.clean)

    chosen = [
        (key, given[key])
        for key in keys[:3]
        if key in given and (key == "examples" or given[key] != getattr(Effort(), key))
    ]
    again = ["reproof", "fuzz", target_word(result.repro), *flag_words(chosen), *override_words(overrides)]
    tried = counted(result.examples, "example") + ", when time ran out" * result.out_of_time
    print(
        f"{one_line(result.repro.name)}: {coloured(*_HEADLINES[result.clean])} after {tried} ({result.seconds:.1f} s)"
    )
    closing = [("again", shell_line(again)), ("log", short_path(result.log) if result.log else "")]
    covered = str(result.covered) if result.covered and (effort.keep_going or not result.findings) else ""
    print(
        *rows([("why", result.problem or ""), ("covered", covered), ("note", "\n".join(result.notes)), *closing]),
        sep="\n",
    )
    # The script's header has the rest of the environment.
    own_code = replace(overrides, requirements=(), env=None, python=None)
    for finding in result.findings:
        command = ["reproof", "run", str(finding.script), *override_words(own_code)]
        print(*finding_lines(finding), *rows([("run it", shell_line(command))]), sep="\n")
    return codes.for_answer(result.clean)
