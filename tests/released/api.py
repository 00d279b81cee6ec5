"""Describes the public API as data: for each name, its parameters, fields, members and so on."""

import dataclasses
import enum
import functools
import importlib
import inspect
import re

PACKAGES = ("reproof", "reproof.guest", "reproof.guest.fuzzing")  # their __all__ is public


def resolve(dotted):
    module, _, name = dotted.rpartition(".")
    return getattr(importlib.import_module(module), name)


def describe(value):
    """`positional` is in order. `required` are the parameters that have no default."""
    found = {}
    is_enum = isinstance(value, enum.EnumMeta)
    if inspect.isclass(value):
        public = {name: inspect.getattr_static(value, name) for name in dir(value) if not name.startswith("_")}
        fields = [each.name for each in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
        found["fields"] = fields or list(getattr(value, "_fields", ()))
        found["properties"] = [
            n for n, each in public.items() if isinstance(each, (property, functools.cached_property))
        ]
        found["methods"] = [name for name, each in public.items() if _is_ours(each) and not is_enum]
        found["members"] = [f"{each.name}={each.value}" for each in value] if is_enum else []
        found["bases"] = [base.__name__ for base in value.__mro__[1:] if issubclass(base, BaseException)]
    if inspect.isfunction(value) or found.get("fields") or _is_ours(getattr(value, "__init__", None)):
        parameters = inspect.signature(value).parameters.values()
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        found["positional"] = [each.name for each in named if each.kind != each.KEYWORD_ONLY]
        found["keywords"] = [each.name for each in named if each.kind != each.POSITIONAL_ONLY]
        found["variadic"] = [each.kind.name for each in parameters if each not in named]
        found["required"] = [each.name for each in named if each.default is each.empty]
    return {key: names for key, names in found.items() if names}


def flags_in(help_text):
    """The options that a --help lists, without those that it only mentions."""
    listed = re.findall(r"(?m)^  (-\S.*?)(?:  |$)", re.sub(r"\x1b\[[\d;]*m", "", help_text))
    return [flag for line in listed for flag in re.findall(r"(?:^|, )(--?[\w-]+)", line)]


def _is_ours(member):
    function = getattr(member, "__func__", member)
    return inspect.isfunction(function) and function.__module__.startswith("reproof.")
