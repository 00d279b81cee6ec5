"""Requirements as a user types them after --with."""

import re
from pathlib import Path

from reproof.errors import UsageError
from reproof.repro import requirements
from reproof.repro.credentials import redact

_LIST_NAME = re.compile(r"(?i)[^=<>@]*\.(txt|in|lock|toml|cfg|json|yml)|(.*[/\\].*|env.*|conda.*)\.yaml|requirements")
_INSTALLABLE_URL = re.compile(r"git\+|[^#?]*\.whl([#?]|$)")


def read_requirements(typed: tuple[str, ...], flag: str = "--with") -> tuple[str, ...]:
    """Where two name one package, the later counts."""
    by_name = {}
    for text in typed:
        requirement = _read_requirement(text, flag)
        by_name[requirements.name_of(requirement)] = requirement
    return tuple(by_name.values())


def _read_requirement(typed: str, flag: str) -> str:
    if typed.endswith(".whl") and "://" not in typed:
        typed = _requirement_for_wheel(typed, flag)
    elif _names_a_file(typed):
        raise UsageError(f"{flag}: {redact(typed)} is a file, not a package; give a list of packages with -r FILE")
    elif typed.startswith("git+"):
        raise UsageError(f"{flag}: {redact(typed)} needs a name; write 'NAME @ git+...', and add --build NAME")

    try:
        requirement = requirements.parse(typed)
    except ValueError as error:
        raise UsageError(f"{flag}: {redact(str(error))}") from None
    url = requirements.url_of(requirement)
    if url and not _INSTALLABLE_URL.match(url):
        raise UsageError(f"{flag}: {redact(url)} is not a wheel; build one, and give its path")
    return requirement


def _requirement_for_wheel(typed: str, flag: str) -> str:
    path = Path(typed).expanduser()
    if not path.is_file():
        raise UsageError(f"{flag}: there is no file {typed}; give a wheel's path, or a requirement")
    name = path.name.partition("-")[0]
    return f"{name} @ {path.resolve().as_uri()}"


def _names_a_file(typed: str) -> bool:
    if _LIST_NAME.fullmatch(typed.strip()):
        return True
    looks_like_a_path = ("/" in typed or "\\" in typed) and "@" not in typed
    return looks_like_a_path and Path(typed).expanduser().is_file()
