"""Writes a repro as a test that runs its own file again, in a new process. Any script keeps its meaning there."""

import ast
from collections.abc import Mapping

from reproof.commands.export import prelude
from reproof.commands.export.as_test.code import INDENT, checks_named, indented, literal
from reproof.commands.export.as_test.demands import Demand
from reproof.commands.export.as_test.program import Program
from reproof.commands.source_text import SourceText, names_read_in

_TEST = """\
def {name}(tmp_path):
    \"""Runs the code below in a process of its own.\"""
    variables = {variables}
    variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    command = {command}
    with (tmp_path / "output.txt").open("w+", encoding="utf-8", errors="replace") as log:
        (tmp_path / "work").mkdir()
        ran = subprocess.run(
            command, cwd=tmp_path / "work", env=dict(os.environ, **variables), stdout=log, stderr=log{timeout}
        )
        log.seek(0)
        output = log.read()
    print(output)
    if ran.returncode != 0:
        pytest.fail(f"the process ended with exit code {{ran.returncode}}", pytrace=False)
"""
_AS_A_SCRIPT = 'if __name__ in ("__main__", "__mp_main__"):  # the second is a worker of multiprocessing\n'
_AS_A_MODULE = 'if "IS_THE_INNER_PYTEST" in os.environ:\n'
_INNER_PYTEST = """\
[sys.executable, "-m", "pytest", os.path.abspath(__file__), "-s", "--tb=native"]
    command += ["-k", "not {name}"]
    command += ["-c", os.devnull, "--rootdir", os.path.dirname(os.path.abspath(__file__)), "--noconftest"]
    command += ["--import-mode=importlib", "-p", "no:cacheprovider"]\
"""
_OWN_FILES_FIRST = "sys.path.insert(0, sys.path.pop())  # whatever else is installed\n"
_NEEDS_FORK = '@pytest.mark.skipif(not hasattr(os, "fork"), reason="the reference runs in a fork")\n'


def in_process(program: Program, demand: Demand, name: str, fixed_variables: Mapping[str, str]) -> str:
    """`fixed_variables` are those that the repro had under Reproof."""
    variables = {**fixed_variables, **demand.variables, "PYTHONIOENCODING": "utf-8"}
    if program.is_script:
        command = f"[{', '.join(['sys.executable', 'os.path.abspath(__file__)', *map(repr, program.arguments)])}]"
    else:
        name += "_in_a_new_process"
        command = _INNER_PYTEST.format(name=name)
        variables |= {"IS_THE_INNER_PYTEST": "1", "PYTEST_ADDOPTS": ""}
    timeout = f", timeout={demand.timeout}" if demand.timeout else ""
    test = _TEST.format(name=name, variables=literal(variables, INDENT), command=command, timeout=timeout)
    test += "".join(f"{INDENT}{line}\n" for line in demand.on_output)
    if "os.fork()" in program.script:
        test = _NEEDS_FORK + test

    used = names_read_in(ast.parse(test))
    modules = [module for module in ("os", "re", "subprocess", "sys") if module in used]
    imports = "".join(f"import {module}\n" for module in modules) + "\nimport pytest\n"
    head, code = _split(program.script)
    opening = prelude.Prelude(
        restart="",
        secrets="",
        runs_pytest=False,
        has_files=bool(program.files),
        plugins=program.plugins,
        script_among_data=program.script_among_data,
    )
    setting_up = program.path_code
    if program.files:
        setting_up += opening.unpacking() + _OWN_FILES_FIRST
    block = (_AS_A_SCRIPT if program.is_script else _AS_A_MODULE) + indented(setting_up + code)
    sections = [head + imports, checks_named(used), test, block]
    return "\n\n".join(filter(None, sections)) + prelude.appendix(program.files)


def _split(script: str) -> tuple[str, str]:
    """The docstring and the `__future__` imports, which must stay at the top, and the rest."""
    marker = "pass  # \0\n"
    head, _, rest = SourceText(script).with_first_statements(marker).partition(marker)
    return head, rest
