"""Finds the reporter's platform. Paths in the traceback are trusted over prose."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reproof.commands.new.reports import prose
from reproof.protocol.failure import Frame

_PATHS = {
    "windows": re.compile(r"(?:.*\W)?[A-Za-z]:/|.*/[Ll]ib/site-packages/"),
    "macos": re.compile(r"/(?:Users|Library|Applications|System|Volumes|private|opt/homebrew|usr/local/Cellar)/"),
    "linux": re.compile(r"/(?:home|root|mnt|content|kaggle|workspace|opt/conda|usr/lib(?:64)?)/|.*/dist-packages/"),
}
_WINDOWS_FRAME = re.compile(r'File "?(?:[A-Za-z]:|~)\\')  # also of a compiled module, or of a traceback that is cut off
# The remaining patterns are searched in lower case. WSL is Linux, on whatever Windows.
_PLATFORM_NAME = re.compile(
    r"(?<![a-z])(?<![a-z][._])"
    r"(?:(?P<linux>(?:windows[ \w]{0,20}\W{1,3})?wsl|linux|ubuntu|debian|centos|fedora|rhel|colab)"
    r"|(?P<windows>(?<!sliding )(?<!rolling )windows(?! subsystem)|win(?:32|1[01]|_amd64)|msc v\.)"
    r"|(?P<macos>mac ?os|os ?x|darwin|macbook))(?![a-z])"
)
# A long log is searched much faster for this, which has none of the conditions above.
_CLUE = re.compile(r"win|wsl|linux|ubuntu|debian|centos|fedora|rhel|colab|msc v|mac ?os|macbook|os ?x|darwin")
_FIELD_LABEL = re.compile(
    r"(?:\b(?:os|platform|system|machine|environment)\b[^:\n]{0,70}|系统|环境)[:：=\n][^\n]{0,30}$|platform $"
)
_ONLY_THERE = re.compile(r"winerror|only (?:\w+ ){0,3}(?:on|under) (?:windows|mac)|windows.(?:only|specific)")
_CLAUSE_BREAK = re.compile(r"[,;，。\n]|\. |\bbut\b|\((?![^()]{0,8}\))")
_MOST_CLUES = 5000


class _NamedPlatform(NamedTuple):
    platform: str
    is_in_a_field: bool  # such as "OS:"


def find_platform(text: str, frames: Sequence[Frame]) -> tuple[str | None, list[str]]:
    named = list(_named_platforms(text.lower()))
    of_the_field = next((mention.platform for mention in named if mention.is_in_a_field), None)
    of_the_paths = _platform_of_paths(frames) or ("windows" if _WINDOWS_FRAME.search(text) else None)
    if of_the_paths and of_the_field not in (None, of_the_paths):
        note = f"the report says {of_the_field}, but the traceback's paths are of {of_the_paths}, which is used"
        return of_the_paths, [note]
    if of_the_paths or of_the_field:
        return of_the_paths or of_the_field, []
    in_prose = list(dict.fromkeys(mention.platform for mention in named))
    if not in_prose:
        return None, ["found no platform"]
    if len(in_prose) > 1:
        return None, [f"the report names {' and '.join(in_prose)}: the platform is left open"]
    return in_prose[0], []


def is_said_to_need(platform: str | None, text: str) -> bool:
    """Whether the report says that the bug needs its platform. Most only say what the reporter happens to use."""
    if platform == "linux":
        return False
    for clause in _CLAUSE_BREAK.split(text[:20_000].lower()):
        if _ONLY_THERE.search(clause) or ("linux" in clause and prose.says_it_works(clause)):
            return True
    return False


def _platform_of_paths(frames: Sequence[Frame]) -> str | None:
    """A compiled module's frames have the paths of the machine that built it, so only .py files count."""
    paths = dict.fromkeys(frame.path for frame in reversed(frames) if frame.path.endswith(".py"))
    for path in paths:
        for platform, pattern in _PATHS.items():
            if pattern.match(path):
                return platform
    return None


def _named_platforms(text: str) -> Iterator[_NamedPlatform]:
    """Without those that are said to work, or are a template's examples."""
    for name in _platform_names(text):
        before = text[max(0, name.start() - 80) : name.start()]
        after = text[name.end() : name.end() + 80]
        clause = f"{_CLAUSE_BREAK.split(before)[-1]} {_CLAUSE_BREAK.split(after)[0]}"
        if prose.says_it_works(clause) or prose.introduces_an_example(before):
            continue
        if name[0] == "windows" and not _means_the_system(before, after):
            continue
        if before.endswith("\n\n"):  # a heading and a blank line
            before = before.rstrip("\n") + "\n"
        yield _NamedPlatform(str(name.lastgroup), is_in_a_field=bool(_FIELD_LABEL.search(before)))


def _platform_names(text: str) -> Iterator[re.Match[str]]:
    end = 0
    for clue in itertools.islice(_CLUE.finditer(text), _MOST_CLUES):
        if clue.start() < end:
            continue
        if name := _PLATFORM_NAME.match(text, clue.start()):
            end = name.end()
            yield name


def _means_the_system(before: str, after: str) -> bool:
    """For the word "windows", which signal processing has too, as in "Windows correction is off"."""
    if re.search(r"\b(?:on|under|using) ?$", before) or re.match(r"[ -]?\d", after):
        return True
    starts_a_phrase = re.search(r"(?:^|[^a-z ]) ?$", before)
    qualifies_a_noun = re.match(r" (?!only|and|with)[a-z]{4}", after)
    return bool(starts_a_phrase) and not qualifies_a_noun
