"""The text of the repro's file, and the list of what it keeps of the real run."""

from collections import Counter

from reproof.commands.capture.pinning import Pins
from reproof.commands.capture.plan import Script
from reproof.guest.kinds.signature import Signature
from reproof.repro.header_writer import render_header
from reproof.repro.requirements import minor_of, python_range

_SYNTHETIC = '"""Captured from a failing run. The inputs are synthetic."""'
_REAL = '"""Captured from a failing run. It reads real, private values from the folder beside it."""'
_DRAFT = '"""A draft: with these inputs, the call did not fail as it did in the real run."""'


def file_text(
    body: str, script: Script, signature: Signature, pins: Pins, python: str, package: str | None, is_draft: bool
) -> str:
    keys: dict[str, object] = {
        "package": package,
        "no-deps": pins.no_deps or None,
        "build": pins.build or None,
        "signature": [signature.table],
    }
    if is_draft:
        keys["draft"] = True
    elif pins.seen_in:
        keys["seen-in"] = pins.seen_in
    table = {
        "requires-python": python_range(minor_of(python)),
        "dependencies": [f"{name}=={version}" for name, version in pins.versions.items()],
        "tool": {"reproof": keys},
    }
    docstring = _REAL if script.usage.real else _SYNTHETIC
    return f"{render_header(table)}{_DRAFT if is_draft else docstring}\n\n{body}"


def kept_in(script: Script) -> tuple[str, ...]:
    usage = script.usage
    forms = Counter(usage.forms)
    kept = [form if count == 1 else f"{form} ({count} times)" for form, count in forms.items()]
    kept += dict.fromkeys(usage.facts)
    if usage.numbers:
        kept.append("numbers in the calls: " + ", ".join(map(str, dict.fromkeys(usage.numbers))))
    if words := dict.fromkeys(usage.project_words + usage.doubtful_words):
        kept.append("words that the imported code has too: " + ", ".join(map(repr, words)))
    if script.plan.masks_text and usage.made_up:
        kept.append("the length and the punctuation of texts")
    if usage.copied:
        kept.append("your script's code for " + ", ".join(usage.copied))
    return tuple(kept)
