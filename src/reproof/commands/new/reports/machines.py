"""Finds the reporter's Python and platform. Paths in the traceback are trusted over prose."""

import itertools
import re
from collections.abc import Iterator, Sequence

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.cleaning import is_example
from reproof.commands.new.reports.versions import Versions, Weight
from reproof.protocol.failure import Frame

_PYTHON_IN_PATH = re.compile(
    r"(?i)[/\\](?:lib(?:64)?[/\\]python|python@|cpython-|Python\.framework/Versions/|PythonSoftwareFoundation\.Python\.)"
    r"([23])\.(\d{1,2})\b|[/\\]Python([23])(\d{1,2})(?:-\d\d)?[/\\]"
)
_PATHS = {
    "windows": re.compile(r"(?:.*\W)?[A-Za-z]:/|.*/[Ll]ib/site-packages/"),
    "macos": re.compile(r"/(?:Users|Library|Applications|System|Volumes|private|opt/homebrew|usr/local/Cellar)/"),
    "linux": re.compile(r"/(?:home|root|mnt|content|kaggle|workspace|opt/conda|usr/lib(?:64)?)/|.*/dist-packages/"),
}
# Searched in lower case. WSL is Linux, on whatever Windows.
_WORDS = re.compile(
    r"(?<![a-z])(?<![a-z][._])"
    r"(?:(?P<linux>(?:windows[ \w]{0,20}\W{1,3})?wsl|linux|ubuntu|debian|centos|fedora|rhel|colab)"
    r"|(?P<windows>(?<!sliding )(?<!rolling )windows(?! subsystem)|win(?:32|1[01]|_amd64)|msc v\.)"
    r"|(?P<macos>mac ?os|os ?x|darwin|macbook))(?![a-z])"
)
# A long log is searched much faster without the conditions above.
_CLUE = re.compile(r"win|wsl|linux|ubuntu|debian|centos|fedora|rhel|colab|msc v|mac ?os|macbook|os ?x|darwin")
_FIELD = re.compile(
    r"(?:\b(?:os|platform|system|machine|environment)\b[^:\n]{0,70}|系统|环境)[:：=\n][^\n]{0,30}$|platform $"
)
_ONLY = re.compile(r"winerror|only (?:\w+ ){0,3}(?:on|under) (?:windows|mac)|windows.(?:only|specific)")
_CLAUSE = re.compile(r"[,;，。\n]|\. |\bbut\b|\((?![^()]{0,8}\))")
_MOST = 5000  # mentions that are looked at


def find_python(text: str, frames: Sequence[Frame], versions: Versions) -> tuple[str | None, list[str]]:
    said = [each.version for each in versions.of(["python", "cpython"]) if each.weight > Weight.ASIDE]
    stated = [short[0] for version in said if (short := re.match(r"(?:2\.[67]|3\.[1-3]?\d)(?!\d)", version))]
    found = list(dict.fromkeys(_pythons_in("\n".join(frame.path for frame in frames)) + stated or _pythons_in(text)))
    if not found:
        return None, ["found no Python version: requires-python is left open"]
    release = next((each for each in said if re.fullmatch(rf"{found[0]}\.\d+", each)), found[0])
    if len(found) > 1:
        return release, [f"the report gives Python as both {found[0]} and {', '.join(found[1:5])}; {found[0]} is used"]
    return release, []


def _pythons_in(text: str) -> list[str]:
    return [f"{found[1] or found[3]}.{int(found[2] or found[4])}" for found in _PYTHON_IN_PATH.finditer(text)]


def find_platform(text: str, frames: Sequence[Frame]) -> tuple[str | None, list[str]]:
    # A compiled module's frames have the paths of the machine that built it.
    paths = dict.fromkeys(frame.path for frame in reversed(frames) if frame.path.endswith(".py"))
    shown = [name for path in paths for name, pattern in _PATHS.items() if pattern.match(path)]
    fields, mentions = _stated(text.lower())
    found = list(dict.fromkeys(shown[:1] + fields[:1] or mentions))
    if not found:
        return None, ["found no platform"]
    if len(found) == 1:
        return found[0], []
    if shown:
        return found[0], [f"the report says {found[1]}, but the traceback's paths are of {found[0]}, which is used"]
    return None, [f"the report names {' and '.join(found)}: the platform is left open"]


def needs_platform(text: str, platform: str | None) -> bool:
    """Whether the report says so. Most only say what the reporter happens to use."""
    clauses = _CLAUSE.split(text[:20_000].lower())
    return platform != "linux" and any(
        _ONLY.search(each) or ("linux" in each and prose.works(each)) for each in clauses
    )


def _mentions(text: str) -> Iterator[re.Match[str]]:
    end = 0
    for clue in itertools.islice(_CLUE.finditer(text), _MOST):
        if clue.start() >= end and (found := _WORDS.match(text, clue.start())):
            end = found.end()
            yield found


def _stated(text: str) -> tuple[list[str], list[str]]:
    """The platforms named in a field such as "OS:", and all named platforms that are not said to work."""
    fields, mentions = [], []
    for found in _mentions(text):
        before, after = text[max(0, found.start() - 80) : found.start()], text[found.end() : found.end() + 80]
        clause = f"{_CLAUSE.split(before)[-1]} {_CLAUSE.split(after)[0]}"
        opens = r"|^|[^a-z ]" * (not re.match(r" (?!only|and|with)[a-z]{4}", after))
        is_noun = found[0] == "windows" and not re.search(rf"(?:\bon|\bunder|\busing{opens}) ?$", before)
        if prose.works(clause) or (is_noun and not re.match(r"[ -]?\d", after)):
            continue
        if is_example(before):
            continue
        mentions.append(found.lastgroup or "")
        if _FIELD.search(before.rstrip("\n") + "\n" if before.endswith("\n\n") else before):
            fields.append(mentions[-1])
    return fields, mentions
