"""What the user says takes the place of what the report says. It goes into the header where that has a key for it."""

import re
from dataclasses import replace

from packaging.version import Version

from reproof.commands.new.reports import names
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.reports.setting.pins import Dependency
from reproof.errors import UsageError
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.requirements import minor_of, name_of, normalise, version_of
from reproof.repro.typed_requirements import read_requirements
from reproof.repro.values import HOST

_PACKAGE_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?")
_NAME_AND_VERSIONS = re.compile(r"\s*[\w.-]+\s*(?:[<>=!~]=?\s*[\w.*+]+\s*,?\s*)*")


def check_flags(flags: Overrides) -> None:
    if flags.env:
        raise UsageError("--env: a new repro has no named environments yet; leave it out")
    if flags.package and not _PACKAGE_NAME.fullmatch(flags.package):
        raise UsageError(f"--package: {flags.package!r} is not a package's name; give a version with --with")


def is_isolated(flags: Overrides) -> bool:
    """A report's code is a stranger's, so only --no-isolated lifts the isolation."""
    return flags.isolated is not False


def with_flags(report: BugReport, flags: Overrides) -> BugReport:
    """For the flags that a report has a field for."""
    for requirement in read_requirements(flags.requirements):
        if _is_plain(requirement):
            report = _with_requirement(report, requirement)
        else:
            report = _with_the_users_choice_of(name_of(requirement), report)
    if flags.python:
        release = flags.python if flags.python.count(".") == 2 else None
        report = replace(report, python=minor_of(flags.python), python_release=release)
    if flags.platform == HOST:
        report = replace(report, needs_platform=False)
    elif flags.platform:
        report = replace(report, platform=flags.platform, needs_platform=True)
    if flags.signature:
        report = replace(report, signatures=(flags.signature,), has_the_users_signature=True)
        report = report.without_notes_on(Topic.SIGNATURE)
    return report


def header_keys(flags: Overrides) -> dict[str, object]:
    """For the other flags that a header can hold. --allow-write is never one: a header may be a stranger's."""
    keys = {
        "timeout": flags.timeout,
        "memory": flags.memory,
        "repeat": flags.repeat,
        "deps": flags.deps,
        "args": None if _has_secret_arguments(flags) else flags.arguments,
        "build": flags.build,
        "isolated": is_isolated(flags),
    }
    return {key: value for key, value in keys.items() if value}


def beyond_the_header(flags: Overrides) -> Overrides:
    """The flags that each later command needs again."""
    return replace(
        flags,
        requirements=tuple(requirement for requirement in flags.requirements if not _is_plain(requirement)),
        arguments=flags.arguments if _has_secret_arguments(flags) else (),
        platform=None if flags.platform in (HOST, "windows") else flags.platform,
        python=None,
        package=None,
        signature=None,
        timeout=None,
        memory=None,
        repeat=None,
        deps=None,
        build=(),
        isolated=None,
    )


def _is_plain(requirement: str) -> bool:
    """Whether it is only a name with versions, and no path, address, extra or marker."""
    return bool(_NAME_AND_VERSIONS.fullmatch(requirement)) and ".whl" not in requirement


def _has_secret_arguments(flags: Overrides) -> bool:
    secrets = Secrets(flags)
    return any(secrets.spots_in(argument) for argument in flags.arguments)


def _with_the_users_choice_of(name: str, report: BugReport) -> BugReport:
    dependencies = list(report.dependencies)
    for index, dependency in enumerate(dependencies):
        if dependency.name == name:
            dependencies[index] = replace(dependency, is_the_users=True)
    return replace(report, dependencies=tuple(dependencies))


def _with_requirement(report: BugReport, requirement: str) -> BugReport:
    name = name_of(requirement)
    version = version_of(requirement)
    by_name = {dependency.name: dependency for dependency in report.dependencies}
    reported = by_name.get(name, Dependency(name, names.module_of(name)))
    by_name[name] = replace(
        reported,
        version=version,
        range="" if version else requirement[len(name) :],
        is_guessed=False,
        is_the_users=normalise(requirement.strip()) != name,
    )
    report = replace(report, dependencies=tuple(by_name.values()))
    if version and reported.version and not reported.is_guessed and Version(version) != Version(reported.version):
        return report.with_notes(Topic.PACKAGES, f"the report is of {reported}; --with pins {version}")
    return report
