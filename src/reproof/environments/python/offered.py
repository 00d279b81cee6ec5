"""The CPython releases that conda-forge has. As a program, `python offered.py CACHE SUBDIR` prints them."""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from reproof.environments.cache.store import digest, read_record, write_atomically
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable
from reproof.processes.tree import ProcessTree
from reproof.repro.credentials import redact

FRESH = 24 * 3600  # seconds for which the list is reused


def offered(context: Context, subdir: str, refresh: bool) -> list[str]:
    """Final releases of Python 3, in no order. `subdir` is conda's name for another platform than this machine's."""
    path = context.cache.folder("releases") / f"{digest('CPython', _channel(), subdir)}.json"
    if not refresh and (record := read_record(path)) and 0 <= time.time() - record["time"] < FRESH:
        return list(record["versions"])
    context.progress("listing the releases of Python")
    output = bytearray()
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own: rattler is large, and its threads can crash an interpreter that is exiting.
        command = [sys.executable, "-P", __file__, folder, subdir]
        with ProcessTree(command, Path.cwd(), os.environ | context.sources.variables, output.extend) as tree:
            tree.wait()
    said = output.decode(errors="replace").strip().rpartition("\n")[2]
    if tree.returncode != 0:
        raise IndexUnreachable(f"cannot list conda-forge's Pythons: {redact(said)}")
    versions = [version for version in said.split() if re.fullmatch(r"3\.\d+\.\d+", version)]
    write_atomically(path, json.dumps({"time": time.time(), "versions": versions}))
    return versions


def _channel() -> str:
    return os.environ.get("REPROOF_CONDA_CHANNEL") or "conda-forge"


if __name__ == "__main__":
    import asyncio

    import rattler

    from reproof.environments.python.conda import UNREACHABLE, finish

    platform = rattler.Subdir(sys.argv[2]) if sys.argv[2] else rattler.Subdir.current()
    query = rattler.Gateway(cache_dir=Path(sys.argv[1])).query(
        [_channel()], [platform], ["python[build='^.*_(cpython|cp3[0-9]+)$']"], recursive=False
    )
    try:
        finish(" ".join({str(record.version) for records in asyncio.run(query) for record in records}), 0)
    except (rattler.exceptions.GatewayError, rattler.exceptions.FetchRepoDataError) as error:
        finish(error, UNREACHABLE)
