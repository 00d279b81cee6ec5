"""Why Reproof cannot tell. Programs read these values as `cause` in the JSON, so none is ever renamed or removed."""

import enum
from typing import Optional

from reproof.protocol.codec import portable


@portable
class Obstacle(enum.Enum):
    """Each has its value and its next step. `docs/reference/causes.md` lists them, and a test keeps the two alike."""

    next_step: str

    def __new__(cls, value: str, next_step: str) -> "Obstacle":
        obstacle = object.__new__(cls)
        obstacle._value_ = value
        obstacle.next_step = next_step
        return obstacle

    # It failed, but not with the bug.
    NO_SIGNATURE = "no-signature", "If the failure is the bug, give the repro its signature. If not, mend the repro."
    OTHER_FAILURE = "other-failure", "Mend the repro until it fails as reported, or correct a signature that is wrong."
    MISSING_INPUT = "missing-input", "Give the run the package, file or variable that it lacks, or make up the input."
    CONTROL_FAILED = "control-failed", "Mend the control, which must pass on every release."
    SAVING_FAILED = "saving-failed", "Mend the script of --before, or give it other releases with --before-with."
    LIMIT_REACHED = (
        "limit-reached",
        "Raise --timeout or --memory. If a hang or a leak is the bug, add --hang or --grows.",
    )

    # It passed, but the pass proves nothing.
    NEVER_FAILED = (
        "never-failed",
        "Make the repro fail first: match the reporter's versions, platform, inputs and steps.",
    )
    CALL_NOT_MADE = "call-not-made", "Change the repro so that the call in question runs here too."
    DOUBTFUL_PASS = "doubtful-pass", "Let errors reach the top of the script, and wait for all the work that it starts."
    INCONCLUSIVE = "inconclusive", "Give the signature something to measure or compare, as the reason says."
    NOT_RUN = "not-run", "Mend what keeps the tests from running, or remove the skip."
    CANNOT_FAIL = "cannot-fail", "Write the call that fails into the repro."
    FLAKY = "flaky", "Raise --repeat, or seed the repro so that it fails every time."
    UNCONFIRMED_OUTPUT = "unconfirmed-output", "Check the new output. If it is right, give it with --instead."

    # This machine.
    WRONG_PLATFORM = "wrong-platform", "Run it on the bug's platform, or choose one with --platform."
    NO_DEVICE = "no-device", "Run it on a machine with that device, and make sure that the repro uses it."
    MISSING_TOOL = "missing-tool", "Install the program that the reason names. `reproof doctor` lists what is here."
    CANNOT_ISOLATE = (
        "cannot-isolate",
        "Run it on Linux with Landlock or namespaces. Lift isolation only for trusted code.",
    )
    CONFINED = "confined", "Make the repro do without what was refused, such as the network or a write to your files."
    DISK_FULL = "disk-full", "Free some disk space, for example with `reproof cache prune`."

    # The environment.
    NO_PYTHON = "no-python", "Choose another Python with --python, or another release."
    CANNOT_INSTALL = "cannot-install", "Correct the requirement that the reason names, or choose another release."
    NEEDS_BUILD = "needs-build", "Allow the build with --build, or give --build-command or a wheel."
    BUILD_FAILED = "build-failed", "Mend the build, or choose a release that has a wheel."
    TOO_LARGE = "too-large", "Raise --max-download, or use a smaller build, such as a CPU wheel."
    BAD_CHECKOUT = "bad-checkout", "Give the package's own tree, complete with its submodules and large files."
    WRONG_CODE = "wrong-code", "Make the repro import the code under test, and remove what stands in its place."
    UNSUPPORTED = "unsupported", "Leave out the flag that the reason names."

    # A capture.
    NO_EXCEPTION = "no-exception", "Give a command that raises an exception in Python, or name one with --raises."
    NOT_REPLAYED = "not-replayed", "Finish the draft by hand, or capture again with --keep-values."

    # A search or a comparison.
    NO_GOOD_SIDE = "no-good-side", "Name a release or a revision on which the repro passes."
    NO_PACKAGE = "no-package", "Name the package that has the bug with --package."
    NO_TAG = "no-tag", "Fetch the repository's tags and history, or name the commits in `reproof bisect --git`."
    NO_DIFFERENCE = "no-difference", "Give two sides that differ in what may cause the bug."
    NO_COMMON_PYTHON = "no-common-python", "Choose two releases that run on the same Python."
    NOTHING_JUDGED = "nothing-judged", "Use `reproof run` on one release, and follow the cause that it gives."
    NOT_NARROWED = "not-narrowed", "Choose closer releases, or bisect the commits with --git."
    NOT_STANDALONE = "not-standalone", "Put what the repro needs from other files into the repro itself."
    OUT_OF_TIME = "out-of-time", "Allow more time, and run the command again."
    STOPPED = "stopped", "Mend the error that the reason names, and run the command again."


def check_cause(cannot_tell: bool, cause: Optional[Obstacle]) -> None:
    """Each value that can say "cannot tell" calls this when it is made."""
    if cannot_tell and cause is None:
        raise TypeError('a "cannot tell" needs its cause: add `cause=Obstacle.NAME`, from reproof.protocol.obstacles')
