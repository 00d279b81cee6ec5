"""`python -I -S compiling.py LIST` compiles sources for the harness. It imports nothing from the environment.

LIST has a source's path and a store's, over and over, with a null byte after each. With an empty store, the bytecode
goes beside the source.
"""

import contextlib
import importlib.util
import os
import py_compile
import sys


def main(listing: str) -> None:
    with open(listing, "rb") as file:
        fields = os.fsdecode(file.read()).split("\0")[:-1]
    for source, store in zip(fields[::2], fields[1::2]):
        bytecode = importlib.util.cache_from_source(source)
        if store:
            bytecode = store + os.path.splitdrive(bytecode)[1]
        with contextlib.suppress(OSError, py_compile.PyCompileError):  # another run may be writing the same file
            py_compile.compile(source, bytecode, doraise=True)


if __name__ == "__main__":
    main(sys.argv[1])
