"""Which part of an axis to look at, and how."""

from dataclasses import dataclass

from reproof.errors import UsageError

DEPS = ("dated", "latest")


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which releases or commits to look at, and how."""

    first: str | None = None  # --from
    last: str | None = None  # --to
    bad: str | None = None
    deps: str | None = None  # None: dated, unless the bug shows only with the latest
    pre: bool = False
    index: str | None = None
    companions: tuple[str, ...] = ()
    budget: int = 32
    fresh: bool = False
    good: str | None = None

    def __post_init__(self) -> None:
        if self.deps not in (None, *DEPS):
            raise UsageError(f"--deps: {self.deps!r} is not known; choose from {', '.join(DEPS)}")
        if self.budget < 2:
            raise UsageError(f"--budget: {self.budget} is too small; give 2 or more")
