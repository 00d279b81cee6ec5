"""Measures a run from inside: its values, its time and its memory. Each costs nothing unless a signature asks."""

import atexit
import base64
import functools
import os
import pickle
import sys
import time
import types
from typing import Any, Callable, Dict, List, Optional

from .. import report
from ..measures import Value
from ..snapshots import OPAQUE, snapshot
from .hooks import after_import, around

_SEEDS = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed", "paddle": "seed"}
_LAYERS = {"torch": ("Module", "named_modules"), "paddle": ("Layer", "named_sublayers")}
_MOST_TEXT, _MOST_STEPS = 200_000, 3000


def once(watch: Callable[..., None]) -> Callable[..., None]:
    """Only in the main process, and only the first time."""
    return functools.lru_cache(maxsize=None)(lambda *given: watch(*given) if report.is_open() else None)


def send(**measures: Any) -> None:
    report.send("measured", pickled=base64.b64encode(pickle.dumps(measures, protocol=3)).decode())


@once
def seed_generators() -> None:
    for name, function in _SEEDS.items():
        after_import(name, functools.partial(_seed, function))


def _seed(function: str, module: Any) -> None:
    getattr(module, function)(int(os.environ.get("REPROOF_SEED", 0)))


def on_work(start: Callable[[], None], stop: Callable[[], None], done: Callable[[], None]) -> None:
    """Call these as a bug test begins, around its top-level imports, and as it ends."""
    running: List[bool] = []

    def listen(event: str, facts: Dict[str, Any]) -> None:
        if running and (event == "end" or (event == "clock" and not facts["running"])):
            running.clear()
            stop()
            if event == "end":
                done()
        elif (event == "begin" and facts["bug"]) or (event == "clock" and facts["running"]):
            running.append(True)
            start()

    report.listeners.append(listen)


@once
def watch_time() -> None:
    marks: List[float] = []
    on_work(
        lambda: marks.append(-time.perf_counter()),
        lambda: marks.append(time.perf_counter()),
        lambda: send(seconds=sum(marks)),
    )


class _Memory:
    """How far the resident memory has risen, leaving out what the imports took."""

    def __init__(self, limit: Optional[float]) -> None:
        self.limit, self.kept, self.peak, self.base = limit, 0.0, 0.0, 0.0

    def start(self) -> None:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")  # the peak starts anew
        self.base = _megabytes("VmRSS") - self.kept
        if self.limit:  # the harness watches the whole tree, and stops a leak that has no end
            report.send("fact", memory_mark=int((self.base + self.limit) * 2**20))

    def stop(self) -> None:
        self.kept, self.peak = _megabytes("VmRSS") - self.base, max(self.peak, _megabytes("VmHWM") - self.base)

    def done(self) -> None:
        self.kept = 0
        report.send("fact", memory_mark=None)
        send(growth=self.peak)


def _megabytes(name: str) -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(name)) / 1024


@once
def watch_memory(limit: Optional[float]) -> None:
    if sys.platform == "linux" and os.access("/proc/self/clear_refs", os.W_OK):
        memory = _Memory(limit)
        on_work(memory.start, memory.stop, memory.done)


class _Output:
    """Stands in for sys.stdout, and keeps the text by the line of the repro that wrote it."""

    def __init__(self, stream: Any, path: str) -> None:
        self._stream, self._path, self.size = stream, path, 0
        self.by_line: Dict[int, List[str]] = {}
        self.is_on = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> Any:
        line = _line_in(self._path) if self.is_on and self.size < _MOST_TEXT else 0
        if line:
            self.by_line.setdefault(line, []).append(text[:_MOST_TEXT])
            self.size += len(text)
        return self._stream.write(text)


def _line_in(path: str) -> int:
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_filename != path:
        frame = frame.f_back
    return frame.f_lineno if frame else 0


@once
def watch_values(path: str, step_by_step: bool = False) -> None:
    """What is printed, and a script's variables as it ends. `step_by_step` adds each assignment and each layer."""
    from . import marks

    output: Any = _Output(sys.stdout, path)
    sys.stdout = output
    lines: Dict[str, int] = {}  # where each variable was last assigned
    steps: List[Value] = []

    def assigned(names: List[str], line: int) -> None:
        lines.update(dict.fromkeys(names, line))
        if step_by_step and len(steps) < _MOST_STEPS:
            steps.extend(Value(name, line, snapshot(_variables().get(name), 512)) for name in names)

    def done() -> None:
        printed = [Value(f"output of line {line}", line, "".join(parts)) for line, parts in output.by_line.items()]
        final = [Value(name, lines[name], snapshot(value)) for name, value in _variables().items() if name in lines]
        values = sorted((each for each in final + printed if each.content is not OPAQUE), key=lambda each: each.line)
        send(values=(*steps, *values), output="".join(each.content for each in printed))

    marks.on_assignment = assigned
    on_work(lambda: vars(output).update(is_on=True), lambda: None, done)
    atexit.register(setattr, sys, "stdout", output._stream)
    for package, names in _LAYERS.items() if step_by_step else ():
        after_import(package, functools.partial(_watch_layers, names, path, steps))


def _variables() -> Dict[str, Any]:
    every = vars(sys.modules["__main__"]).items()
    return {name: value for name, value in list(every) if not isinstance(value, types.ModuleType)}


def _watch_layers(names: Any, path: str, steps: List[Value], package: Any) -> None:
    paths: List[Dict[int, str]] = []  # of the layers of the model that is running

    @around(getattr(package.nn, names[0]), "__call__")
    def _(call: Any, layer: Any, *arguments: Any, **options: Any) -> Any:
        paths.append(paths[-1] if paths else {id(each): name for name, each in getattr(layer, names[1])()})
        try:
            result = call(layer, *arguments, **options)
            if len(steps) < _MOST_STEPS:
                name = paths[-1].get(id(layer)) or type(layer).__name__
                steps.append(Value("", _line_in(path), snapshot(result, 512), name))
            return result
        finally:
            paths.pop()
