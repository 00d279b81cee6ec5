"""What conda's lists say, in the lines of a requirements file."""

import re
from typing import Any

from reproof.repro.requirements import normalise

OWN = "conda's own"
_ON_PYPI = {
    "brotli-python": "brotli",
    "dask-core": "dask",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "numpy-base": "numpy",
    "py-xgboost": "xgboost",
    "pytables": "tables",
    "python-graphviz": "graphviz",
    "python-tzdata": "tzdata",
    "python-xxhash": "xxhash",
    "pytorch": "torch",
    "seaborn-base": "seaborn",
    "tensorflow-base": "tensorflow",
    "torchtriton": "triton",
}
# Programs and C libraries, for entries with no build string. On PyPI such a name is often somebody else's.
_NOT_PYTHON = re.compile(
    r"_.*|lib(?!rosa|cst|clang$|sass|tmux|$)[a-z].*|(ana|mini)?conda(-.*)?|cuda(toolkit.*|-(?!python).*)?|python-abi"
    r"|(mkl|xorg|gcc|gxx|binutils|ld-impl|sysroot|font|aws|r|vs20\d\d|m2w64)(-.*)?|.*-(mutex|openmp|compiler)"
    r"|pytorch-cuda|cpuonly|cudnn|nccl|blas|openblas|tbb|bzip2|ca-certificates|curl|expat|ffmpeg|freetype|git|git-lfs"
    r"|gmp|graphviz|hdf5|icu|jpeg|make|mamba|mpich|ncurses|nodejs|openjdk|openmpi|openssl|readline|sox|sqlite|tk|tzdata"
    r"|ucrt|vc|wget|x264|xz|yaml|zeromq|zlib|zstd"
)
_SPEC = re.compile(r"(?:[\w./-]+::)?([\w.-]+)\s*(?:(==?|\s)\s*(\d[\w.*+!]*)(?:[=\s]\s*(\S+))?|([<>!~].*))?")


def from_row(name: str, version: str, build: str) -> str | None:
    """The requirement for an installed package, or None for conda's own. Builds for Python have "py" in their name."""
    name = normalise(name)
    if build.startswith(("pypi", "<pip>", "<develop>")) or name == "python":
        return f"{name}=={version}"
    is_python = re.search(r"py(?!thon)", build) and not re.fullmatch(r"(ana|mini)?conda(-.*)?|libmambapy|mkl-.*", name)
    return f"{_ON_PYPI.get(name, name)}=={version}" if is_python else None


def from_spec(spec: str) -> str | None:
    """The requirement for "name=1.2=build" or "name>=1.2", or None for conda's own."""
    if not (found := _SPEC.fullmatch(spec.strip())):
        return spec
    name, operator, version, build, limits = found.groups()
    if build and "*" not in version:
        return from_row(name, version, build)
    if _NOT_PYTHON.fullmatch(name.lower()) or _NOT_PYTHON.fullmatch(normalise(name)):
        return None
    name = _ON_PYPI.get(normalise(name), name)
    if version and (version.endswith("*") or (operator != "==" and version.count(".") < 2)):
        return f"{name}=={version.rstrip('.*')}.*"  # conda's 1.2 is any 1.2.x
    return f"{name}=={version}" if version else name + (limits or "")


def entries_of(text: str) -> tuple[list[str], list[str]]:
    """conda's entries in an environment.yml, and pip's. Raises ValueError."""
    import yaml

    try:
        entries: Any = yaml.load(text, yaml.BaseLoader)["dependencies"] or []  # as text, so that 3.10 is not 3.1
        for_pip = [line for each in entries if isinstance(each, dict) for line in each.get("pip") or []]
    except (yaml.YAMLError, TypeError, KeyError) as error:
        raise ValueError(f"it is not a valid environment.yml ({' '.join(str(error).split())})") from None
    return [each for each in entries if isinstance(each, str)], list(map(str, for_pip))
