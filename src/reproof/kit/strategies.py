"""Hypothesis strategies for the inputs of a fuzzing campaign. Each imports its framework only when it is called."""

from typing import Any, List, Sequence

from hypothesis import strategies as st

from reproof.guest.fuzzing import made

_SEEDS = st.integers(0, 3)


def videos(
    frames: Sequence[int] = (1, 5, 9),
    sizes: Sequence[int] = (8, 16),
    batches: Sequence[int] = (1, 2),
    dtypes: Sequence[str] = ("float32",),
) -> Any:
    """Calls of `video`, with three channels. Each argument lists the values to draw from, simplest first."""
    from reproof.kit.video import video

    channels = st.just(3)
    side = st.sampled_from(sizes)
    shapes = st.tuples(st.sampled_from(batches), channels, st.sampled_from(frames), side, side)
    return made(video, shapes, seed=_SEEDS, dtype=st.sampled_from(dtypes))


def speech_batches(longest: int = 12, largest: int = 4) -> Any:
    """Calls of `speech_batch`, for at most `largest` utterances of at most `longest` phones."""
    from reproof.kit.speech import speech_batch

    text_lengths = st.lists(st.integers(1, longest), min_size=1, max_size=largest)
    return made(speech_batch, text_lengths, seed=_SEEDS)


def integer_feeds(longest: int = 4) -> "st.SearchStrategy[List[int]]":
    """Lists of at most `longest` ids: small ones, and those on either side of the largest that 32 bits hold."""
    small_ids = st.integers(0, 9)
    ids_at_the_limit = st.integers(2**31 - 2, 2**31 + 2)
    return st.lists(small_ids | ids_at_the_limit, min_size=1, max_size=longest)
