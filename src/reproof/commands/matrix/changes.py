"""What changed between two matrices, and which of it is a regression."""

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from packaging.version import Version

from reproof.verdict.judge import JUDGED, Verdict

Verdicts = Mapping[Version, Verdict | None]  # None for a release that was listed, and has no verdict


class ChangeKind(enum.StrEnum):
    REVIVED = "revived"
    UNJUDGEABLE = "unjudgeable"
    FIXED = "fixed"
    CHANGED = "changed"
    NEW = "new"

    @property
    def is_regression(self) -> bool:
        return self in (ChangeKind.REVIVED, ChangeKind.UNJUDGEABLE)


@dataclass(frozen=True)
class VerdictChange:
    kind: ChangeKind
    version: Version
    after: Verdict
    before: Verdict | None = None
    against: Version | None = None  # the release that `before` is of: the same one, or the one before a new one


@dataclass(frozen=True)
class RowHistory:
    """What earlier matrices found for one row."""

    last_run: Verdicts
    last_judged: Verdicts  # each release's latest `reproduced` or `absent`, however many runs ago that was

    def followed_by(self, verdicts: Verdicts) -> "RowHistory":
        last_judged = dict(self.last_judged)
        for version, verdict in verdicts.items():
            last_judged[version] = verdict if verdict in JUDGED else last_judged.get(version)
        return RowHistory(verdicts, last_judged)

    def verdict_of(self, version: Version) -> Verdict | None:
        return self.last_run.get(version) or self.last_judged.get(version)

    @property
    def has_a_verdict(self) -> bool:
        return self._newest_judged is not None

    def is_new(self, version: Version) -> bool:
        """Whether the release is news to the project. A wider range adds old releases, which are news only to us."""
        if self._newest_judged is None or self.verdict_of(version):
            return False
        is_of_an_old_series = version not in self.last_judged and version > min(self.last_judged)
        return version > self._newest_judged or is_of_an_old_series

    @cached_property
    def _newest_judged(self) -> Version | None:
        return max((version for version, verdict in self.last_judged.items() if verdict), default=None)


class _Predecessor(NamedTuple):
    """The nearest older release that was ever judged."""

    version: Version
    verdict: Verdict
    is_followed_by_unjudged: bool = False  # a later release was run, and could not be judged


def changes(history: RowHistory, verdicts: Verdicts, known_bad: Version | None = None) -> Iterator[VerdictChange]:
    """`known_bad` is the pinned release. No one can fix that one, so if it passes, the repro has stopped working."""
    last_judged = history.followed_by(verdicts).last_judged
    predecessor = None
    for version in sorted(last_judged):
        verdict = verdicts.get(version)
        if verdict and verdict != history.verdict_of(version):
            yield _change(version, verdict, history, predecessor, is_known_bad=version == known_bad)
        if judged := last_judged[version]:
            predecessor = _Predecessor(version, judged)
        if predecessor and (verdict or history.verdict_of(version)) not in (None, *JUDGED):
            predecessor = predecessor._replace(is_followed_by_unjudged=True)


def _change(
    version: Version, after: Verdict, history: RowHistory, predecessor: _Predecessor | None, is_known_bad: bool
) -> VerdictChange:
    before = history.verdict_of(version)
    kind = {Verdict.REPRODUCED: ChangeKind.REVIVED, Verdict.ABSENT: ChangeKind.FIXED}.get(after, ChangeKind.UNJUDGEABLE)
    if is_known_bad and kind == ChangeKind.FIXED:
        kind = ChangeKind.UNJUDGEABLE
    if before in JUDGED:
        return VerdictChange(kind, version, after, before, version)

    if judged_before := history.last_judged.get(version):  # it was judged once, and then for a while it was not
        if after in JUDGED and after != judged_before:
            return VerdictChange(kind, version, after, judged_before, version)
    elif predecessor and predecessor.verdict != after:
        if after in JUDGED:
            is_news = before is not None or history.is_new(version)
        else:
            is_news = history.is_new(version) and not predecessor.is_followed_by_unjudged
        if is_news:
            return VerdictChange(kind, version, after, predecessor.verdict, predecessor.version)

    if before:
        return VerdictChange(ChangeKind.CHANGED, version, after, before, version)
    return VerdictChange(ChangeKind.NEW, version, after)
