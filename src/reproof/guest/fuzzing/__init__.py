"""The fuzz kit: what a campaign is described with, and what the scripts of its findings call. Python 3.7 and up."""

from reproof.guest.fuzzing.batches import item
from reproof.guest.fuzzing.campaign import Campaign, Operation, made
from reproof.guest.fuzzing.interrupting import interrupted
from reproof.guest.fuzzing.loading import use_repro
from reproof.guest.fuzzing.replaying import Violation, attempt, check, fresh, keep, unchanged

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
