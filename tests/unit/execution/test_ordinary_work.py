"""Everyday work on files gives what it gives without Reproof, on each kind of host, and changes nothing."""

import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.packages import commit
from tests.unit.execution.hosts import WITHOUT, judge_on, state_of

SCRIPT = """
import dbm.dumb, fcntl, glob, logging.handlers, mmap, multiprocessing, os, pathlib, shutil, sqlite3, subprocess, sys
import tarfile, tempfile, zipfile
def read(path):
    with open(path, "rb") as file:
        return file.read(12)
def shell(line):
    return subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE).stdout
def append(path):
    with open(path, "a") as file:
        file.write("+")
{body}
print("seen:", seen)
raise LookupError
"""
IN_PYTHON = {
    "a database with a write-ahead log": """
database = sqlite3.connect("data/runs.db")
database.execute("pragma journal_mode=wal")
database.execute("insert into runs values (2)")
database.commit()
seen = sqlite3.connect("data/runs.db").execute("select * from runs").fetchall()
""",
    "a new database in a linked folder": """
sqlite3.connect("data/new.db").execute("create table runs (a)")
seen = sorted(os.listdir("data"))
""",
    "a locked edit in place": """
with open("model.bin", "r+b") as file:
    fcntl.flock(file, fcntl.LOCK_EX)
    os.pwrite(file.fileno(), b"edit", 2)
    os.fsync(file.fileno())
seen = read("model.bin"), os.path.getsize("model.bin")
""",
    "a mapped file": """
with open("data/large.bin", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
    mapped[:4] = b"edit"
seen = read("data/large.bin")
""",
    "a moved folder": """
shutil.move("checkpoints", "data/old")
os.mkdir("checkpoints")
seen = sorted(glob.glob("data/old/**", recursive=True)), read("data/old/last/weights.bin")
""",
    "a removed and remade folder": """
shutil.rmtree("checkpoints")
os.makedirs("checkpoints/last")
seen = os.listdir("checkpoints/last")
""",
    "a copied folder": """
shutil.copytree("checkpoints", "backup", symlinks=True)
append("backup/last/weights.bin")
seen = os.path.getsize("backup/last/weights.bin"), os.path.getsize("checkpoints/last/weights.bin")
""",
    "an archive that is unpacked over files": """
with tarfile.open("rows.tar") as archive:
    archive.extractall("data")
seen = read("data/rows.csv")
""",
    "an archive that is packed": """
with tarfile.open(shutil.make_archive("packed", "tar", "checkpoints")) as archive:
    seen = sorted((member.name, member.type, member.size) for member in archive)
""",
    "a hard link": """
os.link("model.bin", "best.bin")
append("best.bin")
seen = os.path.getsize("model.bin"), os.stat("best.bin").st_nlink
""",
    "a link to the latest": """
os.symlink("checkpoints/last", "next")
os.replace("next", "latest")
append("latest/weights.bin")
seen = os.readlink("latest"), os.path.getsize("checkpoints/last/weights.bin")
""",
    "an atomic write into a linked folder": """
with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as draft:
    draft.write("new")
os.replace(draft.name, "data/rows.csv")
seen = read("data/rows.csv"), read("../disk/rows.csv")
""",
    "a pool of workers": """
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(append, ["data/rows.csv"] * 3)
with multiprocessing.get_context("fork").Manager() as manager:
    seen = read("data/rows.csv"), list(manager.list([1]))
""",
    "a rotated log": """
handler = logging.handlers.RotatingFileHandler("train.log", backupCount=2)
handler.doRollover()
seen = sorted(glob.glob("train.log*")), read("train.log.1")
""",
    "a reader that follows a writer": """
reader = open("train.log")
reader.read()
append("train.log")
seen = reader.read()
""",
}
WITH_PROGRAMS = {
    "a shell": """
seen = shell("sed -i s/1/9/ data/rows.csv && mv train.log data/ && cp -r checkpoints c && cat data/*.csv data/*.log")
""",
    "find": """
seen = shell("find checkpoints -type f -delete && find checkpoints | sort")
""",
    "gzip": """
seen = shell("gzip model.bin && gunzip model.bin.gz && wc -c model.bin")
""",
    "git's status": """
seen = shell("git status --porcelain && git describe --always --dirty=-dirty | grep -c dirty || true")
""",
    "git in a subfolder": """
os.chdir("checkpoints")
seen = [shell("git status --porcelain") for _ in range(2)], len(shell("git rev-parse HEAD"))
""",
    "a commit": """
append("train.log")
shell("git -c user.name=a -c user.email=a@example.invalid commit -qam more && git gc -q")
seen = shell("git log --format=%s --name-status -1")
""",
    "a clean-up by git": """
append("train.log")
seen = shell("git reset -q --hard && git clean -qfdx && ls -I bug.py && cat train.log")
""",
}


def lay_out(top):
    """A project with its data on another disk, and files too large for a mirror to copy ahead."""
    project, disk = top / "work", top / "disk"
    (project / "checkpoints/last").mkdir(parents=True)
    disk.mkdir()
    (project / "data").symlink_to("../disk")
    for large in (project / "model.bin", project / "checkpoints/last/weights.bin", disk / "large.bin"):
        large.write_bytes(b"w" * 5 * 2**20)
    (disk / "rows.csv").write_text("3,4\n")
    with tarfile.open(project / "rows.tar", "w") as archive:
        archive.add(disk / "rows.csv", "rows.csv")
    (disk / "rows.csv").write_text("1,2\n")
    with closing(sqlite3.connect(disk / "runs.db")) as database:
        database.executescript("create table runs (a); insert into runs values (1)")
    commit(project, "first", {"train.log": "epoch 1\n", ".gitignore": "bug.py\ncheckpoints\n"})
    return project


def seen_in(output):
    return output.partition("seen: ")[2].partition("\n")[0]


@pytest.mark.slow
@pytest.mark.parametrize("host", WITHOUT)
@pytest.mark.parametrize("work", IN_PYTHON | WITH_PROGRAMS)
def test_it_gives_what_it_gives_without_reproof(user, tmp_path, host, work):
    script = SCRIPT.format(body=(IN_PYTHON | WITH_PROGRAMS)[work])
    plain = subprocess.run([sys.executable, "-c", script], cwd=lay_out(tmp_path / "plain"), capture_output=True)
    assert seen_in(plain.stdout.decode()), plain.stderr
    shutil.rmtree(tmp_path / "plain")
    trees = [*lay_out(tmp_path).iterdir(), tmp_path / "disk"]
    before = state_of(*trees)
    answer = judge_on(host, user, script, "--raises", "LookupError")
    assert state_of(*trees) == before
    if host == "guard" and work in WITH_PROGRAMS:
        assert "which this host cannot confine" in answer["reason"]
    else:
        assert answer["verdict"] == "reproduced", answer["reason"]
        assert seen_in(Path(answer["log"]).read_text()) == seen_in(plain.stdout.decode())
