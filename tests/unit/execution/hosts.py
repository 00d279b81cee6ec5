"""The kinds of host that a test can stand on, and what it needs to see that a tree is unchanged."""

import os
import shutil
import subprocess
import sys

from reproof.processes.host import HostKind, this_host
from tests.user import HERE, finish

WITHOUT = {
    "overlays": "",
    "ordinary user's overlays": "",
    "landlock": "overlay",
    "supervisor": "overlay,landlock",
    "guard": "overlay,landlock,seccomp",
}
WALLED = ["overlays", "ordinary user's overlays", "landlock"]
# Root becomes user 1000 in a namespace. It keeps its files, and gets overlays only as an ordinary user does.
AS_ORDINARY_USER = [shutil.which("unshare"), "--user", "--map-user=1000", "--map-group=1000"]


def has_overlays(host):
    """The machine that runs the tests may have none, and then falls back as a user's would."""
    return not WITHOUT[host] and this_host().kind == HostKind.OVERLAYS


def command_on(host, user, *words):
    user.variables["REPROOF_WITHOUT"] = WITHOUT[host]
    if host != "ordinary user's overlays" or os.geteuid() != 0 or not has_overlays(host):
        return user(*words)
    command = [*AS_ORDINARY_USER, sys.executable, "-m", "reproof", *user.allowing_writes(words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return finish(subprocess.Popen(command, env=user.variables, cwd=user.folder, **pipes))


def judge_on(host, user, body, *words, header=None):
    return command_on(host, user, "run", "--json", user.write("bug.py", body, header), *HERE, *words)


def state_of(*folders):
    """All that a user could notice about the files. The time of the last change of any kind covers the attributes."""
    state = {}
    for path in (path for folder in folders for path in (folder, *folder.rglob("*"))):
        status = path.lstat()
        content = path.read_bytes() if path.is_file() and status.st_size < 1000 else None
        state[path] = (content, status.st_mode, status.st_size, status.st_nlink, status.st_mtime_ns, status.st_ctime_ns)
    return state
