"""Keeps the marks from compilers: while one reads or runs the user's functions, each has its plain code."""

import contextlib
import functools
import sys
import threading
import traceback
import weakref
from types import CodeType, FunctionType, MethodType
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

from reproof.guest import report
from reproof.guest.watching import handed_over, user_files
from reproof.guest.watching.hooks import after_import, around
from reproof.protocol import events

# The compilers that read bytecode, each by the module, the class and the function under which it does.
# torch.compile has its own way in, below. TorchScript, Triton and the like read the source, and need no entry.
_READING_BYTECODE = (
    ("numba.compiler", None, "compile_extra"),
    ("numba.core.compiler", None, "compile_extra"),
    ("paddle.jit.dy2static.program_translator", "StaticFunction", "__call__"),
)

# Each marked function, with its marked code and, for a lambda, its plain code.
_functions: "weakref.WeakKeyDictionary[FunctionType, Tuple[CodeType, Optional[CodeType]]]" = weakref.WeakKeyDictionary()
_lock = threading.RLock()
_depth = 0  # of the compilers that are at work
after_compiled_call: List[Callable[[], None]] = []


def is_at_work() -> bool:
    return _depth > 0


def watch() -> None:
    for module, owner, function in _READING_BYTECODE:
        after_import(module, functools.partial(_give_plain_code_under, owner, function))
    after_import("torch._dynamo.eval_frame", _watch_torch)
    after_import("inspect", _watch_source_readers)


def defined(function: FunctionType) -> FunctionType:
    _functions[function] = function.__code__, None
    return function


def defined_lambda(function: FunctionType, plain_twin: FunctionType) -> FunctionType:
    _functions[function] = function.__code__, plain_twin.__code__
    return function


class PlainCode:
    """A class of its own, so that a compiled model which holds it can still be pickled."""

    def __init__(self, make_inner: Any = contextlib.ExitStack) -> None:
        self._make_inner = make_inner

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        _change_depth(1)
        try:
            with self._make_inner():
                yield
        finally:
            _change_depth(-1)


def _change_depth(step: int) -> None:
    global _depth
    with _lock:
        _depth += step
        if step > 0 and _depth == 1:
            _note_compiler()
            handed_over.suspend()
            for function, (marked, plain) in list(_functions.items()):
                _swap(function, marked, plain or _plain_code_of(marked))
        elif _depth == 0:
            for function, (marked, plain) in list(_functions.items()):
                _swap(function, plain or _plain_code_of(marked), marked)
            handed_over.resume()
            for listener in after_compiled_call:
                listener()


def _swap(function: FunctionType, old: CodeType, new: CodeType) -> None:
    if function.__code__ is old and old.co_freevars == new.co_freevars:
        function.__code__ = new


def _plain_code_of(marked: CodeType) -> CodeType:
    if not user_files.is_marked(marked.co_filename):  # it came from another process
        return marked
    codes = _plain_codes(marked.co_filename, user_files.loaded[marked.co_filename].source)
    return codes.get((marked.co_name, marked.co_firstlineno), marked)


@functools.lru_cache(maxsize=None)
def _plain_codes(path: str, source: bytes) -> Dict[Tuple[str, int], CodeType]:
    codes = [compile(source, path, "exec", dont_inherit=True)]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return {(code.co_name, code.co_firstlineno): code for code in codes}


@functools.lru_cache(maxsize=None)
def _note_compiler() -> None:
    report.send(events.CompilerRan())


def _give_plain_code_under(owner: Optional[str], function: str, module: Any) -> None:
    @around(getattr(module, owner) if owner else module, function)
    def compile_without_marks(work: Any, *arguments: Any, **options: Any) -> Any:
        with PlainCode()():
            return work(*arguments, **options)


def _watch_torch(module: Any) -> None:
    """A backend may ask for a context around each call of what it has compiled."""

    @around(module.OptimizeContext, "__init__")
    def start_without_marks(
        start: Any, context: Any, callback: Any, backend_ctx_ctor: Any, *arguments: Any, **options: Any
    ) -> None:
        start(context, callback, PlainCode(backend_ctx_ctor), *arguments, **options)


def _watch_source_readers(module: Any) -> None:
    @around(module, "findsource")
    def find_source(find: Any, subject: Any, *arguments: Any, **options: Any) -> Any:
        function = subject.__func__ if type(subject) is MethodType else subject
        if type(function) is FunctionType and function in _functions and not _is_pytest_asking():
            _note_compiler()
        return find(subject, *arguments, **options)


def _is_pytest_asking() -> bool:
    """pytest and hypothesis read a test's source too, but do not compile it."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        top = frame.f_globals.get("__name__", "").partition(".")[0]
        if top not in ("inspect", "reproof"):
            return top in ("_pytest", "hypothesis")
    return False
