"""Writes inputs as Python source. A campaign runs that very text, so a finding's script cannot differ from it."""

import math
import pickle
from typing import Any, Dict, Iterable, Optional

from reproof.guest.fuzzing.campaign import CampaignError, Made

KIT = "reproof.guest.fuzzing"
_NAMES_OF_THE_SCRIPT = ("obj", "expected")


class InputSource:
    def __init__(self) -> None:
        self.names: Dict[str, Any] = {}
        self.imports: Dict[str, str] = {}  # the statement that gives each name

    def learn(self, statements: Iterable[str]) -> None:
        for statement in statements:
            exec(statement, self.names)
            self.imports[statement.split()[-1]] = statement

    def name(self, function: Any) -> str:
        """The name under which a script imports the function."""
        module = getattr(function, "__module__", None)
        name = getattr(function, "__qualname__", repr(function))
        if not module or not name.isidentifier():
            raise CampaignError(f"{name} cannot be imported by a finding's script; make it a top-level def")
        alias = name
        while self.names.get(alias, function) is not function or alias in _NAMES_OF_THE_SCRIPT:
            alias += "_"
        if alias not in self.imports:
            renaming = f" as {alias}" if alias != name else ""
            self.learn([f"from {module} import {name}{renaming}"])
        return alias

    def of(self, value: Any) -> str:
        value_type = type(value)
        if value_type is Made:
            return f"{self.name(value.function)}({self._arguments(value.arguments, value.keywords)})"
        if value_type is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or value_type in (bool, int, float, str, bytes):
            return repr(value)
        if value_type is list:
            return f"[{self._arguments(value, {})}]"
        if value_type is tuple:
            comma = "," if len(value) == 1 else ""
            return f"({self._arguments(value, {})}{comma})"
        if value_type is dict:
            return "{" + ", ".join(f"{self.of(key)}: {self.of(part)}" for key, part in value.items()) + "}"
        return self._of_array(value) or self._pickled(value)

    def _of_array(self, value: Any) -> Optional[str]:
        package = type(value).__module__.partition(".")[0]
        class_name = f"{package}.{type(value).__name__}"
        if class_name == "numpy.ndarray" and value.dtype.kind in "biuf" and value.size:
            self.learn(["import numpy"])
            return f"numpy.array({self.of(value.tolist())}, dtype='{value.dtype}')"
        if class_name == "torch.Tensor" and value.numel() and str(value.layout) == "torch.strided":
            self.learn(["import torch"])
            return f"torch.tensor({self.of(value.tolist())}, dtype={value.dtype})"
        if package == "paddle" and hasattr(value, "numpy"):
            self.learn(["import paddle"])
            return f"paddle.to_tensor({self.of(value.numpy())})"
        return None

    def _pickled(self, value: Any) -> str:
        try:
            pickled = pickle.dumps(value, protocol=2)
        except Exception:
            class_name = type(value).__name__
            raise CampaignError(f"a {class_name} cannot be written into a script; draw it with made()") from None
        self.learn(["import pickle"])
        return f"pickle.loads({pickled!r})"

    def _arguments(self, positional: Iterable[Any], keywords: Dict[str, Any]) -> str:
        words = [self.of(value) for value in positional]
        words += [f"{key}={self.of(value)}" for key, value in keywords.items()]
        return ", ".join(words)
