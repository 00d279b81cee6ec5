"""Finds the failures in pytest's long and short tracebacks."""

import re
from dataclasses import replace

from reproof.commands.new.reports.lines import LINK, Line
from reproof.commands.new.reports.mentions import CLASS_NAME, ERROR_NAME, Mention, frame
from reproof.protocol.failure import Frame

_PLACE = re.compile(r"(.{1,500}?\.p(?:y|yx|xi)):(\d{1,9}):(?: in ([\w.<>]{1,200})| ([\w.]{1,100}))?")
_DEFINITION = re.compile(r"(?:async )?def (\w{1,200})\(")
_EXPLANATION = re.compile(r"E(?: ++(.*)|$)")
_RAISED = re.compile(rf"({ERROR_NAME}(?=:|$)|{CLASS_NAME}(?=: |:$)|(?=assert ))(?:: ?)?(.*)")


def failures_in(lines: list[Line]) -> list[Mention]:
    found: list[Mention] = []
    frames: list[Frame] = []
    function = marked = ""  # kept until a long entry's last line gives its file
    explaining = linked = False
    for line in lines:
        text = line.text.strip()
        if explanation := _EXPLANATION.match(text):
            said = explanation[1] or ""
            if explaining and said and _only_introduces(found[-1].message):
                found[-1] = replace(found[-1], message=(*found[-1].message, said))
            elif not explaining and (raised := _RAISED.match(said)):
                message = (raised[2],) if raised[2] else ()
                shown = [*frames, frame("", None, function, marked)] if marked else frames
                mention = Mention(line.number, raised[1] or "AssertionError", message, tuple(shown))
                found.append(replace(mention, earlier=found[-1]) if linked else mention)
                # What follows a rewritten assert is pytest's own text.
                frames, explaining, linked = [], not said.startswith(("assert ", "AssertionError: assert ")), False
            continue
        explaining = False
        if text.startswith("> "):
            marked = text[1:].strip()
        elif text.startswith(("___", "===", "_ _ ")):
            frames, function, marked = frames if text.startswith("_ _ ") else [], "", ""
        elif definition := _DEFINITION.match(text):
            function = function or definition[1]
        elif ".p" in text and (place := _PLACE.fullmatch(text)):
            new = frame(place[1], place[2], place[3] or function, "" if place[3] else marked)
            if place[4] and found:
                above = tuple(each for each in found[-1].frames if each.path)
                found[-1] = replace(found[-1], frames=(*above, new))
            else:
                frames.append(new)
            function = marked = ""
        elif LINK.match(text):
            linked = bool(found)
        elif text.strip("^~ ?") and frames and not frames[-1].source:
            frames[-1] = frames[-1]._replace(source=text)
    return found


def _only_introduces(message: tuple[str, ...]) -> bool:
    return not message or (len(message) == 1 and message[0].endswith(":"))
