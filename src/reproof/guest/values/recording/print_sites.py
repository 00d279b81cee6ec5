"""Tells which of the user's statements is printing now."""

import enum
import os
import sys
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from reproof.guest.values.recording.source_lines import source_lines
from reproof.guest.watching import user_files
from reproof.protocol.measures import PrintSite

_STANDARD_MODULES = os.path.dirname(os.__file__)
_MOST_FRAMES = 10  # of the user's, so that a recursion does not make a site of each depth


class _UserCall(NamedTuple):
    path: str
    line: int
    function: str


class Speaker(enum.Enum):
    """Who has asked for the text to be written."""

    USER = enum.auto()
    LIBRARY = enum.auto()
    WARNINGS = enum.auto()
    DEBUGGER = enum.auto()


class Printing(NamedTuple):
    speaker: Speaker
    site: Optional[PrintSite]  # None where none of the user's code is running


class PrintSites:
    def __init__(self, script: str) -> None:
        self._script = script
        self._sites: Dict[Tuple[Speaker, Tuple[_UserCall, ...]], PrintSite] = {}

    def now(self) -> Printing:
        speaker = None
        calls: List[_UserCall] = []  # the innermost comes first
        frame: Any = sys._getframe(1)
        while frame is not None and len(calls) < _MOST_FRAMES:
            code = frame.f_code
            if user_files.is_marked(code.co_filename):
                speaker = speaker or Speaker.USER
                calls.append(_UserCall(code.co_filename, frame.f_lineno or code.co_firstlineno, code.co_name))
            elif frame.f_globals.get("__name__") == "pdb":
                return Printing(Speaker.DEBUGGER, None)
            elif speaker is None:
                speaker = _speaker_in(frame)
            frame = frame.f_back
        speaker = speaker or Speaker.LIBRARY
        if not calls:
            return Printing(speaker, None)
        key = speaker, tuple(calls)
        if key not in self._sites:
            self._sites[key] = self._site_of(calls, speaker)
        return Printing(speaker, self._sites[key])

    def _site_of(self, calls: List[_UserCall], speaker: Speaker) -> PrintSite:
        """It is named after the script's own line, also where a helper file does the printing."""
        inner_calls = []
        for call in calls:
            inner_calls.append(call)
            if call.path == self._script:
                break
        named_path, named_line, _ = inner_calls[-1]
        named_source = source_lines(named_path)
        path, line, function = calls[0]
        deciding_line = source_lines(path).deciding_line(line) if speaker is Speaker.USER else None
        frames = [source_lines(path).frame_at(deciding_line or line, function)]
        frames += [source_lines(outer.path).frame_at(outer.line, outer.function) for outer in calls[1:]]
        uses_package = any(source_lines(call.path).uses_package(call.line) for call in inner_calls)
        literals = [literal for call in inner_calls for literal in source_lines(call.path).literals_at(call.line)]
        if speaker is not Speaker.USER or deciding_line:  # then even a constant text says something of the package
            literals = []
        places = [f"{os.path.basename(call.path)}:{call.line}" for call in calls]
        return PrintSite(
            key=" ".join([speaker.name, *places]),
            name=named_source.name_of_output(named_line),
            line=named_source.start_of(named_line),
            place=tuple(reversed(frames)),
            is_from_package=uses_package or deciding_line is not None,
            literals=tuple(literals),
        )


def _speaker_in(frame: Any) -> Optional[Speaker]:
    """None for the standard library and for Reproof, which print on behalf of their callers."""
    path = frame.f_code.co_filename
    module = str(frame.f_globals.get("__name__"))
    if module in ("warnings", "_py_warnings"):
        return Speaker.WARNINGS
    if path == "<string>" and module == "__main__":  # `python -c`
        return Speaker.USER
    is_standard = path.startswith((_STANDARD_MODULES, "<")) and "-packages" not in path
    is_ours = module.startswith("reproof.") or module == "torch._dynamo.eval_frame"  # which wraps the journal's `write`
    return None if is_standard or is_ours else Speaker.LIBRARY
