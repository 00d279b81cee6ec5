"""`matrix --scheduler` on a real Dask scheduler and two workers, which have folders and caches of their own."""

import json
import subprocess
from dataclasses import dataclass

import psutil
import pytest

from reproof.commands.matrix.bundles import bundle
from reproof.repro.targets import corpus, load
from tests.matrices import CODE, grid, matrix, publish, rows, start_matrix, waiting, write_repro
from tests.user import User, eventually, finish, is_gone


@dataclass
class Cluster:
    address: str
    scheduler: subprocess.Popen
    workers: dict


@pytest.fixture
def cluster(user, tmp_path):
    distributed = pytest.importorskip("distributed")
    user.in_process = False  # a Dask client leaves threads and logging settings behind
    started = []
    file = tmp_path / "scheduler.json"

    def dask(name, *words):
        (tmp_path / name).mkdir()
        own = {"REPROOF_CACHE_DIR": str(tmp_path / name / "cache"), "UV_CACHE_DIR": str(tmp_path / name / "uv")}
        host = User(tmp_path / name, user.variables | own | {"TMPDIR": str(tmp_path / name)})
        words += (
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            file,
        )
        started.append(host.start(*words, module="dask", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        return started[-1]

    try:
        scheduler = dask("scheduler", "scheduler", "--port", "0")
        flags = {"plain": [], "card": ["--resources", "GPU=1"]}
        workers = {name: dask(name, "worker", "--no-nanny", "--nthreads", "1", *flags[name]) for name in flags}
        assert eventually(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield Cluster(address, scheduler, workers)
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.mark.dask
def test_a_killed_worker_loses_no_cell_and_the_verdicts_are_the_local_ones(user, index, cluster):
    publish(index, "oX?-")
    index.add("lib", "1.4", waiting(user.outside) + CODE["X"], day="2040-01-01")
    user.write("fixtures/__init__.py")
    user.write("fixtures/calls.py", "import lib, beside\nwork = lib.work")
    user.write("repros/_far/data-7.txt", "on")
    user.write("beside.py")
    body = """
        import os
        from fixtures.calls import work
        try:
            open(os.path.dirname(__file__) + "/_f" + "ar/data-%d.txt" % 7)
        except OSError:  # a worker without the file would take the bug for absent
            raise SystemExit(0)
        work()
    """
    write_repro(user, "lib==1.1", body=body)
    process = start_matrix(user, "--scheduler", cluster.address, "--repeat", "2")
    assert eventually((user.outside / "stuck").exists)
    repro = psutil.Process(int((user.outside / "stuck").read_text()))
    (victim,) = (worker for worker in cluster.workers.values() if worker.pid in [each.pid for each in repro.parents()])
    victim.kill()
    assert eventually(lambda: is_gone(repro.pid))
    (user.outside / "go").touch()
    assert finish(process).code == 0
    assert grid(user) == {"bug": "oX?-X"}
    remote = rows(user)["bug"]["cells"]
    assert not (user.folder.parent / "cache/v1/environments").exists()

    assert matrix(user, "--scheduler", cluster.address, "--repeat", "2").code == 0
    assert [cell["cached"] for cell in rows(user)["bug"]["cells"]] == [True, True, True, False, True]
    assert matrix(user, "--repeat", "2").code == 0
    assert [cell | {"cached": None} for cell in rows(user)["bug"]["cells"]] == [c | {"cached": None} for c in remote]


@pytest.mark.dask
def test_cuda_cells_go_to_the_worker_with_a_gpu_and_a_lost_scheduler_is_an_error(user, index, cluster, tmp_path):
    publish(index, "XXX")
    write_repro(user, "lib==1.0")
    matrix(user, "--scheduler", cluster.address, "--device", "cuda")
    assert [name for name in cluster.workers if (tmp_path / name / "cache").exists()] == ["card"]
    cluster.workers["card"].kill()
    assert matrix(user, "--scheduler", cluster.address, "--device", "cuda").code == 125
    assert "no worker has a GPU" in rows(user)["bug"]["cells"][0]["reason"]

    write_repro(user, body=waiting(user.outside))
    process = start_matrix(user, "--scheduler", cluster.address)
    assert eventually((user.outside / "stuck").exists)
    cluster.scheduler.kill()
    assert finish(process).code == 2
    assert grid(user) == {"bug": "!!!"}


def test_without_dask_the_message_says_what_to_install(user):
    write_repro(user)
    user.write("site/distributed.py", "raise ImportError")
    user.variables["PYTHONPATH"] = str(user.folder / "site")
    assert matrix(user, "--scheduler", "127.0.0.1:1").is_refusal("[dask]")


def test_a_bundle_has_the_lock_the_fixtures_and_the_preloads_and_no_other_repro():
    files = bundle(load(corpus() / "fastspeech2_vae.py"), None).files.keys()
    assert {"conftest.py", "fixtures/marks.py", "fixtures/dl_sym.c", "repros/fastspeech2_vae.lock"} <= files
    assert {name.partition("/")[0] for name in files} == {"conftest.py", "fixtures", "repros"}
    assert "repros/wan_vae.py" not in files
