"""A program that asks conda-forge for CPython. It prints its answer, or what went wrong, on one line.

    python conda.py list DOWNLOADS SUBDIR
    python conda.py install DOWNLOADS SUBDIR VERSIONS PREFIX

SUBDIR is conda's name for a platform, or empty for this machine's. It is a program of its own because rattler is large,
and its threads can crash an interpreter that is exiting.
"""

import os
import sys
from pathlib import Path
from typing import NoReturn

NOT_OFFERED = 3  # exit code
UNREACHABLE = 4  # exit code
_CPYTHON = "build='^.*_(cpython|cp3[0-9]+)$'"  # not PyPy, nor free-threaded


def channel() -> str:
    return os.environ.get("REPROOF_CONDA_CHANNEL") or "conda-forge"


async def _list(downloads: Path, subdir: str) -> str:
    import rattler

    platform = rattler.Subdir(subdir) if subdir else rattler.Subdir.current()
    gateway = rattler.Gateway(cache_dir=downloads)
    answers = await gateway.query([channel()], [platform], [f"python[{_CPYTHON}]"], recursive=False)
    return " ".join({str(record.version) for records in answers for record in records})


async def _install(downloads: Path, subdir: str, versions: str, prefix: Path) -> str:
    """Gives the version that was installed."""
    import rattler

    platform = rattler.Subdir(subdir) if subdir else rattler.Subdir.current()
    records = await rattler.solve(
        [channel()],
        [f"python[version='{versions}', {_CPYTHON}]"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        platforms=[platform, rattler.Subdir("noarch")],
        virtual_packages=[] if subdir else rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", platform=platform, show_progress=False)
    return next(str(record.version) for record in records if record.name.normalized == "python")


def _finish(answer: object, code: int) -> NoReturn:
    print(" ".join(str(answer).split()), flush=True)
    os._exit(code)


def _main(action: str, downloads: str, subdir: str, versions: str = "", prefix: str = "") -> NoReturn:
    import asyncio

    from rattler import exceptions

    try:
        if action == "list":
            _finish(asyncio.run(_list(Path(downloads), subdir)), 0)
        _finish(asyncio.run(_install(Path(downloads), subdir, versions, Path(prefix))), 0)
    except exceptions.SolverError as error:
        _finish(error, NOT_OFFERED)
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        _finish(error, UNREACHABLE)


if __name__ == "__main__":
    _main(*sys.argv[1:])
