"""Adds to a run's measures what only the harness can see, while the run's scratch space is still there."""

from reproof.execution.files import View
from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.transcript import Transcript
from reproof.guest.kinds.signature import Signature
from reproof.protocol.measures import Measures
from reproof.verdict.observation import Observation


def measures_of_process(transcript: Transcript, launch: Launch, log: Log) -> Measures:
    reads_output = any(Signature.of(table).kind.reads_output for table in launch.job.signatures)
    if launch.job.target.is_script and not launch.debug and reads_output:
        # All of a script's output is its own, whichever process or language writes it.
        return transcript.measured._replace(output=transcript.output, cut=log.is_cut)
    return transcript.measured


def measures_of_repeat(seen: Observation, launch: Launch, view: View) -> Measures:
    return seen.measured
