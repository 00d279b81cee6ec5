"""For `explain` over two ways: what goes into each layer of a torch or Paddle model, and what comes out.

torch.compile traces our hooks with the model. So a hook only copies tensors into a list, which breaks no graph, and the
list is read once the compiled call is over.
"""

import collections
import os
from collections.abc import Mapping
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from reproof.guest import report
from reproof.guest.values.recording.journal import Journal
from reproof.guest.values.recording.layer_names import LayerNames
from reproof.guest.values.recording.series import Series
from reproof.guest.values.shelf import FileShelf
from reproof.guest.values.walking.objects import uncompiled
from reproof.guest.watching import compilers
from reproof.guest.watching.hooks import after_import, around
from reproof.protocol import events
from reproof.protocol.snapshots import Snapshot
from reproof.protocol.ways import LayerCall

_MOST_CALLS = 20_000
_MOST_BYTES = 2**31

_ENTERED = "entered"
_LEFT = "left"
_passages: List[Tuple[str, Any, List[Any]]] = []  # what happened, to which layer, and with which tensors


class _OpenCall(NamedTuple):
    layer: Any
    inputs: Snapshot


class LayerCalls:
    def __init__(self, journal: Journal, shelf: FileShelf) -> None:
        self._journal = journal
        self._shelf = shelf
        self._names = LayerNames()
        self._calls: List[LayerCall] = []
        self._open: List[_OpenCall] = []
        self._counts: Dict[Tuple[str, str], int] = collections.Counter()
        self._is_full = False

    def install(self) -> None:
        compilers.after_compiled_call.append(self._read_passages)
        after_import("torch", self._watch_torch)
        after_import("paddle", self._watch_paddle)

    def finished(self) -> Tuple[LayerCall, ...]:
        if self._is_full:
            report.send(events.Note(f"only the first {len(self._calls)} calls of layers were compared"))
        return tuple(self._calls)

    def _watch_torch(self, torch: Any) -> None:
        is_tracing = _tracing_test_of(torch)

        def note(what: str, layer: Any, values: Any) -> None:
            if is_tracing() or compilers.is_at_work():
                _passages.append((what, layer, _copies_of(values, torch.Tensor)))
            elif not torch.jit.is_tracing():
                self._add(what, layer, _tensors_in(values, torch.Tensor))

        def before(layer: Any, inputs: Any) -> None:
            note(_ENTERED, layer, inputs)

        def after(layer: Any, _: Any, outputs: Any) -> None:
            note(_LEFT, layer, outputs)

        def keep_from_being_compiled(frames: Any) -> None:
            """They are still traced as a part of a model, but get no graph of their own."""
            for function in (before, after, note, is_tracing, _copies_of, _tensors_in):
                if hasattr(function, "__code__"):
                    frames.skip_code(function.__code__)

        after_import("torch._dynamo.eval_frame", keep_from_being_compiled)
        torch.nn.modules.module.register_module_forward_pre_hook(before)
        torch.nn.modules.module.register_module_forward_hook(after)

    def _watch_paddle(self, paddle: Any) -> None:
        """Under `to_static` a tensor has no values yet, so such a layer counts as a whole."""

        @around(paddle.nn.Layer, "__call__")
        def record(call: Any, layer: Any, *inputs: Any, **options: Any) -> Any:
            if compilers.is_at_work():
                return call(layer, *inputs, **options)
            self._add(_ENTERED, layer, _tensors_in(inputs, paddle.Tensor))
            outputs = call(layer, *inputs, **options)
            self._add(_LEFT, layer, _tensors_in(outputs, paddle.Tensor))
            return outputs

    def _read_passages(self) -> None:
        passages = _passages.copy()
        _passages.clear()
        for what, layer, tensors in passages:
            self._add(what, layer, tensors)

    def _add(self, what: str, layer: Any, tensors: List[Any]) -> None:
        if self._is_full or not self._journal.is_main_thread() or _is_the_compilers(layer):
            return
        self._names.learn(layer)
        series = Series(self._shelf)
        arrays = [series.snapshot(tensor.detach()) for tensor in tensors]
        if what == _ENTERED:
            self._open.append(_OpenCall(layer, arrays))
            return
        opened = self._closed(layer)
        if opened:
            self._calls.append(self._call_of(opened, arrays))
        self._is_full = len(self._calls) >= _MOST_CALLS or self._shelf.size > _MOST_BYTES

    def _closed(self, layer: Any) -> Optional[_OpenCall]:
        """An inner call that raised has never been left."""
        while self._open:
            opened = self._open.pop()
            if opened.layer is layer:
                return opened
        return None

    def _call_of(self, opened: _OpenCall, outputs: Snapshot) -> LayerCall:
        name = self._names.of(opened.layer)
        self._counts[name] += 1
        site = self._journal.sites.now().site
        caller = site.place[-1] if site else None
        return LayerCall(
            model=name[0],
            path=name[1],
            class_name=getattr(opened.layer, "original_name", type(opened.layer).__name__),  # TorchScript renames it
            call=self._counts[name],
            depth=len(self._open),
            file=os.path.basename(caller.path) if caller else "",
            line=caller.line if caller else 0,
            inputs=opened.inputs,
            outputs=outputs,
        )


def _is_the_compilers(layer: Any) -> bool:
    """torch.compile's wrapper, or a graph that it has captured."""
    return uncompiled(layer) is not layer or hasattr(layer, "compile_subgraph_reason")


def _tracing_test_of(torch: Any) -> Any:
    """Before torch 2.3 there is none. The hooks then go by `compilers.is_at_work` alone."""
    return getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", bool)


def _copies_of(values: Any, tensor_class: Any) -> List[Any]:
    copies = []
    for tensor in _tensors_in(values, tensor_class):  # a comprehension would be a function that torch compiles
        copies.append(tensor.detach().clone())
    return copies


def _tensors_in(values: Any, tensor_class: Any) -> List[Any]:
    if isinstance(values, tensor_class):
        return [values]
    if isinstance(values, Mapping):
        values = list(values.values())
    tensors = []
    if isinstance(values, (list, tuple)):
        for value in values:
            tensors += _tensors_in(value, tensor_class)
    return tensors
