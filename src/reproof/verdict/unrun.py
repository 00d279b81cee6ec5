"""What a pass must show while no failing side is known: that each line which uses the package has run."""

from reproof.protocol.sites import Foresight, Role, Site
from reproof.repro.targets import NOTEBOOK
from reproof.verdict.calls import Calls, Count

_MUST_RUN = (Role.USE, Role.DECLARATION)


def unrun_use(calls: Calls, added_lines: int, stores_must_run: bool) -> str | None:
    """The first use of the package that the run has not made, in words.

    All of a script counts. Of a module of tests, and of a helper, the functions count that were entered.
    """
    totals = calls.totals()
    sites = list(calls.sites())
    entered_functions = {site.function for _, site in sites if site.key in totals}
    entered_blocks = {site.optional_block for _, site in sites if site.key in totals} | {""}
    made_a_use = any(totals.get(site.key, Count()).results for _, site in sites if site.role == Role.USE)
    for file, site in sites:
        if site.role not in _MUST_RUN or site.optional_block not in entered_blocks:
            continue
        if site.only_stores and not stores_must_run:
            continue
        if file.endswith(NOTEBOOK) and site.line <= added_lines:
            continue
        if site.entry and site.entry not in totals:
            continue
        if calls.compiler_ran and site.function and site.function not in entered_functions:
            continue  # the compiler has run it in a form of its own
        if lack := _lack(site, totals.get(site.key, Count()), made_a_use):
            return calls.quoting(f"line {site.line} of {file} uses the package, but {lack}", file, site.line)
    return None


def _lack(site: Site, count: Count, made_a_use: bool) -> str | None:
    if not count.entered:
        return "that call was never made"
    is_optional_import = site.role == Role.DECLARATION and made_a_use
    if not count.results and site.foresight == Foresight.UNFORESEEN and not is_optional_import:
        return "that call never gave its result"
    return None
