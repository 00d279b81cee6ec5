"""The compilers that `eager` switches off, and how each is seen to run."""

import functools
import sys
import traceback
from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple

from reproof.guest.watching.hooks import after_import, around
from reproof.guest.ways.facts import at_first_call, note
from reproof.protocol.ways import Sighting

TORCH_COMPILE = "torch.compile"


class Compiler(NamedTuple):
    name: str
    variables: Dict[str, str]  # its own switch, where that is an environment variable
    modules: Tuple[str, ...]  # as its releases name the one that `watch` gets
    watch: Callable[[Any, Callable[[], None]], None]  # calls its second argument once something is compiled
    switch_off: Optional[Callable[[Any], None]] = None  # its own switch, where that is a call


def _watch_dynamo(output_graph: Any, seen: Callable[[], None]) -> None:
    @around(output_graph.OutputGraph, "call_user_compiler")
    def compile_graph(compile_it: Any, graph: Any, *arguments: Any, **options: Any) -> Any:
        compiled = compile_it(graph, *arguments, **options)  # where this fails, torch may fall back to eager
        seen()
        note(Sighting.BACKEND, _name_of_backend(graph.compiler_fn))
        return compiled


def _name_of_backend(backend: Any) -> str:
    names = (getattr(backend, attribute, None) for attribute in ("_compiler_name", "compiler_name", "__name__"))
    return next((name for name in names if isinstance(name, str)), type(backend).__name__)


def _watch_torchscript(torch: Any, seen: Callable[[], None]) -> None:
    at_first_call(torch._C.ScriptFunction, "__call__", seen)
    at_first_call(torch._C.ScriptMethod, "__call__", seen)


def _watch_jax(jax: Any, seen: Callable[[], None]) -> None:
    """JAX's own functions use it too, so a trace counts only once something else has asked for `jax.jit`."""

    def listen(event: str, *_: Any, **__: Any) -> None:
        if not event.endswith("/jaxpr_trace_duration") or jax.config.jax_disable_jit:
            return
        callers = {frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe())}
        if "apply_primitive" not in callers:  # a single operation is compiled whatever the switch says
            seen()

    register = jax.monitoring.register_event_duration_secs_listener
    at_first_call(jax, "jit", functools.partial(register, listen))


def _watch_numba(dispatcher: Any, seen: Callable[[], None]) -> None:
    at_first_call(dispatcher.Dispatcher, "add_overload", seen)  # also for code that comes from numba's cache


def _watch_paddle(paddle: Any, seen: Callable[[], None]) -> None:
    at_first_call(paddle.jit.dy2static.partial_program.PartialProgramLayer, "__init__", seen)
    after_import(
        "paddle.jit.dy2static.pir_partial_program",
        lambda module: at_first_call(module.PartialProgramLayer, "__init__", seen),
    )


def _switch_paddle_off(paddle: Any) -> None:
    if hasattr(paddle.jit, "enable_to_static"):
        paddle.jit.enable_to_static(False)
    else:  # before Paddle 2.5
        paddle.jit.ProgramTranslator().enable(False)


COMPILERS = (
    Compiler(TORCH_COMPILE, {"TORCHDYNAMO_DISABLE": "1"}, ("torch._dynamo.output_graph",), _watch_dynamo),
    Compiler("TorchScript", {"PYTORCH_JIT": "0"}, ("torch",), _watch_torchscript),
    Compiler("jax.jit", {"JAX_DISABLE_JIT": "1"}, ("jax",), _watch_jax),
    Compiler("numba", {"NUMBA_DISABLE_JIT": "1"}, ("numba.core.dispatcher", "numba.dispatcher"), _watch_numba),
    Compiler("to_static", {}, ("paddle",), _watch_paddle, _switch_paddle_off),
)


def watch(is_eager: bool) -> None:
    for compiler in COMPILERS:
        seen = functools.partial(note, Sighting.COMPILED, compiler.name)
        for module in compiler.modules:
            if is_eager and compiler.switch_off:
                after_import(module, compiler.switch_off)
            after_import(module, functools.partial(_watch_one, compiler, seen))


def _watch_one(compiler: Compiler, seen: Callable[[], None], module: Any) -> None:
    compiler.watch(module, seen)


def force_backend(backend: str) -> None:
    """Each `torch.compile` stops at this one of torch's backends for debugging."""

    def replace_backend(torch: Any) -> None:
        @around(torch, "compile")
        def compile_up_to_the_stage(compile_it: Any, *arguments: Any, **options: Any) -> Any:
            general = {name: value for name, value in options.items() if name not in ("backend", "mode", "options")}
            return compile_it(*arguments, backend=backend, **general)

    after_import("torch", replace_backend)
