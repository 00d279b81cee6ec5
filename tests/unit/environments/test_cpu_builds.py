"""With no GPU in use, torch comes as a CPU build. Every request here ends on loopback."""

import os
import tomllib
from dataclasses import replace

import pytest

from reproof.environments.index.pytorch import wants_a_cpu_build
from reproof.repro.environment import EnvironmentSpec
from tests.packages import Index
from tests.unit.environments.default_indexes import DefaultIndexes

STORED = "2030-01-01"  # the day on which PyTorch's storage last changed its files
CPU = {"torch": "2.0+cpu", "sympy": "1.0"}
CUDA = {"torch": "2.0", "sympy": "1.0", "nvidia-cublas": "1.0"}


@pytest.fixture
def cpu(tmp_path, index):
    """PyTorch's index of CPU builds, and the same releases on the default one."""
    served = Index(tmp_path / "cpu")
    served.url = served.url.replace("/simple", "/whl/cpu")
    for name in ("nvidia-cublas", "sympy"):
        index.add(name, "1.0")
    for version, day in (("1.0", "2021-01-01"), ("2.0", "2023-01-01")):
        index.add("torch", version, requires=["nvidia-cublas", "sympy"], day=day)
        served.add("torch", f"{version}+cpu", requires=["sympy"], day=STORED)
    yield served
    served.close()


@pytest.fixture
def hosts(tmp_path, user, index, cpu, monkeypatch):
    """The user has chosen no index, and has no GPU."""
    monkeypatch.setattr("reproof.guest.cuda.cards", list)
    stand_in = DefaultIndexes(tmp_path / "hosts", index, cpu)
    del user.variables["PIP_INDEX_URL"], user.variables["PIP_FIND_LINKS"]
    user.variables.pop("ALL_PROXY", None)
    user.variables |= stand_in.variables
    user.write("bug.py", "import torch", 'dependencies = ["torch==2.0"]')
    yield stand_in
    stand_in.close()


def packages(user, *words):
    answer = user.run("bug.py", *words)
    assert answer["verdict"] == "absent", answer
    return answer["environment"]["packages"]


def add_a_gpu(monkeypatch):
    monkeypatch.setattr("reproof.guest.cuda.cards", lambda: ["a card"])


def test_it_is_the_default_and_a_warm_run_asks_nothing(user, hosts):
    assert packages(user) == CPU
    hosts.hosts.clear()
    assert packages(user) == CPU
    assert hosts.hosts == []


@pytest.mark.parametrize(
    "variable",
    ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_TORCH_BACKEND"],
)
def test_any_choice_of_the_users_goes_first(context, index, variable):
    del os.environ["PIP_INDEX_URL"], os.environ["PIP_FIND_LINKS"]
    spec = EnvironmentSpec(hides_gpus=True)
    assert wants_a_cpu_build(spec, context().sources)
    assert not wants_a_cpu_build(replace(spec, cuda=True), context().sources)
    choice = "auto" if variable == "UV_TORCH_BACKEND" else index.url
    assert not wants_a_cpu_build(spec, context(**{variable: choice}).sources)


def test_a_user_with_find_links_never_meets_pytorchs_index(user, index, hosts):
    user.variables["PIP_FIND_LINKS"] = str(index.folder)
    assert packages(user) == CUDA
    assert hosts.cpu_connections == []


@pytest.mark.slow
def test_an_environment_without_torch_never_meets_it_either(user, hosts):
    user.write("bug.py", "import sympy", 'dependencies = ["sympy"]')
    assert packages(user) == {"sympy": "1.0"}
    assert hosts.cpu_connections == []


@pytest.mark.slow
def test_a_gpu_gets_the_cuda_build_from_the_same_cache_and_lock(user, hosts, monkeypatch):
    assert user("lock", "bug.py").code == 0
    assert tomllib.loads((user.folder / "bug.lock").read_text())["envs"]["default"]["packages"] == CUDA
    assert packages(user) == CPU
    add_a_gpu(monkeypatch)
    assert packages(user) == CUDA
    assert packages(user, "--device", "cpu") == CPU


@pytest.mark.slow
def test_an_index_that_is_down_is_asked_once_and_named(user, hosts):
    hosts.cpu_is_down = True
    del user.variables["UV_HTTP_RETRIES"]
    user.write("bug.py", "import torch\nassert torch.VERSION[0] == '1'")
    answer = user("bisect", "bug.py", "torch", "--bad", "2.0", "--repeat", "1", "--json")
    assert answer["windows"][0]["last_good"] == "1.0"
    assert len(hosts.cpu_connections) == 1
    assert "out of reach" in answer.err
    assert any("out of reach" in note for note in answer["notes"])


@pytest.mark.slow
def test_the_fallback_stays_until_a_refresh(user, hosts):
    hosts.cpu_is_down = True
    assert packages(user) == CUDA
    hosts.cpu_is_down = False
    assert packages(user) == CUDA
    assert packages(user, "--refresh") == CPU
    assert packages(user) == CPU


@pytest.mark.slow
@pytest.mark.parametrize("has_a_cpu_build", [True, False])
def test_torchvision_is_never_of_another_kind_than_torch(user, index, cpu, hosts, has_a_cpu_build):
    index.add("torchvision", "0.2", requires=["torch==2.0"])
    cpu.add("torchvision", "0.2+cpu" if has_a_cpu_build else "0.1+cpu", requires=["torch==2.0"])
    expected = CPU | {"torchvision": "0.2+cpu"} if has_a_cpu_build else CUDA | {"torchvision": "0.2"}
    assert packages(user, "--with", "torchvision") == expected


@pytest.mark.slow
@pytest.mark.parametrize(("wanted", "expected"), [("torch==2.0+cpu", CPU), ("torch===2.0", CUDA)])
def test_a_build_can_be_named(user, hosts, wanted, expected):
    assert packages(user, "--with", wanted) == expected


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [None, "UV_TORCH_BACKEND", "UV_INDEX"])
def test_its_storage_dates_do_not_date_a_dependency(user, index, cpu, hosts, chosen):
    if chosen:
        user.variables[chosen] = "cpu" if chosen == "UV_TORCH_BACKEND" else cpu.url
    index.add("sympy", "2.0", day="2024-01-01")
    for version in ("1.0", "2.0"):
        cpu.add("sympy", version, day=STORED)
    index.add("lib", "1.0", requires=["torch"], day="2022-01-01")
    user.write("bug.py", "import lib", 'dependencies = ["lib==1.0"]')
    assert packages(user, "--deps", "dated") == {"lib": "1.0", "torch": "1.0+cpu", "sympy": "1.0"}


def test_a_nightly_is_dated_by_its_version(user, index, cpu):
    index.add("sympy", "2.0", day="2024-01-01")
    cpu.add("torch", "3.0.dev20230601+cpu", requires=["sympy"], day=STORED)
    user.variables["PIP_EXTRA_INDEX_URL"] = cpu.url
    user.write("bug.py", "import torch", 'dependencies = ["torch==3.0.dev20230601"]')
    assert packages(user, "--deps", "dated")["sympy"] == "1.0"
