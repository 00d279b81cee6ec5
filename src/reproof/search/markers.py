"""Whether a requirement holds for the Python and the platform of a probe, which need not be the harness's."""

from packaging.requirements import Requirement

from reproof.repro.requirements import minor_of

_WINDOWS = {"sys_platform": "win32", "os_name": "nt", "platform_system": "Windows", "platform_machine": "AMD64"}


def applies(requirement: str, python: str, platform: str | None) -> bool:
    """`python` is X.Y.Z, or X.Y for its newest release."""
    marker = Requirement(requirement).marker if ";" in requirement else None
    if marker is None:
        return True
    minor = minor_of(python)
    release = f"{minor}.99" if python == minor else python
    setting = {"python_version": minor, "python_full_version": release, "implementation_version": release}
    if platform == "windows":
        setting |= _WINDOWS
    return marker.evaluate(setting)
