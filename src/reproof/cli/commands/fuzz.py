from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, flag_words, override_words, read_overrides, shell_line
from reproof.cli.documents import Document, cause_keys, emit, finding_document, public_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import finding_lines, target_word
from reproof.cli.text import coloured, counted, one_line, rows, short_path
from reproof.commands.fuzz.fuzz import fuzz
from reproof.commands.fuzz.results import Effort, Fuzzing
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.secrets import Secrets

# By whether the campaign was clean: the words, and the verdict whose colour they have.
_HEADLINES = {True: ("nothing found", "absent"), False: ("found", "reproduced"), None: ("cannot tell", "different")}
_DEFAULT = Effort()


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("target", metavar="TARGET")
    add("--seconds", type=float, default=_DEFAULT.seconds, metavar="N", help="limit after imports, shrinking included")
    add("--examples", type=int, metavar="N", help="sequences to try (default: 200, and on until every order is tried)")
    add("--seed", type=int, default=_DEFAULT.seed, metavar="N")
    add("--keep-going", action="store_true", help="look for other bugs after the first")
    add("--fresh", action="store_true", help="replay no saved finding")
    add("--out", type=Path, metavar="DIR", help="save findings here, not in the cache")
    add_overrides(parser)


def execute(options: Namespace) -> int:
    effort = _read_effort(options)
    overrides = read_overrides(options)
    with showing_progress() as progress:
        result = fuzz(options.target, effort, overrides, progress=progress)
    secrets = Secrets(overrides, result.repro)
    if options.json:
        emit(public_document(_document(result, effort), secrets))
    else:
        lines = [*_summary(result, effort, overrides), *_findings(result, overrides)]
        print(*map(secrets.hide, lines), sep="\n")
    return codes.for_answer(result.clean)


def _read_effort(options: Namespace) -> Effort:
    return Effort(
        seconds=options.seconds,
        examples=_DEFAULT.examples if options.examples is None else options.examples,
        finish_orders=options.examples is None,
        seed=options.seed,
        keep_going=options.keep_going,
        fresh=options.fresh,
        out=options.out,
    )


def _document(result: Fuzzing, effort: Effort) -> Document:
    return {
        "repro": result.repro.name,
        "findings": list(map(finding_document, result.findings)),
        "seed": effort.seed,
        "seconds": round(result.seconds, 3),
        "examples": result.examples,
        "problem": result.problem,
        **cause_keys(result.cause),
        "out_of_time": result.out_of_time,
        "notes": result.notes,
        "log": result.log,
        "covered": result.covered and asdict(result.covered),
    }


def _summary(result: Fuzzing, effort: Effort, overrides: Overrides) -> list[str]:
    tried = counted(result.examples, "example")
    if result.out_of_time:
        tried += ", when time ran out"
    answer = coloured(*_HEADLINES[result.clean])
    stopped_at_a_finding = result.findings and not effort.keep_going
    covered = str(result.covered) if result.covered and not stopped_at_a_finding else ""
    command = ["reproof", "fuzz", target_word(result.repro), *_effort_words(effort), *override_words(overrides)]
    facts = [
        ("why", result.problem or ""),
        ("covered", covered),
        ("note", "\n".join(result.notes)),
        ("again", shell_line(command)),
        ("log", short_path(result.log) if result.log else ""),
    ]
    return [f"{one_line(result.repro.name)}: {answer} after {tried} ({result.seconds:.1f} s)", *rows(facts)]


def _effort_words(effort: Effort) -> list[str]:
    return flag_words(
        [
            ("seconds", None if effort.seconds == _DEFAULT.seconds else effort.seconds),
            ("examples", None if effort.finish_orders else effort.examples),
            ("seed", None if effort.seed == _DEFAULT.seed else effort.seed),
        ]
    )


def _findings(result: Fuzzing, overrides: Overrides) -> list[str]:
    # A finding's own header has the requirements and the Python.
    flags = override_words(replace(overrides, requirements=(), env=None, python=None))
    lines = []
    for finding in result.findings:
        lines += finding_lines(finding)
        lines += rows([("run it", shell_line(["reproof", "run", str(finding.script), *flags]))])
    return lines
