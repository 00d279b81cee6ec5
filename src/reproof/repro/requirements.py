"""Requirements as users type them."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_NAME = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)")
# Most requirements are this plain, and a warm run is a tenth quicker without importing `packaging`.
_PLAIN = re.compile(r"(?P<name>[A-Za-z](?:[\w.-]*[A-Za-z0-9])?)(?P<limit>(?:[=<>]=|<)\d+(?:\.\d+)*)?", re.ASCII)
_MISTYPED_PIN = re.compile(r"\s*([\w.-]+?)\s*[=: ]\s*v?(\d[\w.+]*)\s*", re.ASCII)  # "name 1.2", "name=v1.2"
# As in +cpu, +cu121, +rocm6.0, +pt21cu121 and +cuda11.cudnn86.
_DEVICE = re.compile(r"cpu|cu(da)?\d|rocm|xpu")


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    name = _NAME.match(requirement)
    return normalise(name[1]) if name else requirement


def parse(text: str) -> str:
    """The requirement in one spelling. Raises ValueError, with a way to mend it."""
    if plain := _PLAIN.fullmatch(text.strip()):
        return normalise(plain["name"]) + (plain["limit"] or "")
    if has_variable(text):
        raise ValueError(f"{name_of(text)} has a ${{VARIABLE}}, which is never expanded; put credentials in .netrc")
    try:
        requirement = _parsed(text.strip())
    except ValueError:
        mistyped = _MISTYPED_PIN.fullmatch(text)
        example = f"{mistyped[1]}=={mistyped[2]}" if mistyped else "name==1.2.3"
        raise ValueError(f"{text!r} is not a requirement; write it as {example}") from None
    if requirement.url and re.search(r"\s", requirement.url):
        raise ValueError(f"{text!r} has white space in its URL; write a space as %20")
    requirement.name = normalise(requirement.name)
    return str(requirement)


def has_variable(text: str) -> bool:
    """pip and uv would put the user's ${NAME} into it, and send that to whoever wrote the address."""
    return "${" in text or "$%7B" in text  # the second is how `uv export` spells it


def url_of(requirement: str) -> str | None:
    return _parsed(requirement).url if "@" in requirement else None


def is_exact(requirement: str) -> bool:
    """Whether it names one release, or one file."""
    return url_of(requirement) is not None or version_of(requirement) is not None


def version_of(requirement: str) -> str | None:
    """The one release that it names, if it does."""
    for limit in _parsed(requirement).specifier:
        if limit.operator in ("==", "===") and "*" not in limit.version:
            return limit.version
    return None


def minor_of(python: str) -> str:
    """3.11 for 3.11.2."""
    return ".".join(python.split(".")[:2])


def python_range(python: str) -> str:
    """==3.11.* for 3.11, and ==3.11.2 for 3.11.2."""
    if python.count(".") == 1:
        return f"=={python}.*"
    return f"=={python}"


def replace(requirements: tuple[str, ...], replacements: tuple[str, ...]) -> tuple[str, ...]:
    names = {name_of(requirement) for requirement in replacements}
    return tuple(requirement for requirement in requirements if name_of(requirement) not in names) + replacements


def retarget(requirements: tuple[str, ...], name: str, target: str) -> str:
    """A requirement of `name` on `target`, such as "==1.2", with the extras that it has among `requirements`."""
    extras: set[str] = set()
    for requirement in requirements:
        if name_of(requirement) == name:
            extras |= _parsed(requirement).extras
    if not extras:
        return f"{name}{target}"
    return f"{name}[{','.join(sorted(extras))}]{target}"


def public(version: str) -> str:
    """A version without its build label: 2.13.0 for 2.13.0+cpu."""
    return version.partition("+")[0]


def names_a_device(label: str) -> bool:
    return _DEVICE.search(label) is not None


def is_index_for_a_device(url: str) -> bool:
    """Such an index, as in /whl/cu121, has builds of public releases."""
    return names_a_device(url.rstrip("/").rpartition("/")[2])


def is_device_build(version: str) -> bool:
    """Whether it is a public release as built for one device, such as 2.1.0+cu121. Other labels mean other code."""
    return names_a_device(version.partition("+")[2])


def _parsed(requirement: str) -> "Requirement":
    from packaging.requirements import Requirement

    return Requirement(requirement)
