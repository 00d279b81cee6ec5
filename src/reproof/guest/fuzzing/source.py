"""Writes inputs as Python source. A campaign runs that very text, so a finding's script cannot differ from it."""

import math
import pickle
from typing import Any, Dict, Iterable, List

from reproof.guest.fuzzing.campaign import CampaignError, Made

KIT = "reproof.guest.fuzzing"


class Source:
    def __init__(self) -> None:
        self.names: Dict[str, Any] = {}
        self.imports: Dict[str, str] = {}  # the statement that gives each name

    def learn(self, statements: Iterable[str]) -> None:
        for statement in statements:
            exec(statement, self.names)
            self.imports[statement.split()[-1]] = statement

    def name(self, function: Any) -> str:
        module, name = getattr(function, "__module__", None), getattr(function, "__qualname__", repr(function))
        if not module or not name.isidentifier():
            raise CampaignError(f"{name} cannot be imported by a finding's script; make it a top-level def")
        alias = name
        while self.names.get(alias, function) is not function or alias in ("obj", "expected"):
            alias += "_"
        if alias not in self.imports:
            self.learn([f"from {module} import {name}" + f" as {alias}" * (alias != name)])
        return alias

    def of(self, value: Any) -> str:
        kind, package = type(value), type(value).__module__.partition(".")[0]
        if kind is Made:
            return f"{self.name(value.function)}({self.arguments(value.arguments, value.keywords)})"
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or kind in (bool, int, float, str, bytes):
            return repr(value)
        if kind in (list, tuple):
            inside = self.arguments(value, {})
            return f"[{inside}]" if kind is list else f"({inside}{',' * (len(value) == 1)})"
        if kind is dict:
            return "{" + ", ".join(f"{self.of(key)}: {self.of(part)}" for key, part in value.items()) + "}"
        if (package, kind.__name__) == ("numpy", "ndarray") and value.dtype.kind in "biuf" and value.size:
            self.learn(["import numpy"])
            return f"numpy.array({self.of(value.tolist())}, dtype='{value.dtype}')"
        if (package, kind.__name__) == ("torch", "Tensor") and value.numel():
            self.learn(["import torch"])
            return f"torch.tensor({self.of(value.tolist())}, dtype={value.dtype})"
        if package == "paddle" and hasattr(value, "numpy"):
            self.learn(["import paddle"])
            return f"paddle.to_tensor({self.of(value.numpy())})"
        try:
            pickled = pickle.dumps(value, protocol=2)
        except Exception:
            raise CampaignError(f"a {kind.__name__} cannot be written into a script; draw it with made()") from None
        self.learn(["import pickle"])
        return f"pickle.loads({pickled!r})"

    def arguments(self, positional: Iterable[Any], keywords: Dict[str, Any]) -> str:
        words: List[str] = [self.of(value) for value in positional]
        return ", ".join(words + [f"{key}={self.of(value)}" for key, value in keywords.items()])
