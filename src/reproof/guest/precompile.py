"""`python precompile.py OLD NEW`: compile in the folder NEW the modules that have bytecode in the folder OLD.

A first import spends most of its time compiling, on one core. This takes a share of that to another.
"""

import importlib.util
import os
import py_compile
import sys


def main(old: str, new: str) -> None:
    sources = [
        os.path.join(new, os.path.relpath(os.path.dirname(folder), old), name.partition(".")[0] + ".py")
        for folder, _, names in os.walk(old)
        if os.path.basename(folder) == "__pycache__"
        for name in names
        if "-pytest-" not in name
    ]
    for source in sorted(filter(os.path.isfile, sources), key=os.path.getsize, reverse=True):
        if not os.path.exists(importlib.util.cache_from_source(source)):
            py_compile.compile(source)


if __name__ == "__main__":
    main(*sys.argv[1:])
