from tests.unit.guest.nan_shapes import Shape, no_bug

OPENING = "import io, logging, math, sys\n"
SHAPES = {
    "an overflow that is printed later": Shape(
        "big = 1e308 * 10  # origin\nsmall = big - big\nprint(f'result: {small:.3f}')", op="*"
    ),
    "a sum that grows": Shape(
        "total = 1e305\nfor i in range(9):\n    total *= 10  # origin\nprint(total)", op="*=", call=4
    ),
    "an item of a dict": Shape("sums = {'a': 1e308}\nsums['a'] *= 10  # origin\nprint(sums)", op="*="),
    "an infinity of unknown origin": Shape(
        "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('-x', type=float, default='1e999')\n"
        "print(parser.parse_args([]).x)",
        "untestable",
    ),
    "a logged loss": Shape("x = 1e308 * 10  # origin\nlogging.error('loss %.2f', x * 0)", op="*"),
    "a loss that is never printed": Shape("x = 1e308 * 10  # origin\nloss = x * 0", op="*"),
    "a loop that only says that its loss is NaN": Shape(
        "def train():\n    loss = 1e308 * 10 * 0  # origin\n"
        "    if math.isnan(loss):\n        print('got a NaN')\ntrain()",
        op="*",
    ),
    "a new stream": Shape(
        "print(1)\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')\n"
        "print('结果', math.inf - math.inf)  # origin",
        op="-",
    ),
    "an error after the NaN": Shape("x = 1e308 * 10  # origin\nprint(x)\nint(x)", op="*"),
    "a real one after a harmless one on the same line": Shape(
        "for x in (math.inf, 1e308):\n    y = x * 10  # origin\n    print(y)", op="*"
    ),
    "the word in a message": no_bug("n = 0\nprint('NaN count:', n, f'inf: {n}', 'loss is nan: %s' % False, 'info')"),
    "a best loss that starts infinite": no_bug("best_loss = float('inf')\nprint(f'best {best_loss}')"),
    "a value that is handled": no_bug("x = 1e308 * 10\nloss = min(x, 5.0)\nprint(loss)"),
    "a placeholder": no_bug("print({'score': math.nan, 'step': 1})"),
    "nothing to look at": Shape("x = 1e308 * 10", "untestable"),
}
