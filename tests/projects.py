"""A small project with a repro for each verdict."""

RAISES = '[[tool.reproof.signature]]\nraises = "ValueError"'
BODIES = {"there": "int('x')", "gone": "int('1')", "other": "{}['k']"}


def write_project(user):
    for name, body in BODIES.items():
        user.write(f"repros/{name}.py", f'"""About {name}."""\n{body}', RAISES)
    user.write("repros/fixed.py", "int('1')", '[tool.reproof]\nexpect = "absent"\n' + RAISES)
