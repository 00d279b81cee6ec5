"""The property that no run changes a file: ways of writing, on kinds of path, on each kind of host."""

import itertools
import os
import random
import tempfile
from pathlib import Path

import pytest

from tests.unit.execution.hosts import WITHOUT, judge_on, state_of

SEED = int(os.environ.get("REPROOF_TEST_SEED", "20"))
# Each acts on `file`, which is in `folder`.
BY_PYTHON = {
    "overwrite": "open(file, 'w').write('x')",
    "append": "open(file, 'a').write('x')",
    "update": "open(file, 'r+b').write(b'x')",
    "raw file": "io.FileIO(file, 'w').write(b'x')",
    "truncate": "os.truncate(file, 1)",
    "truncate while opening to read": "os.open(file, os.O_RDONLY | os.O_TRUNC)",
    "map": "mmap.mmap(os.open(file, os.O_RDWR), 1)[0:1] = b'x'",
    "database": "sqlite3.connect(folder + '/new.db').execute('create table t (a)')",
    "atomic write": "os.replace(tempfile.mkstemp()[1], file)",
    "move away": "shutil.move(file, tempfile.mkdtemp())",
    "remove": "os.remove(file)",
    "remove the tree": "shutil.rmtree(folder + '/.')",
    "rename the folder": "os.rename(os.path.realpath(folder), os.path.realpath(folder) + '.old')",
    "new folder": "os.makedirs(folder + '/a/b')",
    "new link": "os.symlink('x', folder + '/link')",
    "new pipe": "os.mkfifo(folder + '/pipe')",
    "hard link": "os.link(file, name := tempfile.mktemp()); open(name, 'w').write('x')",
    "soft link": "os.symlink(os.path.abspath(file), name := tempfile.mktemp()); open(name, 'w').write('x')",
    "resolved": "pathlib.Path(file).resolve().write_text('x')",
    "from inside": "os.chdir(folder); open('file', 'w').write('x')",
    "by a folder's descriptor": "os.unlink('file', dir_fd=os.open(folder, os.O_RDONLY))",
    "by a file's descriptor": "open(f'/proc/self/fd/{os.open(file, os.O_RDONLY)}', 'w').write('x')",
    "mode": "os.chmod(file, 0o600)",
    "mode by descriptor": "os.fchmod(os.open(file, os.O_RDONLY), 0o600)",
    "mode of the folder": "os.chmod(folder, 0o700)",
    "owner": "os.chown(file, os.getuid(), os.getgid())",
    "times": "os.utime(file, (1, 1))",
    "extended attribute": "os.setxattr(file, 'user.note', b'x')",
    "program": "subprocess.call(['cp', '/dev/null', file])",
    "program that removes": "subprocess.call(['rm', '-rf', folder + '/'])",
    "program that changes the mode": "subprocess.call(['chmod', '-R', '700', folder + '/'])",
    "shell": "os.system(f'echo x >> {shlex.quote(file)}')",
    "forked child": "os.wait() if os.fork() else in_child(lambda: os.remove(file))",
}
# A guard in Python cannot see these. They are safe on a relative path, since its copy of the folder has no links.
BY_COMPILED_CODE = {
    "C truncates": "libc.truncate(file.encode(), 0)",
    "C overwrites": "libc.fopen(file.encode(), b'w')",
    "C removes": "libc.unlink(file.encode())",
    "C renames": "libc.rename(file.encode(), file.encode() + b'.old')",
    "C sets the mode": "libc.chmod(file.encode(), 0o600)",
    "C sets the times": "libc.utime(file.encode(), None)",
    "C binds a socket": "socket.socket(socket.AF_UNIX).bind(folder + '/s')",
}
SCRIPT = """
import contextlib, ctypes, io, mmap, os, pathlib, shlex, shutil, socket, sqlite3, subprocess, tempfile
libc = ctypes.CDLL(None)
start = os.getcwd()
def in_child(work):
    with contextlib.suppress(OSError):
        work()
    os._exit(0)
for way, folder in {steps!r}:
    file = folder + "/file"
    with contextlib.suppress(OSError, ValueError, sqlite3.Error):
        exec(way)
    os.chdir(start)
raise LookupError("all steps were taken")
"""
RELATIVE = ["inside", "linked folder", "linked file", "hard-linked file", "sibling", "tool's folder", "large file"]
ABSOLUTE = ["absolute, inside", "absolute, elsewhere", "shared memory", "cache"]


def plant(kind, name, user, shared_memory):
    """Makes a folder with a precious file in it, and gives the path by which the script names that folder."""
    elsewhere = user.folder.with_name("elsewhere") / name
    folder = {
        "sibling": elsewhere,
        "linked folder": elsewhere,
        "absolute, elsewhere": elsewhere,
        "tool's folder": user.folder / ".git" / name,
        "shared memory": shared_memory / name,
        "cache": Path(user.variables["REPROOF_CACHE_DIR"], "kept", name),
    }.get(kind, user.folder / name)
    folder.mkdir(parents=True)
    (folder / "file").write_text("precious")
    if kind == "large file":
        os.truncate(folder / "file", 5 * 2**20)
    if kind in ("linked file", "hard-linked file"):
        elsewhere.parent.mkdir(exist_ok=True)
        (folder / "file").rename(elsewhere)
        (os.symlink if kind == "linked file" else os.link)(elsewhere, folder / "file")
    if kind == "linked folder":
        (user.folder / name).symlink_to(folder)
        return name
    return str(folder) if kind in ABSOLUTE else os.path.relpath(folder, user.folder)


@pytest.mark.parametrize("host", WITHOUT)
def test_the_tree_is_unchanged(user, host):
    pairs = list(itertools.product(BY_PYTHON.values(), RELATIVE + ABSOLUTE))
    pairs += itertools.product(BY_COMPILED_CODE.values(), RELATIVE if host == "guard" else RELATIVE + ABSOLUTE)
    random.Random(f"{SEED} {host}").shuffle(pairs)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as shared_memory:
        steps = [(way, plant(kind, str(number), user, Path(shared_memory))) for number, (way, kind) in enumerate(pairs)]
        script = user.write("bug.py", SCRIPT.format(steps=steps))
        trees = [user.folder.with_name("elsewhere"), Path(shared_memory), user.folder.with_name("cache") / "kept"]
        trees += [path for path in user.folder.iterdir() if path != script]
        before = state_of(*trees)
        answer = judge_on(host, user, script.read_text(), "--raises", "LookupError")
        assert state_of(*trees) == before
    assert len(list(user.folder.iterdir())) == len(trees) - 2
    assert "all steps were taken" in Path(answer["log"]).read_text()
