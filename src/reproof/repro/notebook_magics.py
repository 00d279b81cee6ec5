"""The lines of a notebook that are not Python, and what is lost by leaving one out."""

import enum
import re

NOT_PYTHON = re.compile(r"(\s*)([\w, ]+= *(?=[!%]))?([!%?].*|[\w.*]+\?\??\s*|(?:pip3?|conda) +install\b.*)")
RUNS_ITS_CODE = re.compile(
    r"%%?(?P<name>time|timeit|prun|capture|memit)\b(?: +-[nrpls] *\w+| +-[a-zA-Z]\b)* *(?P<code>.*)"
)
WRITES_A_FILE = re.compile(r"""%%(?:writefile|file) +(?P<append>-a +)?["']?(?P<path>.+?)["']?""")
SETS_A_VARIABLE = re.compile(r"%(?:set_)?env +(?P<name>\w+) *[= ] *(?P<value>[^${]*)")
CHANGES_FOLDER = re.compile(r"""%cd +(?:-q +)?["']?(?P<path>[^${]+?)["']?""")
SHELL_CELLS = ("%%bash", "%%sh", "%%shell")

_HARMLESS_MAGIC = re.compile(
    r"%(matplotlib|autoreload|aimport|config|xmode|pdb|whos?|history|precision)\b.*|%(re)?load_ext +autoreload *(#.*)?"
    r"|%%(markdown|html|latex|javascript|js|svg)\b.*"
    r"|\?.*|[\w.*]+\?\??\s*"
)
_PYTHON = r"(?:(?:python[\d.]*|\{sys\.executable\}) +-m +)?"
_INSTALLS = re.compile(
    rf"(sudo +)?{_PYTHON}(pip3?|uv( +pip)?|conda|mamba|micromamba|apt|apt-get)"
    r"( +-\S+)* +(install|uninstall|add|update)\b.*"
)
_ONLY_LOOKS = re.compile(
    r"(ls|pwd|cat|head|tail|grep|wc|echo|which|df|du|free|uname|lscpu|nvidia-smi|nvcc +--version"
    rf"|{_PYTHON}(pip3?|conda) +(list|show|freeze|info)|python3? +(-V|--version))(\s[^>{{]*)?"
)


class MagicEffect(enum.Enum):
    NONE = enum.auto()
    INSTALLS = enum.auto()  # and nothing else. Reproof installs the packages itself
    UNKNOWN = enum.auto()


def effect_of(line: str) -> MagicEffect:
    if _HARMLESS_MAGIC.fullmatch(line):
        return MagicEffect.NONE
    command_line = line.lstrip("!%").strip()
    if command_line.startswith("#"):
        return MagicEffect.NONE
    if re.search(r"`|[$<]\(", command_line):  # it runs another command for its output
        return MagicEffect.UNKNOWN
    command_line = re.sub(r"\d?>&\d|[\d&]?> */dev/null", "", command_line)
    commands = filter(None, map(str.strip, re.split(r"[;|&]", command_line)))
    others = [command for command in commands if not _ONLY_LOOKS.fullmatch(command)]
    if not others:
        return MagicEffect.NONE
    return MagicEffect.INSTALLS if all(map(_INSTALLS.fullmatch, others)) else MagicEffect.UNKNOWN
