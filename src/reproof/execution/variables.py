"""The environment variables that a repro gets."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from reproof.guest.report import PATH_ENTRY
from reproof.repro.environment import Environment

ALLOWED = (
    *("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_HOME", "CUDA_PATH", "NVIDIA_VISIBLE_DEVICES"),
    *("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),  # old OpenBLAS builds miscompute on new processors without them
    # For code that is compiled as it runs: torch.compile, Triton, DeepSpeed's ops.
    *("CC", "CXX", "FC", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"),
    *("LIBRARY_PATH", "SDKROOT", "INCLUDE", "LIB", "MAX_JOBS", "CUDACXX", "CUDAHOSTCXX", "NVCC_PREPEND_FLAGS"),
    *("NVCC_APPEND_FLAGS", "TORCH_CUDA_ARCH_LIST", "TRITON_PTXAS_PATH", "ROCM_PATH", "ROCM_HOME", "CURL_CA_BUNDLE"),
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


def variables_for(
    environment: Environment, chosen: Mapping[str, str], preload: Sequence[Path], device: str
) -> dict[str, str]:
    """All but those of one repeat. `chosen` are the header's and those of --pass-env."""
    variables = {
        name: value for name, value in os.environ.items() if name in ALLOWED or name.startswith(ALLOWED_PREFIXES)
    }
    variables |= FIXED | environment.variables
    variables |= dict.fromkeys(THREAD_COUNTS, chosen.get("OMP_NUM_THREADS", "1")) | dict(chosen)

    def put_first(name: str, entries: Sequence[str | Path]) -> None:
        if entries:
            variables[name] = os.pathsep.join([*map(str, entries), *filter(None, [variables.get(name)])])

    put_first("PATH", [environment.executable.parent])
    put_first("PYTHONPATH", [PATH_ENTRY])
    # By name, through the search path: LD_PRELOAD splits at spaces, and a folder may have them.
    put_first("LD_LIBRARY_PATH", [library.parent for library in preload])
    put_first("LD_PRELOAD", [library.name for library in preload])
    variables["REPROOF_DEVICE"] = device
    if device == "cpu":
        none = "-1" if environment.executable.suffix == ".exe" else ""  # on Windows, an empty variable is an unset one
        variables |= {"CUDA_VISIBLE_DEVICES": none, "HIP_VISIBLE_DEVICES": none}
    return variables


def for_one_repeat(variables: Mapping[str, str], scratch: Path, repeat: int) -> dict[str, str]:
    """With a home and a temporary folder, which are made in `scratch`."""
    places = {"home": ("HOME", "USERPROFILE"), "tmp": ("TMPDIR", "TEMP", "TMP")}
    for folder in places:
        (scratch / folder).mkdir()
    first_seed = variables.get("PYTHONHASHSEED", "0")
    seed = str((int(first_seed) + repeat) % 2**32) if first_seed.isdecimal() else first_seed
    own = {name: str(scratch / folder) for folder, names in places.items() for name in names}
    return own | dict(variables) | {"PYTHONHASHSEED": seed, "REPROOF_SEED": str(repeat)}
