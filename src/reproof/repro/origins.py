"""What a list or a header says about which package a name stands for."""

from collections.abc import Iterable
from dataclasses import dataclass

from reproof.repro.requirements import name_of


@dataclass(frozen=True)
class Origin:
    """Where a list's package came from. Another index may have another package under the same name and version."""

    requirement: str  # with its marker
    indexes: tuple[str, ...] = ()  # it came from one of these. A lock may name none for the default index
    hashes: tuple[str, ...] = ()  # the SHA-256 of each of its files
    named_in: str = "the list"

    @property
    def name(self) -> str:
        return name_of(self.requirement)

    @property
    def release(self) -> str:
        return self.requirement.partition(";")[0].strip()


@dataclass(frozen=True)
class Unavailable:
    """A list's package that cannot be had, and for which a release from the index must not stand in."""

    name: str
    reason: str  # for the `untestable` result
    a_pin_will_do: bool = True  # the user can choose the stand-in, by an exact version in the header or a flag


def sha256_among(hashes: Iterable[str]) -> tuple[str, ...]:
    """Of hashes that are written as "sha256:..." or "md5:..."."""
    return tuple(text.removeprefix("sha256:") for text in hashes if text.startswith("sha256:"))
