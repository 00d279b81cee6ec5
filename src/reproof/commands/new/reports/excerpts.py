"""Short stretches around a place in a report. They are bounded, since one line may have megabytes."""


def line_before(text: str, position: int, most: int) -> str:
    """What comes before the position on its line, up to `most` characters."""
    return text[max(0, position - most) : position].rpartition("\n")[2]


def line_after(text: str, position: int, most: int) -> str:
    """What comes after the position on its line, up to `most` characters."""
    return text[position : position + most].partition("\n")[0]
