"""`nan`: a NaN or an infinity reaches a loss, a weight or what the script prints."""

from typing import TYPE_CHECKING, Any, Dict, Optional

from reproof.guest.kinds.keys import HeaderError
from reproof.guest.kinds.kind import Key, Kind
from reproof.protocol.failure import Failure
from reproof.protocol.job import Job

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

NO_VALUE = ""  # the metavar of a flag that takes none


def _read_true(value: Any, key: str) -> bool:
    if value is not True:
        raise HeaderError(f"{key}: must be true, without quotes; to turn it off, delete its signature")
    return True


class Nan(Kind):
    """`execution/nan_runs.py` makes the further run that finds the origin."""

    keys = (Key("nan", NO_VALUE, "a NaN or an infinity reaches a loss, a weight or the output", _read_true),)
    own_process = True

    def watch(self, signature: "Optional[Signature]", job: Job) -> None:
        if signature is None or job.extras.only_time or job.extras.campaign:
            return
        from reproof.guest.nan.reporting import Reporter
        from reproof.guest.values import seeding

        seeding.seed_generators()  # the traced run must meet the same value
        Reporter(job, self.name).start()

    def offer(self, failure: Failure, version: str) -> Optional[Dict[str, Any]]:
        return {self.name: True} if failure.noticed_by == self.name else None
