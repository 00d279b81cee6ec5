"""Refuses to start other programs on a host where nothing would confine them. A Python of the run has its own guard."""

import errno
import os
import re
import shutil
import subprocess
import sys
from typing import Any, Mapping, NoReturn, Optional

from reproof.guest.confinement.incidents import IncidentLog
from reproof.guest.report import JOB_VARIABLE, PATH_ENTRY
from reproof.guest.watching.hooks import around
from reproof.protocol.confinement import GUARD_VARIABLE, Attempt

_STARTERS = ("system", "posix_spawn", "posix_spawnp", "spawnv", "spawnve", "startfile")
# Libraries run these as they are imported, to learn about the machine. None of them writes a file.
_ONLY_REPORTS = re.compile(
    r"(\S*[/\\])?(uname( -\w+)*|lscpu|nproc|ver|sw_vers( -+\w+)*|sysctl( -[an])?( [\w.]+)*|ldconfig -p|file -b \S+"
    r"|(cc|gcc|g\+\+|clang|clang\+\+|nvcc|rustc|git) (--version|-V)|lsb_release( -\w+)*)"
)
_VARIABLES = 4  # the place of `env` among the rest of the arguments of `Popen._execute_child`
_IGNORES_THE_GUARD = re.compile(r"-[a-zA-Z]*[IES][a-zA-Z]*")


def refuse_other_programs(log: IncidentLog) -> None:
    def refuse(program: Any = "", *_: Any, **__: Any) -> NoReturn:
        log.note(Attempt.PROGRAM, str(program))
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(program))

    def starting_a_child(start: Any, child: Any, command: Any, executable: Any, *rest: Any) -> Any:
        is_one_word = isinstance(command, (str, bytes, os.PathLike))
        words = [os.fsdecode(command)] if is_one_word else [os.fsdecode(word) for word in command]
        program = os.fsdecode(executable) if executable else words[0]
        is_missing = not is_one_word and shutil.which(program) is None and not os.path.exists(program)
        if is_missing and len(words) > 1:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)
        if not _ONLY_REPORTS.fullmatch(" ".join(words)) and not _is_guarded_python(program, words, rest[_VARIABLES]):
            refuse(program)
        return start(child, command, executable, *rest)

    def replacing_itself(replace: Any, program: Any, words: Any, *variables: Any) -> Any:
        if not _is_guarded_python(os.fsdecode(program), [os.fsdecode(word) for word in words], *variables):
            refuse(program)
        return replace(program, words, *variables)

    around(subprocess.Popen, "_execute_child")(starting_a_child)
    around(os, "execv")(replacing_itself)
    around(os, "execve")(replacing_itself)
    vars(subprocess)["_USE_POSIX_SPAWN"] = False
    for name in _STARTERS:
        if hasattr(os, name):
            setattr(os, name, refuse)


def _is_guarded_python(program: str, words: "list[str]", variables: Optional[Mapping[str, str]] = None) -> bool:
    if variables is None:
        variables = os.environ
    has_orders = JOB_VARIABLE in variables or GUARD_VARIABLE in variables
    if not has_orders or os.path.normcase(PATH_ENTRY) not in os.path.normcase(variables.get("PYTHONPATH", "")):
        return False
    if any(_IGNORES_THE_GUARD.fullmatch(word) for word in words[1:4]):
        return False
    pythons = (sys.executable, getattr(sys, "_base_executable", sys.executable))  # on Windows, these are two files
    return os.path.realpath(shutil.which(program) or program) in map(os.path.realpath, pythons)
