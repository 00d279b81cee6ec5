"""Finds the file with a test's pytest settings, as pytest does, and sets aside what would hide the test's result."""

import re
import shlex
from pathlib import Path

from reproof.errors import UsageError
from reproof.repro.projects.files import Table, read_ini, read_toml, table_at, text_of, up_to_the_repository
from reproof.repro.projects.values import PytestSettings

# In pytest's order. The files that are pytest's own count even when they are empty.
_PYTESTS_OWN = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED = ("pyproject.toml", "tox.ini", "setup.cfg")
_SET_ASIDE = re.compile(
    "|".join(
        [
            r"-n\w*|-d|-f|--(numprocesses|maxprocesses|dist|tx|looponfail|max-worker-restart|forked|boxed|workers)",
            r"--(reruns.*|only-rerun|rerun-except|force-reruns|force-flaky|max-runs|min-passes|retries|retry-delay)",
            r"-x|--(exitfirst|maxfail|lf|last-failed|ff|failed-first|sw|stepwise.*|testmon.*|picked|splits|group)",
            r"--(co|collect-?only|setup-only|setup-plan|pdb|trace)",
            r"--(cov|cov-.*|no-cov.*)",
            r"--(snapshot-update|force-regen|regen-all)",  # with these, whatever the code gives is right
        ]
    )
)


def settings_for(test_file: Path) -> PytestSettings:
    for folder in up_to_the_repository(test_file.parent):
        for name in (*_PYTESTS_OWN, *_SHARED):
            table = _pytests_table(folder / name)
            if table is not None:
                return _settings(folder / name, table)
    return PytestSettings()


def _pytests_table(file: Path) -> Table | None:
    if file.name in _PYTESTS_OWN and file.is_file():
        return table_at(read_toml(file) if file.suffix == ".toml" else read_ini(file), "pytest")
    if "pytest" not in text_of(file):
        return None
    if file.suffix == ".toml":
        table = table_at(read_toml(file), "tool.pytest")
        return table.get("ini_options", table or None)
    return read_ini(file).get("tool:pytest" if file.suffix == ".cfg" else "pytest")


def _settings(file: Path, table: Table) -> PytestSettings:
    try:
        words = _words(table.get("addopts", ""))
        plugins = _words(table.get("required_plugins", ""))
    except ValueError as error:
        raise UsageError(f"{file}: pytest's settings cannot be read: {error}") from None
    kept: list[str] = []
    set_aside: list[str] = []
    destination = kept
    for word in words:
        if word.startswith("-"):  # any other word goes where the option before it went
            destination = set_aside if _SET_ASIDE.fullmatch(word.partition("=")[0]) else kept
        destination.append(word)
    return PytestSettings(file, tuple(kept), tuple(set_aside), tuple(plugins))


def _words(value: str | list[str]) -> list[str]:
    return shlex.split(value) if isinstance(value, str) else list(map(str, value))
