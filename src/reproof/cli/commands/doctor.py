import dataclasses
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser
from reproof.cli.documents import emit
from reproof.cli.text import rows, short_path, size
from reproof.commands.doctor import Diagnosis, doctor
from reproof.processes.host import HostKind

_CONFINEMENT = {
    HostKind.OVERLAYS: "by overlays",
    HostKind.LANDLOCK: "by Landlock",
    HostKind.SUPERVISOR: "by the supervisor alone",
    HostKind.GUARD: "by the guard",
}
_CAN_ISOLATE = "works: a stranger's code gets no network and none of your files"
_CANNOT_ISOLATE = "none: an isolated repro is untestable until you add --no-isolated"


def add_arguments(parser: Parser) -> None:
    """It has none of its own."""


def execute(options: Namespace) -> int:
    diagnosis = doctor()
    if options.json:
        emit(dataclasses.asdict(diagnosis))
    else:
        print(*rows(_facts(diagnosis), indent=""), sep="\n")
    return codes.ERROR if diagnosis.index_problem else codes.EXPECTED


def _facts(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    without_wine = "" if diagnosis.platform == "windows" else "none: --platform windows is untestable"
    compiler = diagnosis.compiler or "none: repros that preload C source are untestable"
    cuda = ", ".join(diagnosis.cuda) or "none: --device cuda is untestable"
    confinement = [_CONFINEMENT[diagnosis.confinement], diagnosis.confinement_weakness]
    isolation = _CAN_ISOLATE if diagnosis.can_isolate else _CANNOT_ISOLATE
    return [
        ("reproof", f"{diagnosis.reproof}, with uv {diagnosis.uv}, on {diagnosis.platform} {diagnosis.machine}"),
        ("pythons", f"{', '.join(diagnosis.pythons)}; others are installed from conda-forge when needed"),
        ("compiler", compiler),
        ("cuda", cuda),
        ("wine", diagnosis.wine or without_wine),
        ("confined", "; ".join(filter(None, confinement))),
        ("isolation", isolation),
        ("indexes", ", ".join(diagnosis.indexes) or "none"),
        ("find-links", ", ".join(diagnosis.find_links)),
        ("network", diagnosis.index_problem or "every index answers"),
        ("cache", f"{short_path(diagnosis.cache)}, with {size(diagnosis.free_bytes)} free"),
        ("memory", f"a repro may use {diagnosis.memory_limit:.1f} GB"),
    ]
