"""nox sessions for a folder of repros. It needs only nox, so that `nox -l` works before anything is installed."""

import contextlib
import re
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import nox

from reproof.cli.commands import COMMANDS
from reproof.repro.header_table import read_table
from reproof.repro.requirements import name_of

_FRAMEWORKS = {"torch", "paddle", "tensorflow", "tensorflow-cpu", "jax", "jaxlib"}  # hundreds of megabytes at least
FindPython = Callable[[nox.Session], str]


def add_sessions(root: Path, python: FindPython = lambda _: sys.executable, taken: Collection[str] = ()) -> None:
    """Add a session for each module in `root`/repros, and one for each command.

    `python` gives an interpreter that has Reproof installed. A repro whose name is a command's, or is in
    `taken`, gets the session `repro-NAME`.
    """
    for path in sorted((root / "repros").glob("*.py")):
        if path.name.startswith(("_", ".")) or path.name == "conftest.py":
            continue
        name = f"repro-{path.stem}" if path.stem in {*COMMANDS, *taken} else path.stem
        _add_session(name, _summary(path), ["run", str(path.absolute()), "--own-tree"], python, _tags(path))
    for name, summary in COMMANDS.items():
        _add_session(name, f"reproof {name}: {summary}.", [name], python, tags=[])


def _add_session(name: str, summary: str, words: Sequence[str], python: FindPython, tags: list[str]) -> None:
    def session(session: nox.Session) -> None:
        command = [python(session), "-m", "reproof", *words, *session.posargs]
        with session.chdir(session.invoked_from):  # paths in the arguments are the user's
            # By default nox mixes progress into the JSON, and kills a command that is still wrapping up after Ctrl-C.
            outcome = session.run(*command, external=True, log=False, stderr=None, interrupt_timeout=30)
            if outcome is None:
                session.error("nothing was run, so there is no verdict; leave out --install-only")

    session.__doc__ = summary
    # The harness finds its own Python. If nox were asked for one and lacked it, it would skip the session and pass.
    nox.session(name=name, python=False, default=False, tags=tags)(session)


def _tags(path: Path) -> list[str]:
    """The names of its dependencies, and whether it needs a large framework."""
    try:
        dependencies = read_table(path.read_text(encoding="utf-8-sig")).get("dependencies", [])
        names = {re.sub("paddlepaddle.*", "paddle", name_of(requirement)) for requirement in dependencies}
    except (OSError, ValueError, TypeError):  # running it names the mistake
        return ["repro"]
    return ["repro", "heavy" if names & _FRAMEWORKS else "light", *sorted(names)]


def _summary(path: Path) -> str:
    """The first line of its docstring."""
    with contextlib.suppress(OSError, UnicodeError):
        source = path.read_text(encoding="utf-8-sig")
        if docstring := re.search(r'^r?"""\s*([^\n]*?)(?:"""|$)', source, re.MULTILINE):
            return "".join(filter(str.isprintable, docstring[1]))
    return f"Run the repro {path.stem}."
