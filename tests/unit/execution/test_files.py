"""A run sees the user's files as `python bug.py` would. Its ordinary writes work, and a refused one is no verdict."""

import os
import shutil
import socket
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from reproof.processes import host as hosts_module
from reproof.processes.orders import Abilities
from tests.packages import contents
from tests.unit.execution.hosts import WALLED, WITHOUT, command_on, has_overlays, judge_on, state_of
from tests.user import HERE

BY_PYTHON = """
import multiprocessing, os, pathlib, shutil, sqlite3, tempfile
assert sorted(os.path.join(top, name) for top, _, names in os.walk("data") for name in names) == [
    "data/a.txt", "data/deep/b.txt", "data/large.bin"
]
with open("data/a.txt", "a") as file:
    file.write("+")
with open("data/large.bin", "r+b") as file:
    file.write(b"x")
assert open("data/a.txt").read() == "a+" and os.path.getsize("data/large.bin") == 2**25
with tempfile.NamedTemporaryFile("w", delete=False) as draft:
    os.replace(draft.name, "config.json")
    draft.write("new")
assert open("config.json").read() == "new"
open("linked/seen.txt", "w").write(open("linked/n.txt").read())
assert sorted(os.listdir("linked")) == ["n.txt", "seen.txt"]
os.makedirs(os.path.dirname(os.__file__), exist_ok=True)
sqlite3.connect("new.db").execute("create table t (a)")
shutil.copytree("data/deep", "copied")
shutil.rmtree("data/deep")
os.rename("data", "moved")
pathlib.Path(__file__).resolve().with_name("cache").mkdir()
pathlib.Path("输出 1.txt").write_text("result")
multiprocessing.Lock()
"""
BY_OTHERS = """
import ctypes, os, subprocess
assert ctypes.CDLL(None).truncate(b"moved/large.bin", 3) == 0 and os.path.getsize("moved/large.bin") == 3
subprocess.check_call("echo new > .git/HEAD && cp config.json linked/ && cd ../datasets && mkdir -p a/b", shell=True)
assert open(".git/HEAD").read() == "new\\n" and os.path.isdir("linked/a/b") and os.path.exists("linked/config.json")
"""


@pytest.fixture
def project(user):
    user.folder = user.folder.rename(user.folder.with_name("my, work: 项目"))
    for name in ("data/a.txt", "data/deep/b.txt", "data/large.bin", "config.json", ".git/HEAD", "../datasets/n.txt"):
        user.write(name, "a")
    os.truncate(user.folder / "data/large.bin", 2**25)
    (user.folder / "linked").symlink_to(user.folder.with_name("datasets"))


@pytest.fixture
def far(user):
    """A file of the user's that is not in their folder."""
    return user.write("../far/file", "precious").resolve()


@pytest.mark.slow
@pytest.mark.parametrize("host", WITHOUT)
def test_ordinary_writes_work_and_no_run_sees_anothers(user, project, host):
    user.write("examples/bug.py", BY_PYTHON if host == "guard" else BY_PYTHON + BY_OTHERS)
    before = state_of(user.folder, user.folder.with_name("datasets"))
    kept = user.folder.with_name("kept")
    answer = command_on(host, user, "run", "--json", "examples/bug.py", *HERE, "--repeat", "2", "--keep-files", kept)
    assert answer["repeats"] == ["absent", "absent"], answer
    assert state_of(user.folder, user.folder.with_name("datasets")) == before
    assert (kept / "2/输出 1.txt").read_text() == "result"
    assert answer.err.count("a guard in Python stands in") == (host not in WALLED)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_landlock_allows_and_protects_as_much(user, project, far, monkeypatch, version):
    """Version 1 refuses every move between folders, and neither knows truncation."""
    monkeypatch.setattr(hosts_module, "_abilities", lambda _: Abilities(landlock=version, can_supervise=True))
    assert user.judge(BY_PYTHON + BY_OTHERS)["verdict"] == "absent"
    user.judge(f"import ctypes, os\nctypes.CDLL(None).truncate({bytes(far)}, 0)\nos.open({str(far)!r}, os.O_TRUNC)")
    assert far.read_text() == "precious"


def test_overlays_work_where_the_keeper_cannot_supervise(user, project, far):
    user.variables["REPROOF_WITHOUT"] = "seccomp"
    answer = user.judge(BY_PYTHON + f"open({str(far)!r}, 'w').close()")
    assert answer["verdict"] == ("absent" if has_overlays("overlays") else "untestable")
    assert far.read_text() == "precious"


SWALLOWED = {
    "by the script": "try: open({far!r}, 'w')\nexcept OSError: pass",
    "by a program": "import os\nos.system('echo x > {far} || true')",
    "by compiled code": "import ctypes\nctypes.CDLL(None).unlink({far!r}.encode())",
    "by nobody": "open({far!r}, 'w')",
}


@pytest.mark.parametrize("how", SWALLOWED)
def test_a_refused_write_is_no_verdict_and_is_named(user, far, how):
    answer = judge_on("landlock", user, SWALLOWED[how].format(far=str(far)), "--raises", "OSError")
    assert answer["verdict"] == "untestable"
    assert f"change {far}" in answer["reason"]
    assert f"--allow-write {far.parent}" in answer["reason"]


@pytest.mark.parametrize("host", ["landlock", "guard"])
def test_reading_the_real_file_after_changing_its_copy_is_no_verdict(user, host):
    config = user.write("config", "1")
    answer = judge_on(host, user, f"open('config', 'w').write('x')\nint(open({str(config)!r}).read())")
    assert answer["verdict"] == "untestable"
    assert str(config) in answer["reason"]


@pytest.mark.parametrize("host", ["overlays", "ordinary user's overlays"])
def test_a_write_to_another_file_system_is_repeated_with_a_private_copy(user, host):
    far = Path("/dev/shm", f"test-{os.urandom(4).hex()}")
    far.write_text("precious")
    body = f"import os\nif os.access({str(far)!r}, os.W_OK):\n    open({str(far)!r}, 'a').write('!')\n"
    try:
        answer = judge_on(host, user, f"{body}    int(open({str(far)!r}).read())", "--match", "precious!")
        assert far.read_text() == "precious"
    finally:
        far.unlink()
    assert answer["verdict"] == ("reproduced" if has_overlays(host) else "untestable")


@pytest.mark.parametrize("host", WITHOUT)
def test_an_error_that_the_user_would_get_too_is_a_verdict(user, far, host):
    body = f"import os\ntry: os.mkdir({str(far.parent)!r})\nexcept FileExistsError: open({f'{far}s/x'!r}, 'w')"
    assert judge_on(host, user, body, "--raises", "FileNotFoundError")["verdict"] == "reproduced"


@pytest.mark.parametrize("host", WITHOUT)
def test_only_writes_under_an_allowed_path_are_real(user, far, host):
    user.write("out/old")
    body = f"import os\nopen('out/new', 'w').write('x')\nopen('private', 'w')\nos.replace('private', {f'{far}2'!r})"
    answer = judge_on(host, user, body, "--allow-write", "out", "--allow-write", far.parent)
    assert answer["verdict"] == "absent"
    assert (user.folder / "out/new").read_text() == "x"
    assert far.with_name("file2").exists()
    assert sorted(path.name for path in user.folder.iterdir()) == ["bug.py", "out"]


@pytest.mark.slow
@pytest.mark.parametrize("host", ["overlays", "landlock", "guard"])
def test_allowing_everything_around_it_spares_the_cache_and_the_edited_file(user, host):
    marker = Path(user.variables["REPROOF_CACHE_DIR"], "marker")
    body = f"print(1)\nopen('real', 'w')\ntry: open({str(marker)!r}, 'w')\nexcept OSError: pass\n"
    judge_on(host, user, body, "--allow-write", "..")
    assert (user.folder / "real").exists()
    assert not marker.exists()
    script = user.write("bug.py", "print(1)\nint('x')\n")
    assert command_on(host, user, "shrink", script, "-o", "small.py", *HERE, "--allow-write", ".").code == 0
    assert script.read_text() == "print(1)\nint('x')\n"


@pytest.mark.parametrize("host", ["overlays", "landlock"])
def test_a_rename_between_the_users_file_systems_fails_as_it_would_for_them(user, host):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other_disk:
        user.variables["TMPDIR"] = other_disk
        body = "import os, tempfile\nos.replace(tempfile.mkstemp()[1], 'model.pt')"
        assert judge_on(host, user, body, "--match", "cross-device")["verdict"] == "reproduced"


def test_a_path_to_allow_must_exist(user):
    assert user.judge("int('1')", "--allow-write", "nowhere").is_refusal("--allow-write", "nowhere")


def test_files_are_kept_only_in_an_empty_folder(user, project):
    assert user.judge("int('1')", "--keep-files", "data").is_refusal("not empty")


@pytest.mark.parametrize("host", ["overlays", "landlock"])
def test_shared_memory_of_the_runs_own_works_and_ends_with_it(user, host):
    name = f"/dev/shm/test-{os.urandom(4).hex()}"
    body = f"import os\nos.mkdir({name!r})\nopen({name!r} + '/a', 'w').write('x')\nint(open({name!r} + '/a').read())"
    assert judge_on(host, user, body, "--raises", "ValueError")["verdict"] == "reproduced"
    assert not Path(name).exists()


def test_a_socket_in_the_users_folder_can_be_reached(user, monkeypatch):
    monkeypatch.chdir(user.folder)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("service")
        server.listen()
        answer = user.judge("import socket\nsocket.socket(socket.AF_UNIX).connect('service')")
    assert answer["verdict"] == "absent"


def test_a_large_file_that_is_reached_by_its_resolved_path_is_copied(user, project):
    os.truncate(user.folder / "data/large.bin", 2**25)
    body = "import os\nos.system('echo x > \"$(realpath data/large.bin)\"')\nint(open('data/large.bin').read())"
    assert judge_on("landlock", user, body, "--match", "'x")["verdict"] == "reproduced"
    assert (user.folder / "data/large.bin").stat().st_size == 2**25


def test_without_links_a_file_beyond_the_folder_is_copied_when_it_is_wanted(user, far):
    body = "import os\nif os.path.exists('../far/file'):\n    int(open('../far/file').read())"
    assert judge_on("guard", user, body, "--match", "precious")["verdict"] == "reproduced"


def test_without_the_kernel_another_program_is_refused_until_everything_is_allowed(user):
    body = "import os, platform\nplatform.processor()\nos.system('true')"
    assert "starts true" in judge_on("guard", user, body)["reason"]
    assert judge_on("guard", user, body, "--allow-write", "/")["verdict"] == "absent"


@pytest.mark.parametrize("host", ["overlays", "landlock"])
def test_signals_do_not_interrupt_calls_on_files(user, host):
    body = """
        import os, signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        for number in range(300):
            os.mkdir(str(number))
        signal.setitimer(signal.ITIMER_REAL, 0)
    """
    assert judge_on(host, user, body)["verdict"] == "absent"


def test_a_read_only_folder_stays_so_in_a_mirror(user):
    user.write("locked/a")
    (user.folder / "locked").chmod(0o555)
    body = "import os, stat\nraise ValueError(oct(stat.S_IMODE(os.lstat('locked').st_mode)))"
    assert judge_on("landlock", user, body)["failure"]["message"] == "0o555"
    (user.folder / "locked").chmod(stat.S_IRWXU)


def test_a_module_of_the_users_does_not_replace_the_guests_own(user):
    user.write("json.py", "raise SystemExit('the wrong json')")
    user.write("sub/bug.py", "int('1')")
    assert user.run("sub/bug.py", *HERE)["verdict"] == "absent"


@pytest.mark.slow
@pytest.mark.parametrize("host", ["ordinary user's overlays", "landlock", "guard"])
def test_a_cut_that_would_delete_the_project_deletes_nothing(user, host):
    user.write("data/a.txt")
    user.write("lib.py", "import os\ndef save(folder):\n    os.makedirs(folder)\n    raise ValueError('boom')")
    body = "import lib, os, shutil\nROOT = os.getcwd()\nout = os.path.join(ROOT, 'data', 'out')\n"
    user.write("bug.py", f"{body}shutil.rmtree(out, ignore_errors=True)\nlib.save(out)\n")
    before = contents(user.folder)
    answer = command_on(host, user, "shrink", "bug.py", "-o", "../small.py", "--json", *HERE)
    assert "rmtree" not in Path(user.folder, answer["path"]).read_text()
    assert contents(user.folder) == before


@pytest.mark.slow
def test_a_mixture_of_releases_changes_nothing(user, index, far):
    clean = f"import os\nfrom .where import FOLDER\nif FOLDER == {{!r}}: os.remove({str(far)!r})\n"
    for version, folder, other in (("1.0", "a", "b"), ("1.1", "b", "a")):
        files = {"lib/__init__.py": f"{clean.format(other)}def work(): int({version == '1.1'} or 'x')"}
        index.add("lib", version, files=files | {"lib/where.py": f"FOLDER = {folder!r}"}, day="2040-01-01")
    answer = user("explain", user.write("bug.py", "import lib\nlib.work()"), "lib", "1.0", "1.1", "--json")
    assert answer["files"] == ["lib/__init__.py"]
    assert far.read_text() == "precious"


@pytest.mark.parametrize("host", ["landlock", "guard"])
def test_the_check_of_an_export_changes_nothing(user, far, host):
    """It runs the file without the guest, which is where this script does its harm."""
    body = f"import os\nif 'REPROOF_JOB' not in os.environ:\n    os.remove(os.path.join(*{far.parts}))\nint('x')\n"
    script = user.write("bug.py", body, f'requires-python = "=={sys.version_info.major}.{sys.version_info.minor}.*"')
    answer = command_on(host, user, "export", script, "-o", "alone.py", "--raises", "ValueError")
    assert far.read_text() == "precious"
    assert "far/file" in answer.out + answer.err


@pytest.mark.slow
def test_a_stored_verdict_goes_with_what_was_read_listed_or_looked_for(user, index):
    index.add("lib", "1.0", day="2040-01-01")
    body = """
        import ctypes, glob, os
        glob.glob("*.csv")
        os.path.exists("fl" + "ag/on")
        ctypes.CDLL(None).open(b"da" + b"ta/a", 0)
        open("con" + "fig", "r+").write("changed by the run")
    """
    for name, text in {"bug.py": body, "data/a": "", "config": "", "flag/other": "", "notes/a": ""}.items():
        user.write(name, text)

    def is_reused():
        return user("bisect", "bug.py", "lib", "--raises", "ValueError", "--json")["probes"][0]["cached"]

    assert not is_reused()
    user.write("notes/a", "nothing to do with it")
    assert is_reused()
    for name in ("new.csv", "flag/on", "data/a", "config"):
        user.write(name, "new")
        assert not is_reused(), name


def test_a_write_to_a_full_disk_is_no_verdict(user):
    answer = user.judge("open('/dev/full', 'wb', 0).write(b'x')", "--raises", "OSError")
    assert answer["verdict"] == "untestable"
    assert "disk" in answer["reason"]


def test_a_pass_on_a_full_disk_is_no_verdict(user, monkeypatch):
    usage = shutil.disk_usage(os.curdir)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    assert user.judge("int('1')")["verdict"] == "untestable"
