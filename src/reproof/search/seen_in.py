"""For a bug in the project's own code. The header's `seen-in` has the files in which the script's last call failed.

The failing side is the code that those files had then. Where git no longer has it, the header is its record.
"""

import os
from pathlib import Path

from reproof.errors import UsageError
from reproof.execution.result import RunResult
from reproof.protocol.sites import Role, digest_of
from reproof.repro.bug import Evidence, NeededCall
from reproof.repro.values import Repro

_MOST_COMMITS = 50  # of one file, among which its old text is looked for


def changed_files(repro: Repro) -> list[str]:
    files = [(name, repro.root / name, digest) for name, digest in repro.seen_in]
    return [name for name, path, digest in files if path.is_file() and digest_of(path.read_bytes()) != digest]


def old_texts(repro: Repro) -> tuple[tuple[Path, str], ...] | None:
    """Of the files that have changed. None unless git has them all."""
    texts = []
    for name in changed_files(repro):
        path = repro.root / name
        text = _committed_text(repro.root, name, dict(repro.seen_in)[name])
        if text is None or path.resolve() != path:  # a file behind a link cannot be replaced
            return None
        texts.append((path, text))
    return tuple(texts)


def _committed_text(root: Path, name: str, digest: str) -> str | None:
    from reproof.environments.checkout.git import git  # most runs need no git

    try:
        commits = git(root, "rev-list", f"--max-count={_MOST_COMMITS}", "HEAD", "--", f":(literal){name}").split()
        texts = (git(root, "cat-file", "blob", f"{commit}:./{name}") for commit in commits)
        return next((text for text in texts if digest_of(os.fsencode(text)) == digest), None)
    except UsageError:  # there is no repository, or the file was once deleted
        return None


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
