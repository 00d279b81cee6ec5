"""How slow work tells the presentation layer what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]


def quiet(_step: str) -> None:
    """Progress that nobody watches."""
