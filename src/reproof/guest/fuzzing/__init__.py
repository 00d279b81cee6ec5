"""The fuzz kit: what a campaign is described with, and what the scripts of its findings call. Python 3.7 and up."""

from ..values import item
from .campaign import Campaign, Operation, made
from .interrupting import interrupted
from .replaying import Violation, attempt, check, fresh, keep, unchanged, use_repro

__all__ = [
    "Campaign",
    "Operation",
    "Violation",
    "attempt",
    "check",
    "fresh",
    "interrupted",
    "item",
    "keep",
    "made",
    "unchanged",
    "use_repro",
]
