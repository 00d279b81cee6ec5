"""`python conda.py VERSIONS PREFIX DOWNLOADS SUBDIR`: install one CPython from conda-forge, and print its version."""

import asyncio
import os
import sys
from pathlib import Path
from typing import NoReturn

import rattler
from rattler import exceptions

NOT_OFFERED, UNREACHABLE = 3, 4


async def install(versions: str, prefix: Path, downloads: Path, subdir: str) -> str:
    """`subdir` is empty for this machine."""
    target = rattler.Subdir(subdir) if subdir else rattler.Subdir.current()
    records = await rattler.solve(
        [os.environ.get("REPROOF_CONDA_CHANNEL") or "conda-forge"],
        [f"python[version='{versions}', build='^.*_(cpython|cp3[0-9]+)$']"],  # not PyPy, nor free-threaded
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        platforms=[target, rattler.Subdir("noarch")],
        virtual_packages=[] if subdir else rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", platform=target, show_progress=False)
    return next(str(record.version) for record in records if record.name.normalized == "python")


def finish(said: object, code: int) -> NoReturn:
    print(" ".join(str(said).split()), flush=True)
    os._exit(code)


if __name__ == "__main__":
    try:
        finish(asyncio.run(install(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])), 0)
    except exceptions.SolverError as error:
        finish(error, NOT_OFFERED)
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        finish(error, UNREACHABLE)
