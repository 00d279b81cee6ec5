"""Puts together the recording of one exception."""

import contextlib
import linecache
import os
import sys
import time
from types import TracebackType
from typing import Any, Dict, Iterable, List, Sequence, Tuple

from reproof.guest.capture import calls, names, objects, program, saving, stack, weights
from reproof.guest.capture.describing import THOROUGH, Describer
from reproof.guest.watching.describing import describe
from reproof.protocol import codec
from reproof.protocol.failure import GUEST, Frame
from reproof.protocol.recording import (
    DATA_TERMS,
    Action,
    RecordedVariable,
    Recording,
    Term,
    VariableTerm,
    parts_of,
    replacing,
)


def recording_text(
    error: Exception,
    entries: Sequence[TracebackType],
    values_folder: str,
    find_calls: stack.FindCalls = stack.failing_calls,
) -> str:
    moment = time.time()
    levels = _levels_of(entries)
    describer = Describer(THOROUGH)
    failing = tuple(find_calls(levels, describer))
    needed = _variables_in(failing)
    earlier = [action for site in calls.sites if not site.block for action in site.actions]
    for variable in needed:
        with contextlib.suppress(Exception):
            objects.note_members(variable)
    earlier += weights.that_may_matter(needed, earlier)
    earlier.sort(key=lambda action: action.time)

    variables = {}
    for variable in _variables_in((failing, tuple(earlier))):
        ways = tuple(map(_with_contexts, variable.ways))
        variables[variable.key] = RecordedVariable(variable.label, _with_keys(ways), variable.is_derived)
    user_modules, library_files = _loaded_files()
    script = getattr(sys.modules["__main__"], "__file__", None)
    recording = Recording(
        chain=describe(error),
        frames=tuple(map(_frame_of, levels)),
        time=moment,
        calls=_with_keys(failing),
        earlier=_with_keys(tuple(map(_with_contexts, earlier))),
        variables=variables,
        names=_names_in(levels, describer),
        python=sys.executable,
        search_path=tuple(os.path.abspath(folder) for folder in sys.path if isinstance(folder, str)),
        script=script and os.path.abspath(script),
        user_modules=user_modules,
        library_files=library_files,
        is_distributed="WORLD_SIZE" in os.environ,
    )
    if program.order.keeps_values:
        for part in parts_of((recording.calls, recording.earlier, tuple(variables.values()))):
            if isinstance(part, DATA_TERMS):
                saving.write(part.key, values_folder)
    return codec.write(recording)


def _levels_of(entries: Sequence[TracebackType]) -> List[stack.Level]:
    """The traceback has only the frames that the exception has come through so far."""
    levels = [stack.Level(entry.tb_frame, entry.tb_lineno, entry.tb_lasti) for entry in entries]
    frame = entries[0].tb_frame.f_back
    while frame is not None:
        levels.insert(0, stack.Level(frame, frame.f_lineno, frame.f_lasti))
        frame = frame.f_back
    return [level for level in levels if not level.frame.f_code.co_filename.replace("\\", "/").startswith(GUEST)]


def _frame_of(level: stack.Level) -> Frame:
    code = level.frame.f_code
    path = os.path.abspath(code.co_filename) if code.co_filename in program.sources else code.co_filename
    return Frame(
        path.replace("\\", "/"), level.line or 0, code.co_name, linecache.getline(path, level.line or 0).strip()
    )


def _names_in(levels: Sequence[stack.Level], describer: Describer) -> Dict[int, str]:
    found: Dict[int, str] = {}
    for level in levels:
        if program.is_users_frame(level.frame):
            for name, value in list(level.frame.f_locals.items()):
                key = describer.key_of(value)
                if key is not None and name not in ("self", "cls"):
                    found.setdefault(key, name)
    return found


def _variables_in(term: Term) -> List[objects.Variable]:
    """Also those that are needed to make them."""
    found: Dict[int, objects.Variable] = {}
    waiting = [term]
    for holder in waiting:
        for part in parts_of(holder):
            if isinstance(part, objects.Variable) and part.key not in found:
                found[part.key] = part
                waiting.append(tuple(map(_with_contexts, part.ways)))
            elif isinstance(part, Action) and part.span and not part.contexts:
                waiting.append(_with_contexts(part).contexts)
    return list(found.values())


def _with_contexts(action: Action) -> Action:
    if action.span is None or action.contexts:
        return action
    return action._replace(contexts=calls.contexts_around(((action.span.path, action.span.first), *action.callers)))


def _with_keys(term: Term) -> Any:
    return replacing(term, lambda part: VariableTerm(part.key) if isinstance(part, objects.Variable) else part)


def _loaded_files() -> Tuple[Dict[str, str], Tuple[str, ...]]:
    users = dict.fromkeys(map(os.path.abspath, program.sources), "")
    libraries = []
    for name, path in _files_of(list(sys.modules.items())):
        if path not in users:
            libraries.append(path)
        elif name in names.MAIN:
            users[path] = users[path] or names.importable_name_of_the_script(sys.modules[name]) or ""
        else:
            users[path] = name
    return users, tuple(libraries)


def _files_of(modules: Iterable[Tuple[str, Any]]) -> Iterable[Tuple[str, str]]:
    for name, module in modules:
        with contextlib.suppress(AttributeError, KeyError, TypeError):
            yield name, os.path.abspath(object.__getattribute__(module, "__dict__")["__file__"])
