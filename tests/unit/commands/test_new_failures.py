"""A signature from each form of pasted failure. The inputs are our own, in the forms that public issues have."""

import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reproof.commands.new.reports.reading import read
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Frame, Raised
from tests.failures import matches

SITE = "/home/u/venv/lib/python3.10/site-packages"
PLAIN = f"""\
Traceback (most recent call last):
  File "/home/u/job.py", line 8, in <module>
    tiler.cut(image, 7)
  File "{SITE}/tiler/grid.py", line 41, in cut
    return _split(image, size)
           ^^^^^^^^^^^^^^^^^^^
  File "{SITE}/tiler/grid.py", line 12, in _split
    raise ValueError(f"width {{width}} is no multiple of {{size}}")
ValueError: width 30 is no multiple of 7
"""
MESSAGE = "width 30 is no multiple of 7"


def raised(name="ValueError", message=MESSAGE, file="tiler/grid.py", function="_split", source=""):
    frames = (Frame("/r/bug.py", 3, "<module>", "go()"), Frame(f"/env/site-packages/{file}", 99, function, source))
    return [Raised((f"builtins.{name}", "builtins.Exception"), message, frames)]


def each_line(prefix, text=PLAIN):
    return "".join(prefix.format(n=number % 10) + line + "\n" for number, line in enumerate(text.splitlines()))


def alternating(*texts):
    return "".join(line for lines in zip(*(text.splitlines(True) for text in texts), strict=True) for line in lines)


LAUNCHER = f"""\
Traceback (most recent call last):
  File "{SITE}/torch/distributed/launcher/api.py", line 2, in launch_agent
    raise ChildFailedError(
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
"""
HANDLED = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    sizes[7]\nKeyError: 7\n'
FORMS = {
    "plain": PLAIN,
    "fenced": f"### What happened\n\n```python\n{PLAIN}```\nAny idea?",
    "closed on its last line": f"```{PLAIN.strip()}```",
    "inline code": f"`{PLAIN.strip()}`",
    "quoted twice": each_line("> > "),
    "without indentation": re.sub(r"(?m)^ +", "", PLAIN),
    "double-spaced": PLAIN.replace("\n", "\n\n"),
    "padded by a terminal": PLAIN.replace("\n", " " * 60 + "\n"),
    "without its heading": PLAIN.partition("\n")[2],
    "flattened": " ".join(PLAIN.split()),
    "flattened, repeated, in prose": "报错如下: `" + " ".join(PLAIN.split() * 2) + " ` 请问怎么解决",
    "flattened, with prose after it": " ".join(PLAIN.split()) + " Any idea why?",
    "flattened with ranks": " ".join(each_line("[rank2]: ").split()),
    "crlf and bom": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "hard spaces": PLAIN.replace(" ", "\xa0"),
    "curled quotes": re.sub(r'File "(.*?)"', r"File “\1”", PLAIN),
    "windows": PLAIN.replace(SITE, r"C:\Users\王 明\env\Lib\site-packages").replace("/tiler/", "\\tiler\\"),
    "after a progress bar": "  0%|   | 0/9\r 11%|█  | 1/9 [00:01<00:08]" + PLAIN,
    "ranks": each_line("[rank3]: "),
    "ranks, interleaved": alternating(each_line("[rank0]: "), each_line("[rank1]: ")),
    "no ranks, interleaved": alternating(PLAIN, PLAIN),
    "launcher first": LAUNCHER + each_line("[rank0]: "),
    "launcher last": PLAIN + LAUNCHER,
    "srun": each_line("12: "),
    "mpirun": each_line("[1,0]<stderr>:"),
    "ci timestamps": each_line("2024-03-01T10:00:0{n}.1234567Z "),
    "logging": each_line("2024-03-01 10:00:0{n},120 - trainer.loop - ERROR - "),
    "piped logger": each_line("2024-03-01 10:00:0{n} | ERROR | stderr | "),
    "engine process": each_line("(Engine_0 pid=71) ERROR 03-01 10:00:0{n} [core.py:70] "),
    "glog": each_line("E0301 10:00:0{n}.123000 1401 torch/run.py:77] "),
    "compose": each_line("worker-1  | "),
    "journal": each_line("Mar 01 10:00:0{n} box python[88]: "),
    "coloured ray": each_line("\x1b[36m(Trainer pid=9, ip=10.0.0.2)\x1b[0m "),
    "colours without their escape": PLAIN.replace("ValueError:", "[1;35mValueError[0m:"),
    "json": json.dumps({"level": "error", "exc_info": PLAIN.strip(), "pid": 4}),
    "html": f"<details><pre>{html.escape(PLAIN)}</pre></details>",
    "chained": f"{HANDLED}\nDuring handling of the above exception, another exception occurred:\n\n{PLAIN}",
    "after one that was survived": f"WARNING download failed, retrying\n{HANDLED}step 2\n{PLAIN}",
    "before a destructor's": f"{PLAIN}Exception ignored in: <function Pool.__del__>\n{HANDLED}",
    "group": '  + Exception Group Traceback (most recent call last):\n  |   File "a.py", line 2, in <module>\n'
    "  |     run()\n  | ExceptionGroup: errors in a TaskGroup (1 sub-exception)\n  +-+------ 1 ------\n"
    + each_line("    | "),
    "ipython": f"""\
---------------------------------------------------------------------------
ValueError                                Traceback (most recent call last)
Cell In[4], line 2
      1 import tiler
----> 2 tiler.cut(image, 7)

File {SITE}/tiler/grid.py:12, in Grid._split(self, image, size)
     11 if width % size:
---> 12     raise ValueError(f"width {{width}} is no multiple of {{size}}")

ValueError: {MESSAGE}
""",
    "colab": f"""\
ValueError                                Traceback (most recent call last)
[<ipython-input-3-0a1b2c>](https://localhost:8080/#) in <cell line: 2>()
----> 2 tiler.cut(image, 7)

1 frames
[/usr/local/lib/python3.10/dist-packages/tiler/grid.py](https://localhost:8080/#) in _split(image, size)
     11     if width % size:
---> 12         raise ValueError(text)

ValueError: {MESSAGE}
""",
    "rich": f"""\
╭──────────── Traceback (most recent call last) ────────────╮
│ /home/u/job.py:8 in <module>                              │
│                                                           │
│ ❱  8 tiler.cut(image, 7)                                  │
│                                                           │
│ /home/u/venv/lib/python3.10/site-packages/tiler/gri       │
│ d.py:12 in                                                │
│ _split                                                    │
│                                                           │
│ ❱ 12 │   raise ValueError(text)                           │
╰───────────────────────────────────────────────────────────╯
ValueError: {MESSAGE}
""",
    "pytest": f"""\
_______________________ test_cut _______________________

    def test_cut():
>       tiler.cut(image, 7)

tests/test_cut.py:8:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def _split(image, size):
        if width % size:
>           raise ValueError(text)
E           ValueError: {MESSAGE}

../venv/lib/python3.10/site-packages/tiler/grid.py:12: ValueError
FAILED tests/test_cut.py::test_cut - ValueError: width 30 is...
""",
    "pytest, short": f"tests/test_cut.py:8: in test_cut\n    tiler.cut(image, 7)\n"
    f"{SITE}/tiler/grid.py:12: in _split\n    raise ValueError(text)\nE   ValueError: {MESSAGE}\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_a_signature_for_that_failure_and_no_other(form):
    report = read(FORMS[form])
    assert matches(report.signatures, raised()), report
    for other in (raised("TypeError"), raised(message="width 30 is no multiple of 72"), raised(function="join")):
        assert not matches(report.signatures, other), report
    assert [dependency.name for dependency in report.dependencies] == ["tiler"]
    assert report.package == "tiler"
    assert not report.program.source


def with_message(message):
    return PLAIN.replace(f"ValueError: {MESSAGE}", f"ValueError: {message}")


@pytest.mark.parametrize(
    ("reported", "elsewhere", "another_bug"),
    [
        ("no vocab in '/home/a b/m'", r"no vocab in 'C:\\Temp\\x'", "no config in '/home/a b/m'"),
        (r"cannot map D:\My Data\a.bin twice", "cannot map /tmp/b twice", "cannot map /tmp/b at all"),
        ("<Pool at 0x7f3a10> is shut", "<Pool at 0x000001AB> is shut", "<Lock at 0x7f3a10> is shut"),
        ("rank 3 got 4 items on cuda:3", "rank 0 got 4 items on cuda:0", "rank 3 got 5 items on cuda:3"),
        ("bad token at line 12", "bad token at line 7", "bad indent at line 12"),
        ("Tried to take 20.00 MiB on GPU 1", "Tried to take 1.50 GiB on GPU 0", "Tried to free 20.00 MiB on GPU 1"),
        ("CV(4.5.2) /io/src/a.cpp:182: !empty()", r"CV(4.9.0) D:\a\a.cpp:19: !empty()", "CV(4.5.2) /io/a.cpp:1: big"),
        ("want float (at /src/ops/fill.h:305)", "want float (at ..\\fill.h:1)", "want int (at /src/ops/fill.h:305)"),
        ("no attribute 'sise'. Did you mean: 'size'?", "no attribute 'sise'", "no attribute 'shape'"),
        ("in loading Net:\n\tsize mismatch", "in loading Net:\n    size mismatch", "in loading Net:\n\tMissing key"),
        ("\nArrays differ", "\nArrays differ\n\nMismatch: 3", "\nShapes differ"),
        ("peer 10.0.0.7:2950 left", "peer 127.0.0.1:1 left", "peer 10.0.0.7:2950 lied"),
        ("输入维度必须为 3", "输入维度必须为 3", "输入维度必须为 4"),
        ("and/or (a|b)* [x] costs $1", "and/or (a|b)* [x] costs $1", "and/or a [x] costs $1"),
    ],
)
def test_what_varies_between_machines_is_left_out(reported, elsewhere, another_bug):
    signatures = read(with_message(reported)).signatures
    assert matches(signatures, raised(message=elsewhere)), signatures
    assert not matches(signatures, raised(message=another_bug)), signatures


WORDS = [
    "a",
    "size",
    "3",
    "1.5",
    "0x1f",
    "/a/b",
    "C:\\x",
    "rank 2",
    "12 MiB",
    "维",
    "123456",
    "x.py:3",
    "…",
    "...",
    "é",
]


@given(st.lists(st.sampled_from([*WORDS, *" '\"`\\.:,()[]{}*+?|^$#<>-_/\t"]), max_size=60).map("".join))
def test_a_signature_always_matches_the_message_that_it_came_from(message):
    signatures = read(with_message(message)).signatures
    assert matches(
        signatures, raised(message=message, source='raise ValueError(f"width {width} is no multiple of {size}")')
    )


def test_a_retyped_traceback_matches_in_any_case_and_a_common_function_needs_its_line():
    report = read(
        'Traceback (most recent call last):\nFile "fit.py", line 3, in\nnet(x)\nFile "vidlib/nets/coder.py", line 9, '
        "in forward\n# it dies here\ny = stack([old, x], axis=1)\nRuntimeError: ranks of arrays differ\n怎么办"
    )
    real = {"name": "RuntimeError", "message": "Ranks of arrays differ", "file": "vidlib/nets/coder.py"}
    assert matches(report.signatures, raised(**real, function="forward", source="y = stack([old, x], axis=1)"))
    assert not matches(report.signatures, raised(**real, function="forward", source="z = stack(parts)"))
    assert not report.dependencies
    assert any("vidlib ran from a source tree" in note.text for note in report.notes)


def test_markdown_may_have_eaten_the_underscores():
    eaten = f'File "{SITE}/tiler/init.py", line 2, in call return f(args) ValueError: {MESSAGE}'
    assert matches(
        read(eaten).signatures, raised(file="tiler/__init__.py", function="__call__", source="return f(*args)")
    )


def test_the_reporters_own_file_is_no_part_of_the_signature():
    assert read(HANDLED.replace("a.py", "/home/u/work/model.py")).signatures == (Signature("KeyError", r"\b7\b"),)


def test_a_failure_in_a_worker_matches_with_and_without_workers():
    inner = PLAIN.replace("Traceback", "Original Traceback")
    carried = f"Caught ValueError in DataLoader worker process 3.\n{inner}"
    signatures = read(HANDLED.replace("KeyError: 7", f"ValueError: {carried}")).signatures
    assert matches(signatures, raised())
    assert matches(signatures, raised(message=carried.replace("process 3", "process 0"), file="torch/_utils.py"))
    assert not matches(signatures, raised(message=carried.replace("30", "31"), file="torch/_utils.py"))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("cv2.error: empty image", "cv2.error"),
        ("tiler.errors.BadGrid: empty image", "BadGrid"),
        ("DoesNotFit: empty image", "DoesNotFit"),
        ("_queue.Empty", "Empty"),
        ("UserWarning: empty image", "UserWarning"),
        ("Note: it worked last week", None),
        ("Environment:", None),
    ],
)
def test_a_class_is_told_from_prose(line, name):
    signatures = read(PLAIN.replace(f"ValueError: {MESSAGE}", line)).signatures
    assert next((signature.raises for signature in signatures), None) == name


@pytest.mark.parametrize(
    "text",
    [
        f"ValueError: {MESSAGE}\n\nWhy?",
        f"I get `ValueError: {MESSAGE}` on every image.",
        f"It ends in ValueError: {MESSAGE}. Why?",
        f'It says "ValueError: {MESSAGE}", sadly.',
        f"运行时报错ValueError: {MESSAGE}，请问怎么办",
    ],
)
def test_a_message_alone_is_used_and_said_to_be_alone(text):
    report = read(text)
    assert matches(report.signatures, raised())
    assert any("no traceback" in note.text for note in report.notes)


def test_other_failures_are_named():
    assert "KeyError: 7" in read(f"{PLAIN}\nAnd on another day:\n{HANDLED}").notes[0].text


@pytest.mark.parametrize(
    ("text", "signal"),
    [
        ("$ python job.py\nSegmentation fault (core dumped)", "SIGSEGV"),
        ("zsh: bus error  python job.py", "SIGBUS"),
        ("段错误 (核心已转储)", "SIGSEGV"),
        (
            "C++ Traceback (most recent call last):\nFatalError: `Bus error` is detected by the operating system.",
            "SIGBUS",
        ),
        ("Process finished with exit code 134", "SIGABRT"),
        (LAUNCHER + "  exitcode  : -8 (pid: 7)\n  traceback : Signal 8 (SIGFPE) received by PID 7", "SIGFPE"),
        ("Windows fatal exception: access violation", "SIGSEGV"),
        ("It segfaults on import.", "SIGSEGV"),
        ("I aborted the run. There is no segfault, and the exit code 137 is mine.", None),
        ("I expected a segfault, and got:\n" + PLAIN, None),
        (PLAIN + "Aborted (core dumped)", None),
    ],
)
def test_a_crash_gives_its_signal(text, signal):
    assert next((signature.signal for signature in read(text).signatures), None) == signal


def test_a_dump_names_the_package_of_the_thread_that_crashed():
    stack = 'hread 0x00007f (most recent call first):\n  File "{}/{}/a.py", line 3 in f\n\n'
    report = read(
        f"Fatal Python error: Aborted\n\nT{stack.format(SITE, 'tqdm')}Current t{stack.format(SITE, 'tiler')}"
        "Extension modules: numpy.core._umath, yaml._yaml (total: 2)"
    )
    assert report.signatures == (Signature(signal="SIGABRT"),)
    assert report.package == "tiler"
    assert report.python == "3.10"
    assert len(report.dependencies) == 1
