"""An isolated repro has no network, and reads only its own file, its environment and the system's files."""

import os
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.unit.execution.hosts import WALLED, command_on, has_overlays, judge_on
from tests.user import HERE

ISOLATED = "[tool.reproof]\nisolated = true\n"
SECRET = "a-made-up-secret"
HOSTS = ["overlays", "landlock"]
TRY_EACH = """
import ctypes, os, socket, subprocess
for attempt in {attempts!r}:
    try:
        print(eval(attempt))
    except Exception as error:
        print(type(error))
print("all were tried")
"""


def output_of(host, user, attempts, header=""):
    answer = judge_on(host, user, TRY_EACH.format(attempts=attempts), header=ISOLATED + header)
    output = Path(answer["log"]).read_text()
    assert "all were tried" in output
    return output


@pytest.mark.parametrize("host", WALLED)
def test_it_reads_none_of_the_users_files_or_variables(user, host):
    beside = user.write(".env", SECRET)
    user.write(SECRET)
    model = user.write("../hub/models--org--tiny/snapshots/1/config.json", SECRET).resolve()
    user.variables |= {"HF_HOME": str(user.folder.parent), "https_proxy": f"http://{SECRET}.invalid", "CFLAGS": SECRET}
    user.variables["PATH"] += f":/{SECRET}/bin"
    waiting = [sys.executable, "-c", "input()", SECRET]
    with subprocess.Popen(waiting, env={"TOKEN": SECRET}, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as mine:
        paths = [".env", str(beside), str(model), f"/proc/{mine.pid}/root{beside}"]
        paths += [f"/proc/{mine.pid}/environ", f"/proc/{mine.pid}/cmdline"]
        attempts = [f"open({path!r}).read()" for path in paths] + [f"os.system('cat {path}')" for path in paths]
        attempts += ["os.environ", "os.listdir()", f"os.listdir({str(user.folder)!r})", "'org/tiny'"]
        assert SECRET not in output_of(host, user, attempts)
    assert not list(Path(user.variables["REPROOF_CACHE_DIR"]).glob("**/models--*"))


@pytest.mark.parametrize("host", HOSTS)
def test_it_reaches_none_of_the_users_servers(user, host, monkeypatch):
    monkeypatch.chdir(user.folder)
    abstract = f"\0test-{os.urandom(4).hex()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as by_file,
        socket.socket(socket.AF_UNIX) as by_name,
    ):
        udp.bind(("127.0.0.1", 0))
        for server, address in ((by_file, "s"), (by_name, abstract)):
            server.bind(address)
            server.listen()
        attempts = [
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({str(user.folder / 's')!r})",
            f"socket.socket(socket.AF_UNIX).connect({abstract!r})",
        ]
        output_of(host, user, attempts)
        reached, _, _ = select.select([tcp, udp, by_file, by_name], [], [], 0)
        assert reached == []


@pytest.mark.parametrize("host", HOSTS)
def test_it_signals_none_of_the_users_processes(user, host):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as mine:
        output_of(host, user, [f"os.kill({mine.pid}, 15)", f"os.killpg({mine.pid}, 15)"])
    assert mine.returncode == 0


NEEDS = {
    "a file": ("open('data.csv')", "data.csv"),
    "a file, and swallows the error": ("try: open('data.csv')\nexcept OSError: pass", "data.csv"),
    "a file, through a program": ("import os\nos.system('cat data.csv')", "data.csv"),
    "a file, if it is there": ("import os\nif os.path.exists('data.csv'): int('x')", "data.csv"),
    "each file": ("import glob\nfor name in glob.glob('*.csv'): int('x')", "work"),
    "a module": ("import helper", "helper.py"),
    "a server": ("import socket\nsocket.create_connection(('127.0.0.1', {port}))", "network"),
}


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("need", NEEDS)
def test_where_it_needs_more_the_result_says_what_and_how_to_lift_the_key(user, index, host, need):
    user.write("data.csv")
    user.write("helper.py")
    body, named = NEEDS[need]
    port = index.url.rpartition(":")[2].partition("/")[0]
    answer = judge_on(host, user, body.format(port=port), "--raises", "OSError", header=ISOLATED)
    assert answer["verdict"] == "untestable"
    assert named in answer["reason"]
    assert "--no-isolated" in answer["reason"]


def test_the_flag_lifts_the_key(user):
    user.write("data.csv", "x")
    answer = user.judge("int(open('data.csv').read())", "--no-isolated", "--raises", "ValueError", header=ISOLATED)
    assert answer["verdict"] == "reproduced"


ORDINARY_WORK = """
import getpass, multiprocessing, os, pathlib, shutil, socket, ssl, subprocess, tempfile
from multiprocessing import shared_memory
os.makedirs("outputs/run", exist_ok=True)
pathlib.Path("outputs/run/a").write_text("x")
os.replace(tempfile.mkstemp()[1], "data.csv")
shutil.copy2("data.csv", os.path.expanduser("~/copy"))
socket.socket().close()
ssl.create_default_context()
shared_memory.SharedMemory(create=True, size=10).unlink()
with multiprocessing.get_context("fork").Manager() as manager, multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(abs, manager.list([-1])) == [1]
child = subprocess.Popen(["sleep", "600"])
child.terminate()
child.wait()
"""


@pytest.mark.slow
@pytest.mark.parametrize("host", WALLED)
def test_ordinary_work_needs_nothing_more(user, host):
    user.write("data.csv")
    user.write("outputs/old")
    answer = judge_on(host, user, ORDINARY_WORK, header=ISOLATED)
    assert answer["verdict"] == "absent", answer


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_a_module_of_tests_runs_beside_the_projects_settings(user, host):
    user.write("pyproject.toml")
    user.write("conftest.py", "import pytest\n@pytest.fixture\ndef folder(tmp_path): return tmp_path")
    body = "import pytest\n@pytest.mark.bug\ndef test_it({0}):\n    ({0} / 'a').touch()\n"
    assert judge_on(host, user, body.format("tmp_path"), header=ISOLATED)["verdict"] == "absent"
    assert "conftest.py" in judge_on(host, user, body.format("folder"), header=ISOLATED)["reason"]


@pytest.mark.parametrize("host", WALLED)
def test_with_namespaces_it_has_a_loopback_and_a_tmp_of_its_own(user, host):
    body = """
        import socket
        server = socket.create_server((socket.gethostbyname(socket.gethostname()), 0))
        socket.create_connection(server.getsockname())
        open("/tmp/a-file-of-the-run", "w")
    """
    verdict = judge_on(host, user, body, header=ISOLATED)["verdict"]
    assert verdict == ("absent" if has_overlays(host) else "untestable")
    assert not Path("/tmp/a-file-of-the-run").exists()


@pytest.mark.parametrize("host", HOSTS)
def test_it_reads_and_privately_changes_a_checkout(user, host):
    user.write("../app/settings.txt", "x")
    header = f'{ISOLATED}[tool.reproof.checkout]\nname = "app"\nfiles = ["settings.txt"]'
    body = """
        from reproof.guest import requested_checkout
        file = requested_checkout() / "settings.txt"
        open(file, "a").write("y")
        int(file.read_text())
    """
    script = user.write("bug.py", body, header)
    answer = command_on(host, user, "run", "--json", script, "--checkout", "../app", "--match", "'xy'")
    assert answer["verdict"] == "reproduced", answer
    assert (user.folder / "../app/settings.txt").read_text() == "x"


def test_a_stack_that_names_the_users_file_does_not_quote_it(user):
    secret = user.write("secret.txt", SECRET)
    answer = user.judge(f"import os\nexec(compile('os.abort()', {str(secret)!r}, 'exec'))", header=ISOLATED)
    assert "secret.txt" in answer.out
    assert SECRET not in answer.out + Path(answer["log"]).read_text()


def test_its_header_gets_no_library_preloaded(user):
    user.write("shim.so")
    answer = user.judge("int('1')", header=f'{ISOLATED}preload = ["shim.so"]')
    assert "wants shim.so" in answer["reason"]


@pytest.mark.parametrize("host", ["supervisor", "guard"])
def test_a_host_that_cannot_isolate_runs_nothing(user, host):
    answer = judge_on(host, user, f"open({str(user.outside / 'ran')!r}, 'w')", header=ISOLATED)
    assert answer["verdict"] == "untestable"
    assert "--no-isolated" in answer["reason"]
    assert not (user.outside / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_it_is_shrunk_with_a_new_folder_for_each_try(user, host):
    body = "import os\nos.mkdir('made')\nunused = 1\nint(str(os.listdir('made')))\n"
    script = user.write("bug.py", body, ISOLATED)
    answer = command_on(host, user, "shrink", script, "-o", "small.py", "--json", *HERE)
    assert answer.code == 0, answer
    assert "unused" not in (user.folder / "small.py").read_text()


def test_without_namespaces_a_socket_can_be_made_but_not_moved_to_a_real_interface(user):
    """An ordinary user's keeper has fewer rights than root's, so this needs running as both."""
    attempts = ["socket.socket().fileno() > 0", "socket.socket().setsockopt(1, socket.SO_BINDTODEVICE, b'lo')"]
    assert "True\n<class 'PermissionError'>\n" in output_of("landlock", user, attempts)
