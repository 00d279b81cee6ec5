"""How a user describes a campaign."""

from typing import Any, Callable, Dict, NamedTuple, Optional, Sequence, Tuple, Union

PROPERTIES = ("history", "batch", "wrapper", "aliasing", "returns")


class CampaignError(Exception):
    """A mistake in a campaign. The message says how to correct it."""


class Operation(NamedTuple):
    """`call` is a top-level function that takes the object first, or the name of one of the object's methods."""

    call: Union[str, Callable[..., Any]]
    inputs: Optional[Dict[str, Any]] = None  # a hypothesis strategy for each keyword argument
    batch: Optional[str] = None  # the input that is a batch: each item should give the same result alone
    changes: bool = False  # it is meant to change the object, so the reference gets it too
    must_return: bool = False  # its inputs are all valid, so an exception is a finding


class Campaign(NamedTuple):
    build: Callable[[], Any]
    operations: Sequence[Operation]
    wrappers: Sequence[Callable[[Any], Any]] = ()  # each gives the wrapped object, and should change no result
    about: Optional[str] = None  # the property that the repro's own bug breaks
    rtol: float = 1e-4
    atol: float = 1e-5
    steps: int = 5
    interrupts: bool = True


class Made(NamedTuple):
    """A value that is shown, and made anew for each use, as a call."""

    function: Callable[..., Any]
    arguments: Tuple[Any, ...]
    keywords: Dict[str, Any]


def made(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Like hypothesis's `builds`, but a finding shows the call, not the large value that it gives."""
    from hypothesis import strategies

    # Not fixed_dictionaries, which shuffles its keys, so that one value would have several spellings.
    parts = strategies.tuples(strategies.tuples(*arguments), strategies.tuples(*keywords.values()))

    def as_call(drawn: Any) -> Made:
        drawn_arguments, drawn_keywords = drawn
        return Made(function, drawn_arguments, dict(zip(keywords, drawn_keywords)))

    return parts.map(as_call)


def validate(campaign: Any) -> None:
    if not isinstance(campaign, Campaign) or not campaign.operations:
        raise CampaignError("campaign() must return a Campaign with at least one Operation")
    if campaign.about not in (None, *PROPERTIES):
        raise CampaignError(f"about: {campaign.about!r} is not a property; choose from {', '.join(PROPERTIES)}")
    if not isinstance(campaign.steps, int) or campaign.steps < 1:
        raise CampaignError(f"steps: {campaign.steps!r} is not a number of calls; give 1 or more")
    for operation in campaign.operations:
        if not isinstance(operation, Operation):
            raise CampaignError(f"operations: {operation!r} is not an Operation; wrap it in one")
        if operation.batch is not None and operation.batch not in (operation.inputs or {}):
            raise CampaignError(f"batch: {operation.batch!r} is not one of the operation's inputs")
