"""The environment variables that a repro gets."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from reproof.execution.confinement.readable import system_paths
from reproof.guest.confinement.rules import is_under_any
from reproof.guest.report import PATH_ENTRY
from reproof.repro.environment import Environment

_OF_THE_HARDWARE = (
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES"),
    *("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "TORCH_CUDA_ARCH_LIST"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),  # old OpenBLAS builds miscompute on new processors without them
)
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "ROCM_HOME")
ALLOWED = (
    *_OF_THE_HARDWARE,
    *_SEARCH_PATHS,
    *("DYLD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    # For code that is compiled as it runs: torch.compile, Triton, DeepSpeed's ops.
    *("CC", "CXX", "FC", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"),
    *("LIBRARY_PATH", "SDKROOT", "INCLUDE", "LIB", "MAX_JOBS", "CUDACXX", "CUDAHOSTCXX", "NVCC_PREPEND_FLAGS"),
    *("NVCC_APPEND_FLAGS", "TRITON_PTXAS_PATH"),
    *("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "PROCESSOR_ARCHITECTURE"),
)
ALLOWED_PREFIXES = ("NCCL_", "TORCH_NCCL_", "GLOO_")
THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS")
FIXED = {
    "TZ": "UTC",
    "LANG": "C.UTF-8",
    "USER": "reproof",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONUNBUFFERED": "1",
}


def from_the_user() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name in ALLOWED or name.startswith(ALLOWED_PREFIXES)}


def for_a_stranger() -> dict[str, str]:
    """Of the user's variables, only those that choose hardware, and the system's folders in the search paths."""
    variables = {name: os.environ[name] for name in _OF_THE_HARDWARE if name in os.environ}
    system = [str(path) for path in system_paths()]
    for name in _SEARCH_PATHS:
        entries = os.environ.get(name, "").split(os.pathsep)
        readable = [entry for entry in entries if is_under_any(entry, system)]
        if readable:
            variables[name] = os.pathsep.join(readable)
    # Under Landlock, git would find /etc/gitconfig, and give up because it cannot read it.
    return variables | {"REPROOF_ISOLATED": "1", "GIT_CONFIG_NOSYSTEM": "1"}


def variables_for(
    environment: Environment,
    inherited: Mapping[str, str],
    chosen: Mapping[str, str],
    preload: Sequence[Path],
    device: str,
) -> dict[str, str]:
    """All but those of one repeat. `chosen` are the header's and those of --pass-env."""
    threads = dict.fromkeys(THREAD_COUNTS, chosen.get("OMP_NUM_THREADS", "1"))
    variables = {**inherited, **FIXED, **environment.variables, **threads, **chosen}
    put_first(variables, "PATH", [environment.executable.parent])
    put_first(variables, "PYTHONPATH", [PATH_ENTRY])
    # A library goes by its name, through the search path. LD_PRELOAD splits at spaces, and a folder may have them.
    put_first(variables, "LD_LIBRARY_PATH", [library.parent for library in preload])
    put_first(variables, "LD_PRELOAD", [library.name for library in preload])
    variables["REPROOF_DEVICE"] = device
    if device == "cpu":
        is_windows = environment.executable.suffix == ".exe"  # where an empty variable is an unset one
        variables |= dict.fromkeys(("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"), "-1" if is_windows else "")
    return variables


def put_first(variables: dict[str, str], name: str, entries: Sequence[str | Path]) -> None:
    if not entries:
        return
    search_path = [str(entry) for entry in entries]
    if variables.get(name):
        search_path.append(variables[name])
    variables[name] = os.pathsep.join(search_path)


def for_one_repeat(variables: Mapping[str, str], home: Path, temporary: Path, repeat: int) -> dict[str, str]:
    folders = dict.fromkeys(("HOME", "USERPROFILE"), str(home))
    folders |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
    hash_seed = variables.get("PYTHONHASHSEED", "0")
    if hash_seed.isdecimal():
        hash_seed = str((int(hash_seed) + repeat) % 2**32)
    return {**folders, **variables, "PYTHONHASHSEED": hash_seed, "REPROOF_SEED": str(repeat)}
