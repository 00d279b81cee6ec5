"""For a bug in the project's own code. The header's `seen-in` has the files in which the script's last call failed.

Once one of them has changed, the failing side is the old code, which is gone. The header is then its record.
"""

from reproof.execution.result import RunResult
from reproof.protocol.sites import Role, digest_of
from reproof.repro.bug import Evidence, NeededCall
from reproof.repro.values import Repro


def changed_files(repro: Repro) -> list[str]:
    files = [(name, repro.root / name, digest) for name, digest in repro.seen_in]
    return [name for name, path, digest in files if path.is_file() and digest_of(path.read_bytes()) != digest]


def last_call_of(result: RunResult) -> Evidence | None:
    """What a pass must show: that each call of the script's last statement gave its result."""
    repro = result.repro
    own = [file for file in result.observation.calls.files if file.path == repro.path.as_posix()]
    sites = [site for file in own for site in file.sites if site.role in (Role.USE, Role.CALL) and not site.function]
    if not sites or not repro.outline.is_script:
        return None
    line = max(site.line for site in sites)
    last = [site for site in sites if site.line == line]
    return Evidence(calls=tuple(NeededCall(site.key, repro.path.name, line, failed_there=True) for site in last))
