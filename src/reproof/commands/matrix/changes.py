"""What changed between two matrices, and which of it is a regression."""

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.version import Version

from reproof.verdict.judge import JUDGED, Verdict

Verdicts = Mapping[Version, Verdict | None]  # None for a release that was listed, and not run


class Kind(enum.StrEnum):
    REVIVED = "revived"
    UNJUDGEABLE = "unjudgeable"
    FIXED = "fixed"
    CHANGED = "changed"
    NEW = "new"

    @property
    def is_regression(self) -> bool:
        return self in (Kind.REVIVED, Kind.UNJUDGEABLE)


@dataclass(frozen=True)
class Change:
    kind: Kind
    version: Version
    after: Verdict
    before: Verdict | None = None
    against: Version | None = None  # the release that `before` is of: the same one, or the one before a new one


def changes(old: Verdicts, new: Verdicts, known_bad: Version | None = None) -> Iterator[Change]:
    """`known_bad` is the pinned release. No one can fix that one, so if it passes, the repro has rotted."""
    ran = [version for version, verdict in old.items() if verdict]
    oldest, newest = min(old, default=None), max(ran, default=None)
    previous: tuple[Verdict, Version] | None = None  # the nearest older release that was judged
    judgeable = False  # whether the nearest older release that was run could be judged
    for version in sorted(old.keys() | new.keys()):
        before, after = old.get(version), new.get(version)
        if after and after != before:
            kind = {Verdict.REPRODUCED: Kind.REVIVED, Verdict.ABSENT: Kind.FIXED}.get(after, Kind.UNJUDGEABLE)
            # A wider range adds old releases, whose verdicts are news only to us.
            published = oldest and newest and (version > newest or (version > oldest and version not in old))
            is_news = (before or published) if after in JUDGED else (not before and published and judgeable)
            if before in JUDGED:
                rotted = version == known_bad and before == Verdict.REPRODUCED
                yield Change(Kind.UNJUDGEABLE if rotted else kind, version, after, before, version)
            elif previous and previous[0] != after and is_news:
                yield Change(kind, version, after, *previous)
            else:
                yield Change(Kind.CHANGED if before else Kind.NEW, version, after, before, version if before else None)
        if latest := after or before:
            judgeable = latest in JUDGED
            previous = (latest, version) if judgeable else previous
