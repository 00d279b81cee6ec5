"""Turns a live value into a term."""

import ast
import collections
import contextlib
import dis
import enum
import os
import sys
import types
from typing import Any, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from reproof.guest.capture import arrays, names, objects, program, sampling, saving
from reproof.protocol.recording import (
    Action,
    BatchTerm,
    CallTerm,
    ConstantTerm,
    DefinitionTerm,
    FormulaTerm,
    GlobalTerm,
    ImageTerm,
    MemberTerm,
    SourceTerm,
    StringTerm,
    TableTerm,
    Term,
    UnknownTerm,
)

_LONGEST_STRING = 200
_SHORT_LIST = 8
_MOST_KEYS = 64
_MOST_COLUMNS = 200
_DEEPEST = 6
_METHODS = (types.MethodType, types.BuiltinMethodType, type("".__add__))

_definitions: Dict[Tuple[str, int], objects.Variable] = {}


class Look(NamedTuple):
    """How much of a value is read."""

    elements: int  # of an array
    python_values: int  # of a list or a column of numbers or texts
    items: int  # of any other list
    terms: int  # in all


GLANCE = Look(1 << 14, 1 << 12, 4, 1000)  # for a call that works
CLOSE = Look(1 << 22, 1 << 16, 256, 4000)  # for the first run of a call near the top of the program, such as a `fit`
THOROUGH = Look(1 << 28, 1 << 20, 1024, 40_000)  # for the failure


class Describer:
    def __init__(self, look: Look = GLANCE) -> None:
        self._most = look.elements
        self._most_in_python = look.python_values
        self._most_items = look.items
        self._room = look.terms
        self._data: Dict[int, Tuple[Any, Term]] = {}  # by id, so that what is passed twice is made once
        self._depth = 0

    def call_of(self, callee: Any, arguments: Iterable[Any], keywords: Mapping[str, Any]) -> CallTerm:
        named = tuple((name, self.term_of(value)) for name, value in keywords.items())
        return CallTerm(self.term_of(callee), tuple(map(self.term_of, arguments)), named)

    def term_of(self, value: Any) -> Term:
        self._room -= 1
        if self._depth > _DEEPEST or self._room < 0:
            return UnknownTerm(type(value).__name__)
        self._depth += 1
        try:
            return _simple_term(value) or self._data_term(value) or self._container_term(value) or self._other(value)
        except Exception:
            return UnknownTerm(type(value).__name__)
        finally:
            self._depth -= 1

    def key_of(self, value: Any) -> Optional[int]:
        """That of the value's term, if it has been described as an input or an object."""
        term = self._data[id(value)][1] if id(value) in self._data else objects.known_variable_of(value)
        return getattr(term, "key", None)

    def _data_term(self, value: Any) -> Term:
        library = arrays.library_of(value)
        if library is None:
            return None
        if id(value) not in self._data:
            self._data[id(value)] = value, self._summary_of(value, library)
        return self._data[id(value)][1]

    def _summary_of(self, value: Any, library: str) -> Term:
        if library == "PIL":
            return saving.saved(ImageTerm(program.tick(), value.mode, tuple(value.size)), value)
        if library == "pandas":
            return saving.saved(self._table_term(value), value)
        if library == "jax" and str(value.dtype).startswith("key"):
            return SourceTerm("jax.random.key(0)", "jax")
        if library == "numpy" and value.dtype.kind in "OUS":
            texts = saving.saved(arrays.texts_term(value.flat, value.size, self._most_in_python), value.ravel())
            dtype = "object" if value.dtype.kind == "O" else "str"
            array = CallTerm(GlobalTerm("numpy", "array", False), (texts, SourceTerm(dtype)))
            if value.ndim == 1:
                return array
            return CallTerm(MemberTerm(array, "reshape"), tuple(map(ConstantTerm, (-1, *value.shape[1:]))))
        if library == "numpy" and value.dtype.names:  # the fields' names are a table's columns
            return UnknownTerm("a structured array")
        return saving.saved(arrays.array_term(value, library, self._most), value)

    def _table_term(self, table: Any) -> TableTerm:
        is_series = table.ndim == 1
        if is_series:
            named = [(table.name, table)]
        elif table.shape[1] <= _MOST_COLUMNS:
            named = [(name, table.iloc[:, index]) for index, name in enumerate(table.columns)]
        else:
            raise ValueError("too many columns")
        columns = tuple((self.term_of(name), *self._column(column)) for name, column in named)
        odd_index = None
        if not table.index[: self._most].is_unique:
            odd_index = "repeated"
        elif len(table) and not (table.index[0] == 0 and table.index[-1] == len(table) - 1):
            odd_index = "shifted"
        return TableTerm(program.tick(), len(table), columns, is_series, odd_index)

    def _column(self, column: Any) -> Tuple[Term, str]:
        is_numpys = type(column.dtype).__module__.startswith("numpy")
        own_dtype = "" if is_numpys else str(column.dtype)
        if column.dtype.kind not in "biufMm":
            texts = arrays.texts_term(column.iloc[: self._most_in_python], len(column), self._most_in_python)
            return texts, own_dtype
        if is_numpys:
            values = column.values
        else:
            start = column.iloc[: self._most_in_python]
            values = start.values if column.dtype.kind == "M" else start.astype("float64").values
            if column.dtype.kind in "biu" and not start.isna().any():
                values = values.astype("int64")
        term = arrays.array_term(values, "numpy", self._most)
        return term._replace(shape=(len(column),), layout=type(term.layout)()), own_dtype

    def _container_term(self, value: Any) -> Term:
        kind = type(value)
        if id(value) in objects.listed_weights:
            return objects.listed_weights[id(value)][1]
        if kind is dict:
            return self._dictionary_term(value)
        if kind not in (list, tuple, set, frozenset):
            return None
        if len(value) > _SHORT_LIST:
            items = self._long_list_term(value if kind in (list, tuple) else list(value))
            return items if kind is list else FormulaTerm(kind.__name__ + "({})", (items,))
        parts = tuple(map(self.term_of, value))
        if kind is list and len(parts) > 2 and all(type(item) in (dict, tuple) for item in value):
            return BatchTerm(program.tick(), parts)
        holes = ", ".join(["{}"] * len(parts))
        if kind is tuple:
            return FormulaTerm(f"({holes},)" if len(parts) == 1 else f"({holes})", parts)
        return FormulaTerm(f"[{holes}]" if kind is list else f"{kind.__name__}([{holes}])", parts)

    def _long_list_term(self, items: Sequence[Any]) -> Term:
        first = items[: self._most_in_python]
        kinds = set(map(type, first))
        if kinds <= {int, float}:
            return saving.saved(arrays.numbers_term(items, self._most_in_python), items)
        if str in kinds and kinds <= {str, type(None), float}:
            return saving.saved(arrays.texts_term(items, len(items), self._most_in_python), items)
        terms: List[Term] = []
        for item in first[: self._most_items]:
            if len(terms) < 2 or self._room > GLANCE.terms // 2:
                terms.append(self.term_of(item))
        return BatchTerm(program.tick(), tuple(sampling.sample_of(terms)))

    def _dictionary_term(self, mapping: Mapping[Any, Any]) -> Term:
        if len(mapping) > _MOST_KEYS:
            key, value = next(iter(mapping.items()))
            if type(key) is str and type(value) is int:  # a vocabulary
                template = '{{f"text{{number}}": number for number in range({})}}'
                return FormulaTerm(template, (ConstantTerm(len(mapping)),))
            return UnknownTerm("a large dict")
        parts: List[Term] = []
        for key, value in mapping.items():
            parts += [self.term_of(key), self.term_of(value)]
        return FormulaTerm("{{" + ", ".join(["{}: {}"] * len(mapping)) + "}}", tuple(parts))

    def _other(self, value: Any) -> Term:
        if isinstance(value, _METHODS):
            owner = getattr(value, "__self__", None)
            is_bound = owner is not None and not isinstance(owner, types.ModuleType)
            if (is_bound and type(owner).__name__ not in ("PyCapsule", "type")) or isinstance(value, types.MethodType):
                return MemberTerm(self.term_of(owner), value.__name__)
            if isinstance(owner, type) and not names.global_term(value):
                return MemberTerm(self.term_of(owner), value.__name__)
        if isinstance(value, enum.Enum):
            return MemberTerm(self.term_of(type(value)), value.name)
        if isinstance(value, types.ModuleType) or (callable(value) and _has_own_name(value)):
            named = self._named(value)
            if named:
                return named
        if id(value) not in self._data:
            self._data[id(value)] = value, self._record_term(value) or self._object_term(value)
        return self._data[id(value)][1]

    def _named(self, value: Any) -> Term:
        term = names.global_term(value)
        is_the_scripts = getattr(value, "__module__", None) in names.MAIN
        if not is_the_scripts or getattr(value, "__qualname__", None) != value.__name__:
            return term
        key = value.__name__, id(value)
        if key not in _definitions:
            variable = _definitions[key] = objects.Variable(value.__name__, [Action(term)] if term else [])
            with contextlib.suppress(Exception):
                variable.ways.append(Action(_definition_of(value)))
        return _definitions[key]

    def _record_term(self, value: Any) -> Term:
        """For an object that is no more than its fields."""
        kind = type(value)
        if kind.__name__ in ("Namespace", "SimpleNamespace"):
            return self.call_of(kind, (), vars(value))
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return self.call_of(kind, (), dict(zip(kind._fields, value)))
        if isinstance(value, os.PathLike) and kind.__module__.startswith("pathlib"):
            return CallTerm(GlobalTerm("pathlib", "Path", False), (self.term_of(os.fspath(value)),))
        return None

    def _object_term(self, value: Any) -> Term:
        """A container of the user's own class is made from its present contents, or else as it was made."""
        variable = objects.variable_of(value)
        kind = type(value)
        if hasattr(kind, "__dataclass_fields__"):
            fields = [field.name for field in sys.modules["dataclasses"].fields(value) if field.init]
            ways = [self.call_of(kind, (), {name: getattr(value, name) for name in fields})]
            if callable(value) or any(callable(part) for name, part in vars(kind).items() if name[0] != "_"):
                variable.ways = variable.ways or [Action(ways[0])]  # it has methods, and so it may have state
                return variable
        elif isinstance(value, (dict, collections.UserDict)) or kind.__name__ == "DictConfig":
            contents = self._dictionary_term(value)
            ways = [CallTerm(self.term_of(kind), (contents,)), contents]
        else:
            return variable
        return objects.Variable(kind.__name__, [*map(Action, ways), Action(variable)])


def _has_own_name(value: Any) -> bool:
    """Without asking a model's `__getattr__`."""
    if isinstance(value, type) or (hasattr(type(value), "__name__") and "__getattr__" not in dir(type(value))):
        return isinstance(getattr(value, "__name__", None), str)
    return False


def _simple_term(value: Any) -> Term:
    kind = type(value)
    if value is None or kind in (bool, int, float):
        return ConstantTerm(value)
    if isinstance(value, str) and not isinstance(value, enum.Enum):
        return StringTerm(str.__str__(value[:_LONGEST_STRING]), len(value))
    if kind is bytes:
        return StringTerm(value[:_LONGEST_STRING].decode("latin-1"), len(value), is_bytes=True)
    if value is Ellipsis:
        return SourceTerm("...")
    if kind in (slice, range):
        bounds = tuple(map(_simple_term, (value.start, value.stop, value.step)))
        return FormulaTerm(kind.__name__ + "({}, {}, {})", bounds) if all(bounds) else None
    return _framework_constant(value)


def _framework_constant(value: Any) -> Optional[Term]:
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    if library == "torch" and kind.__name__ in ("dtype", "memory_format", "layout"):
        return SourceTerm(str(value), "torch")
    if library == "torch" and kind.__name__ == "device":
        return SourceTerm(f'torch.device("{value.type}")', "torch")
    if library == "torch" and kind.__name__ == "Size":
        return FormulaTerm("[" + ", ".join(["{}"] * len(value)) + "]", tuple(ConstantTerm(int(size)) for size in value))
    if library == "paddle" and kind.__name__ in ("VarType", "DataType"):
        return SourceTerm(str(value), "paddle")
    if library == "numpy" and isinstance(value, sys.modules["numpy"].dtype) and not value.names:
        return SourceTerm(f'np.dtype("{value}")', "numpy")
    if library == "numpy" and isinstance(value, (sys.modules["numpy"].number, sys.modules["numpy"].bool_)):
        number = value.item()
        if type(number) in (bool, int, float):
            return CallTerm(GlobalTerm("numpy", kind.__name__, False), (ConstantTerm(number),))
    return None


def _definition_of(value: Any) -> DefinitionTerm:
    module = sys.modules[value.__module__]
    path = os.path.abspath(str(module.__file__))
    source = next(source for known, source in program.sources.items() if os.path.abspath(known) == path)
    body = ast.parse(source).body
    node = [part for part in body if getattr(part, "name", None) == value.__name__][-1]
    code = compile(ast.Module(body=[node], type_ignores=[]), path, "exec")
    used = sorted(_global_names_in(code) & set(vars(module)) - {value.__name__})
    describer = Describer()
    needs = tuple((name, describer.term_of(vars(module)[name])) for name in used if not name.startswith("__"))
    return DefinitionTerm(value.__name__, path, needs)


def _global_names_in(code: types.CodeType) -> "set[str]":
    found = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            found |= _global_names_in(constant)
    return found
