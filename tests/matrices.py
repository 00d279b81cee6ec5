"""What the tests of `matrix` share: a package's history, a repro of it, and a way to read the results."""

import json

CODE = {"o": "def work(): pass", "X": "def work(): int('bug')", "?": "def work(): {}['other']"}
MARKS = {"absent": "o", "reproduced": "X", "different": "?", "untestable": "-"}
GAPS = {"not-selected": ".", "too-large": "$", "unfinished": "_", "error": "!"}


def publish(index, history, name="lib", start=0):
    """Releases 1.0, 1.1, ..., with the marks above."""
    for minor, mark in enumerate(history, start):
        tag = {"tag": "cp311-cp311-sunos"} if mark == "-" else {}
        index.add(name, f"1.{minor}", CODE.get(mark, ""), day="2040-01-01", **tag)


def write_repro(user, pin="lib", name="bug", body=None, own='signature = [{raises = "ValueError"}]'):
    package = pin.partition("=")[0]
    header = f'dependencies = ["{pin}"]\n[tool.reproof]\npackage = "{package}"\n{own}'
    return user.write(f"repros/{name}.py", body or f"import {package}\n{package}.work()", header)


def matrix(user, *words):
    return user("matrix", "--out", "out", *words)


def start_matrix(user, *words):
    return user.start("matrix", "--out", "out", *words)


def rows(user):
    return {row["repro"]: row for row in json.loads((user.folder / "out/results.json").read_text())["repros"]}


def grid(user):
    def mark(cell):
        return MARKS[cell["verdict"]] if cell["verdict"] else GAPS[cell["not_run"]]

    return {name: "".join(map(mark, row["cells"])) for name, row in rows(user).items()}


def waiting(folder):
    """Code that writes its process id to `stuck`, and goes on once there is a `go`."""
    return (
        f"import os, time\nif not os.path.exists({str(folder / 'go')!r}):\n"
        f"    open({str(folder / 'pid')!r}, 'w').write(str(os.getpid()))\n"
        f"    os.replace({str(folder / 'pid')!r}, {str(folder / 'stuck')!r})\n"
        f"while not os.path.exists({str(folder / 'go')!r}): time.sleep(0.05)\n"
    )
