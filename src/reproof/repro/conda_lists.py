"""What conda's lists say, in the lines of a requirements file."""

import re
from typing import Any

from reproof.repro.requirements import normalise

# conda's name, and PyPI's. Under conda's name, PyPI has nothing, or an unrelated or abandoned project.
_ON_PYPI = {
    "antlr-python-runtime": "antlr4-python3-runtime",
    "brotli-python": "brotli",
    "dask-core": "dask",
    "docker-py": "docker",
    "faiss": "faiss-cpu",
    "geopandas-base": "geopandas",
    "ignite": "pytorch-ignite",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "nbconvert-core": "nbconvert",
    "numpy-base": "numpy",
    "opencv": "opencv-python",
    "py-opencv": "opencv-python",
    "py-xgboost": "xgboost",
    "pyarrow-core": "pyarrow",
    "pyg": "torch-geometric",
    "pyqt": "pyqt5",
    "pysoundfile": "soundfile",
    "pytables": "tables",
    "python-annoy": "annoy",
    "python-blosc": "blosc",
    "python-build": "build",
    "python-duckdb": "duckdb",
    "python-fastjsonschema": "fastjsonschema",
    "python-flair": "flair",
    "python-flatbuffers": "flatbuffers",
    "python-graphviz": "graphviz",
    "python-kaleido": "kaleido",
    "python-kubernetes": "kubernetes",
    "python-libarchive-c": "libarchive-c",
    "python-lmdb": "lmdb",
    "python-sounddevice": "sounddevice",
    "python-tzdata": "tzdata",
    "python-xxhash": "xxhash",
    "pytorch": "torch",
    "pytorch-cluster": "torch-cluster",
    "pytorch-cpu": "torch",
    "pytorch-geometric": "torch-geometric",
    "pytorch-gpu": "torch",
    "pytorch-scatter": "torch-scatter",
    "pytorch-sparse": "torch-sparse",
    "pytorch-spline-conv": "torch-spline-conv",
    "ray-core": "ray",
    "ray-default": "ray",
    "redis-py": "redis",
    "seaborn-base": "seaborn",
    "sentencepiece-python": "sentencepiece",
    "soxr-python": "soxr",
    "tensorflow-base": "tensorflow",
    "torchtriton": "triton",
}
_WITH_BUILD_NUMBER = ("opencv-python",)  # PyPI's 4.8.1.78 is conda's 4.8.1
_CONDAS_FORK = "ruamel_yaml"  # PyPI would take it for ruamel.yaml, which conda has as another package
# Written in Python, but they serve conda itself.
_CONDAS_TOOLS = re.compile(r"(ana|mini)?conda(-.*)?|libmambapy|mkl-.*")
# Programs and C libraries, for entries with no build string. On PyPI such a name is often somebody else's.
_NOT_PYTHON = re.compile(
    r"-.*|lib(?!rosa|cst|clang$|pysal|sass|tmux|$)[a-z].*|cuda(toolkit.*|-(?!python|bindings|pathfinder).*)?"
    r"|(mkl|xorg|gcc|gxx|binutils|ld-impl|sysroot|font|fonts|r|vs20\d\d|m2w64|qt|qt6)(-.*)?|aws-(c|crt|sdk)-.*"
    r"|.*-(mutex|openmp|compiler)|python-abi|pybind11-abi|pytorch-cuda|cpuonly|cudnn|nccl|blas|openblas|magma|tbb"
    r"|blosc|boost|bzip2|ca-certificates|cairo|curl|eigen|expat|ffmpeg|fftw|flatbuffers|freetype|git|git-lfs|glib|gmp"
    r"|go|graphviz|gsl|hdf5|icu|jpeg|lmdb|make|mamba|mpi|mpich|ncurses|nodejs|openjdk|openmpi|openssl|pandoc|perl"
    r"|readline|redis|rust|snappy|sox|sqlite|tk|tzdata|ucrt|vc|wget|x264|xxhash|xz|yaml|zeromq|zlib|zstd"
)
_SPEC = re.compile(
    r"(?:[\w./-]+::)?(?P<name>[\w.-]+)\s*"
    r"(?:(?P<operator>==?|\s)\s*(?P<version>\d[\w.*+!]*)(?:[=\s]\s*(?P<build>\S+))?|(?P<limits>[<>!~].*))?"
)


def from_row(name: str, version: str, build: str) -> str | None:
    """The requirement for an installed package, or None for one of conda's own."""
    is_from_pip = build.startswith(("pypi", "<pip>", "<develop>"))
    if name == _CONDAS_FORK and not is_from_pip:
        return None
    name = normalise(name)
    if is_from_pip or name == "python":
        return f"{name}=={version}"
    is_built_for_python = re.search(r"py(?!thon)", build)  # as in py311h08b1b3b_1 and pyhd3eb1b0_1
    if not is_built_for_python or _CONDAS_TOOLS.fullmatch(name):
        return None
    return _pin(_ON_PYPI.get(name, name), version, is_series=False)


def from_spec(spec: str) -> str | None:
    """The requirement for "name=1.2=build" or "name>=1.2", or None for one of conda's own."""
    parts = _SPEC.fullmatch(spec.strip())
    if parts is None:
        return spec
    name = normalise(parts["name"])
    version = parts["version"]
    if parts["build"] and "*" not in version and "*" not in parts["build"]:
        return from_row(parts["name"], version, parts["build"])
    if parts["name"] == _CONDAS_FORK or _NOT_PYTHON.fullmatch(name) or _CONDAS_TOOLS.fullmatch(name):
        return None
    name = _ON_PYPI.get(name, name)
    if not version:
        return name + (parts["limits"] or "")
    # To conda, "=1.2" is any 1.2.x.
    is_series = version.endswith("*") or (parts["operator"] != "==" and version.count(".") < 2)
    return _pin(name, version.rstrip(".*"), is_series)


def entries_of(text: str) -> tuple[list[str], list[str]]:
    """conda's entries in an environment.yml, and pip's. Raises ValueError."""
    import yaml

    for_conda = []
    for_pip = []
    try:
        document: Any = yaml.load(text, yaml.BaseLoader)  # all as text, so that 3.10 is not 3.1
        for entry in document["dependencies"] or []:
            if isinstance(entry, dict):
                for_pip += [str(line) for line in entry.get("pip") or []]
            elif isinstance(entry, str):
                for_conda.append(entry)
    except (yaml.YAMLError, TypeError, KeyError) as error:
        raise ValueError(f"it is not a valid environment.yml ({' '.join(str(error).split())})") from None
    return for_conda, for_pip


def _pin(name: str, version: str, is_series: bool) -> str:
    if is_series or name in _WITH_BUILD_NUMBER:
        return f"{name}=={version}.*"
    return f"{name}=={version}"
