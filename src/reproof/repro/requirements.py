"""Requirements as users type them."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_NAME = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)")
# Most requirements are this plain, and a warm run is a tenth quicker without importing `packaging`.
_PLAIN = re.compile(r"([A-Za-z](?:[\w.-]*[A-Za-z0-9])?)((?:[=<>]=|<)\d+(?:\.\d+)*)?", re.ASCII)


def _parsed(requirement: str) -> "Requirement":
    from packaging.requirements import Requirement

    return Requirement(requirement)


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    found = _NAME.match(requirement)
    return normalise(found[1]) if found else requirement


def parse(text: str) -> str:
    """The requirement in one spelling. Raises ValueError with a mend."""
    if plain := _PLAIN.fullmatch(text.strip()):
        return normalise(plain[1]) + (plain[2] or "")
    try:
        requirement = _parsed(text.strip())
    except ValueError:
        mended = re.sub(r"^\s*([\w.-]+?)\s*[=: ]\s*v?(\d[\w.+]*)\s*$", r"\1==\2", text)
        example = mended if mended != text and mended.isascii() else "name==1.2.3"
        raise ValueError(f"{text!r} is not a requirement; write it as {example}") from None
    if requirement.url and re.search(r"\s", requirement.url):
        raise ValueError(f"{text!r} has white space in its URL; write a space as %20")
    requirement.name = normalise(requirement.name)
    return str(requirement)


def url_of(requirement: str) -> str | None:
    return _parsed(requirement).url if "@" in requirement else None


def is_exact(requirement: str) -> bool:
    """Whether it names one release."""
    parsed = _parsed(requirement)
    return bool(parsed.url) or any(s.operator in ("==", "===") and "*" not in s.version for s in parsed.specifier)


def version_of(requirement: str) -> str | None:
    """The one release that it names, if it does."""
    return next((s.version for s in _parsed(requirement).specifier if is_exact(f"x{s}")), None)


def minor_of(python: str) -> str:
    """3.11 for 3.11.2."""
    return ".".join(python.split(".")[:2])


def python_range(python: str) -> str:
    return f"=={python}" + ".*" * (python.count(".") == 1)


def replace(requirements: tuple[str, ...], replacements: tuple[str, ...]) -> tuple[str, ...]:
    names = {name_of(requirement) for requirement in replacements}
    return tuple(requirement for requirement in requirements if name_of(requirement) not in names) + replacements


def retarget(requirements: tuple[str, ...], name: str, target: str) -> str:
    """A requirement of `name` on `target`, such as "==1.2", with the extras that it has among `requirements`."""
    extras = {extra for each in requirements if name_of(each) == name for extra in _parsed(each).extras}
    return f"{name}[{','.join(sorted(extras))}]{target}" if extras else f"{name}{target}"


def public(version: str) -> str:
    """A version without its build label: 2.13.0 for 2.13.0+cpu."""
    return version.partition("+")[0]
