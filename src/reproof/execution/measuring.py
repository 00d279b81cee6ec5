"""Adds to a run's measures what only the harness can see, while the run's scratch space is still there."""

from collections.abc import Iterator
from pathlib import Path

from reproof.execution.confinement.view import View
from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.transcript import Transcript
from reproof.guest.kinds.kind import Kind
from reproof.guest.kinds.signature import Signature
from reproof.protocol.job import Job
from reproof.protocol.measures import SHELF_FILE, Measures, Passage, ValueOrigin
from reproof.verdict.observation import Observation


def measures_of_process(transcript: Transcript, launch: Launch, log: Log) -> Measures:
    job = launch.job
    measures = transcript.measured
    reads_output = any(kind.reads_output for kind in _kinds(job))
    if job.extras.only_time or not (reads_output or _reads_values(job)):
        return measures
    from reproof.execution.output import ProcessOutput

    output = ProcessOutput(transcript.path.parent)
    if not output.exists:
        return measures
    log.add(output.native_chunks())
    measures = measures._replace(is_cut=measures.is_cut or output.was_truncated)
    if reads_output:
        measures = _with_passages(measures, transcript, job)
    if _reads_values(job):
        measures = _with_values(measures, transcript.path.parent, launch)
    return measures


def measures_of_repeat(seen: Observation, launch: Launch, view: View) -> Measures:
    measures = seen.measured
    job = launch.job
    if job.extras.only_time or not _reads_values(job):
        return measures
    if seen.failures:  # nothing of this run will be compared, so its shelf can go
        return measures._replace(values=(), layer_calls=())
    from reproof.execution.shelves import kept_shelf
    from reproof.execution.written_files import file_values, files_named, files_written

    files = files_written(view, [view.access.folder, Path(job.target.path).parent])
    in_variables = [value.content for value in measures.values if isinstance(value.content, str)]
    files |= files_named(view, {*measures.script_strings, *in_variables})
    files = {name: file for name, file in files.items() if not view.is_as_given(file)}
    if not files:
        return measures
    values = file_values(files, measures.script_strings, kept_shelf(launch.context.cache))
    return measures._replace(values=(*measures.values, *values))


def _kinds(job: Job) -> Iterator[Kind]:
    return (Signature.of(table).kind for table in job.signatures)


def _reads_values(job: Job) -> bool:
    return job.extras.measure_all or any(kind.reads_values for kind in _kinds(job))


def _with_passages(measures: Measures, transcript: Transcript, job: Job) -> Measures:
    from reproof.execution.output import ProcessOutput, passages_of

    pieces = ProcessOutput(transcript.path.parent).pieces()
    if not job.target.is_script:  # a module's process also prints what its imports and pytest say
        pieces = (piece for piece in pieces if piece.passage.is_result)
    passages, is_whole = passages_of(pieces)
    if job.target.is_script and not job.extras.debugger:
        passages.append(_unrecorded(transcript.output, passages))
    return measures._replace(passages=tuple(passages), is_cut=measures.is_cut or not is_whole)


def _unrecorded(log_text: str, passages: list[Passage]) -> Passage:
    """What only the log has: the standard error of compiled code and of other programs."""
    known = {line for passage in passages for line in passage.text.splitlines()}
    known.update("".join(passage.text for passage in passages).splitlines())
    return Passage("\n".join(line for line in log_text.splitlines() if line not in known), is_result=False)


def _with_values(measures: Measures, folder: Path, launch: Launch) -> Measures:
    from reproof.execution.output import ProcessOutput, output_values
    from reproof.execution.shelves import kept_shelf

    shelf = kept_shelf(launch.context.cache, folder / SHELF_FILE)
    arguments = [value for value in measures.values if value.origin is ValueOrigin.OUTPUT]
    values = [value._replace(shelf=shelf.path) for value in measures.values if value.origin is not ValueOrigin.OUTPUT]
    for value in output_values(ProcessOutput(folder).pieces(), arguments, shelf):
        is_from_no_statement = not value.line
        values.append(value._replace(literals=measures.script_strings) if is_from_no_statement else value)
    layer_calls = tuple(call._replace(shelf=shelf.path) for call in measures.layer_calls)
    return measures._replace(values=tuple(values), layer_calls=layer_calls)
