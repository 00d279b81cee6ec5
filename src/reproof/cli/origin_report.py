"""What `explain` found inside one release, as Markdown to paste into an issue."""

from collections.abc import Sequence

from reproof.cli.layer_report import course_blocks, stage_block
from reproof.cli.markdown import bullets, code, command_block, joined, prose, sentence
from reproof.commands.explain.origin import Origin
from reproof.repro.redaction.secrets import Secrets
from reproof.search.contrast import Divergence


def origin_report(origin: Origin, command: Sequence[str], secrets: Secrets) -> str:
    blocks = [f"### Where {code(origin.repro.name)} first goes wrong"]
    if origin.divergence:
        blocks.append(f"**{_place(origin.divergence)}:** {code(secrets.hide(origin.divergence.detail))}")
    if origin.problem:
        blocks.append(f"**Cannot tell:** {prose(secrets.hide(origin.problem))}.")
    if origin.course:
        blocks += course_blocks(origin.course)
    if origin.stage:
        blocks.append(stage_block(origin.stage))
    blocks.append(bullets(sentence(secrets.hide(note)) for note in origin.notes))
    blocks.append(command_block(command))
    return secrets.hide(joined(blocks))


def _place(divergence: Divergence) -> str:
    parts = [f"At line {divergence.line}"]
    if divergence.layer:
        parts.append(f"in the layer {code(divergence.layer)}")
    if divergence.call:
        parts.append(f"in its call {divergence.call}")
    if divergence.op:
        parts.append(f"in the operation {code(divergence.op)}")
    return ", ".join(parts)
