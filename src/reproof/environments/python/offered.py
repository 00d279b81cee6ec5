"""The CPython releases that conda-forge has."""

import json
import os
import re
import sys
import time
from pathlib import Path

from reproof.environments.cache.copies import scratch_folder
from reproof.environments.cache.store import digest, read_record, write_atomically
from reproof.environments.context import Context
from reproof.environments.python import conda
from reproof.errors import IndexUnreachable
from reproof.processes.tree import ProcessTree
from reproof.repro.credentials import redact

FRESH = 24 * 3600  # seconds for which the list is reused


def offered(context: Context, subdir: str, refresh: bool) -> list[str]:
    """Final releases of Python 3, in no order. `subdir` is conda's name for another platform than this machine's."""
    path = context.cache.folder("releases") / f"{digest('CPython', conda.channel(), subdir)}.json"
    record = None if refresh else read_record(path)
    if record and 0 <= time.time() - record["time"] < FRESH:
        return list(record["versions"])
    context.progress("listing the releases of Python")
    returncode, answer = ask_conda("list", [subdir], context)
    if returncode != 0:
        raise IndexUnreachable(f"cannot list conda-forge's Pythons: {answer}")
    versions = [version for version in answer.split() if re.fullmatch(r"3\.\d+\.\d+", version)]
    write_atomically(path, json.dumps({"time": time.time(), "versions": versions}))
    return versions


def ask_conda(action: str, arguments: list[str], context: Context) -> tuple[int, str]:
    """Run the program in conda.py. Gives its exit code and its last line."""
    output = bytearray()
    with scratch_folder(context.cache) as downloads:
        command = [sys.executable, "-P", conda.__file__, action, str(downloads), *arguments]
        with ProcessTree(command, Path.cwd(), os.environ | context.sources.variables, output.extend) as process:
            process.wait()
    last_line = output.decode(errors="replace").strip().rpartition("\n")[2]
    return process.returncode, redact(last_line)
