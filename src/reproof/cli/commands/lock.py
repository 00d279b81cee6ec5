from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser
from reproof.cli.documents import emit
from reproof.cli.progress import showing_progress
from reproof.cli.text import one_line
from reproof.commands.lock import LockResult, check_lock, lock
from reproof.errors import UsageError
from reproof.repro.targets import load, own_paths


def add_arguments(parser: Parser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="default: all of the nearest repros/ folder")
    parser.add_argument(
        "--check", action="store_true", help="write nothing; exit 1 if a lock is missing or out of date"
    )
    parser.add_argument("--refresh", action="store_true", help="take the newest releases that the header allows")
    parser.add_argument("--record", action="store_true", help="also run the repro, and keep the call that fails")


def execute(options: Namespace) -> int:
    if options.check and (options.refresh or options.record):
        raise UsageError("--check: writes nothing; leave out --refresh and --record")
    repros = [load(target) for target in options.targets or own_paths()]
    if not repros:
        raise UsageError("there are no repros in a repros/ folder here or above; name a file to lock")
    code = codes.EXPECTED
    for repro in repros:
        with showing_progress() as progress:
            if options.check:
                result = check_lock(repro)
            else:
                result = lock(repro, options.refresh, record=options.record, progress=progress)
        if options.json:
            emit({"repro": repro.name, "path": repro.lock_path, "written": result.written, "problems": result.problems})
        else:
            print(one_line(f"{repro.name}: {_state_of(result)}"))
        if result.problems:
            code = codes.OPPOSITE
    return code


def _state_of(result: LockResult) -> str:
    if result.problems:
        command = "reproof lock --record" if result.has_stale_record else "reproof lock"
        return "; ".join([*result.problems, f"run `{command}`"])
    state = "locked" if result.written else "up to date"
    if result.has_stale_record:
        return f"the pins are {state}, but the record of the failing call is not; add --record"
    return state
