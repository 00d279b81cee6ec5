"""Whether a requirement holds for the Python and the platform of a probe, which need not be the harness's."""

from packaging.requirements import Requirement

from reproof.repro.requirements import minor_of

_WINDOWS = {"sys_platform": "win32", "os_name": "nt", "platform_system": "Windows", "platform_machine": "AMD64"}


def applies(requirement: str, python: str, platform: str | None) -> bool:
    """`python` is X.Y.Z, or X.Y for its newest release."""
    marker = Requirement(requirement).marker if ";" in requirement else None
    full = python + ".99" * (python.count(".") == 1)
    facts = {"python_version": minor_of(python), "python_full_version": full, "implementation_version": full}
    facts.update(_WINDOWS if platform == "windows" else {})
    return marker is None or marker.evaluate(facts)
