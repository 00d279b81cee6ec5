"""Where a search of releases ends, the commits between the two builds of each edge."""

from collections.abc import Iterator
from dataclasses import replace

from reproof.environments.cache.copies import Installed
from reproof.environments.checkout.built_from import BuiltFrom, built_from
from reproof.environments.install.installing import provide
from reproof.environments.install.remembered import is_built
from reproof.repro.bug import KnownBug
from reproof.repro.requirements import minor_of
from reproof.search.axes.releases import Releases
from reproof.search.axis import Conditions
from reproof.search.bisection import Bisection, CommitSpan


def with_commit_spans(result: Bisection, axis: Releases, bug: KnownBug) -> Bisection:
    """Only environments that are in the cache are read, so this downloads nothing."""

    def origin_of(point: str) -> BuiltFrom | None:
        minor = result.probes[point].minor or ""
        python = next(python for python in axis.python_choice.candidates(point, minor) if minor_of(python) == minor)
        spec = axis.spec(point, Conditions(python, result.deps, bug))
        if not is_built(spec, axis.context):
            return None
        with provide(spec, axis.context) as environment:
            return built_from(Installed(environment), axis.package)

    spans = []
    for older, newer, is_the_fix in _edges(result):
        first = origin_of(older)
        last = origin_of(newer) if first else None
        if first and last and first.commit != last.commit:
            span = CommitSpan(
                older=older,
                newer=newer,
                first=first.commit,
                last=last.commit,
                is_the_fix=is_the_fix,
                is_compiled=last.is_compiled,
                repository=last.repository,
            )
            spans.append(span)
    return replace(result, commit_spans=tuple(spans))


def _edges(result: Bisection) -> Iterator[tuple[str, str, bool]]:
    """The older release, the newer one, and whether the bug went there."""
    if result.problem:
        return
    for window in result.windows:
        if window.last_good:
            yield window.last_good, window.first_bad, False
        if window.first_fixed:
            yield window.last_bad, window.first_fixed, True
