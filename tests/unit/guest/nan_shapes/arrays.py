from tests.unit.guest.nan_shapes import Shape, no_bug

OPENING = "import io\nimport numpy as np\nimport pandas as pd\n"
DESCENT = """
x, y, w = np.array([[1.0], [-1.0]]), np.array([1.0, 0.0]), np.zeros(1)
for step in range(5):
    p = 1 / (1 + np.exp(-x @ w))
    loss = -np.mean(y * np.log(p + TINY) + (1 - y) * np.log(1 - p + TINY))  # origin
    w -= 200 * x.T @ (p - y)
    print(step, loss)
"""
SHAPES = {
    "the logarithm of a sure guess": Shape("TINY = 0" + DESCENT, op="log", call=2),
    "the same with a margin": no_bug("TINY = 1e-9" + DESCENT),
    "an earlier one that was handled": Shape(
        "a = np.nan_to_num(np.log(np.zeros(2)))\nb = np.sqrt(a)  # origin\nprint(b.mean())", op="sqrt"
    ),
    "a division in place": Shape("x = np.zeros(2)\nx /= 0  # origin\nprint(x[:1])", op="/="),
    "an item that is stored": Shape("x = np.ones(2)\nx[1] = np.log(-1)  # origin\nprint(x)", op="log"),
    "items that are joined": Shape(
        "x = np.log([0, 1])  # origin\nline = ' '.join(f'{v}' for v in x)\nprint(line)", op="log"
    ),
    "a library that returns the constant": Shape(
        "gap = np.nan\ns = pd.Series([1.0]).std()  # origin\nother = np.nan\nprint(s)", op="std"
    ),
    "missing data that spoils a mean": Shape("x = np.array([1, np.nan])  # origin\nprint(x.mean())"),
    "missing data that is shown and handled": no_bug(
        "x = np.array([1, np.nan, 3])\nprint(x, x[1], x * 2)\nprint(np.nanmean(x))"
    ),
    "a table with gaps": no_bug(
        "table = pd.read_csv(io.StringIO('a,b\\n1,\\n2,3'))\nprint(table.head())\nprint(table.fillna(0).mean())"
    ),
    "missing data that spoils one of two means": Shape(
        "x = np.array([[1, np.nan], [2, 5]])  # origin\nprint(x.mean(0))"
    ),
    "rows of a table with gaps": no_bug(
        "table = pd.DataFrame({'a': [None, 1.0, 2.0, 3.0], 'b': ['x', np.nan, 'y', 'z']})\n"
        "print(table.iloc[:2], table.head(2), table[['b']])\nfor value in table.a.values:\n    print(value)"
    ),
    "a store that is skipped": Shape("x = np.ones(2)\nif x.sum() > 5:\n    x[0] = 0\nprint(np.log(x))", "untestable"),
    "a call that is skipped": Shape("x = np.ones(2)\nif x.sum() > 5:\n    x[0] = np.log(0)\nprint(x)", "untestable"),
    "a loss that stays inside its function": Shape(
        "def train(p):\n    loss = np.mean(0 * np.log(p))  # origin\ntrain(np.zeros(2))\nprint('done')", op="log"
    ),
    "one that the dots of a long array hide": Shape(
        "x = np.sqrt(np.abs(np.arange(-999.0, 999)) - 1)  # origin\nprint(x)", op="sqrt"
    ),
    "the finite part of a long array": no_bug("x = np.sqrt(np.arange(-9.0, 9999))\nprint(x[9:])"),
    "a mask": no_bug("mask = np.triu(np.full((2, 2), -np.inf), 1)\nprint(mask)\nprint(np.exp(mask).sum())"),
    "a branch that is not taken": no_bug("x = np.array([0.0, 1.0])\nprint(np.where(x > 0, np.log(x), 0))"),
    "an array that may be a weight": Shape("weights = np.zeros(2) / 0", "untestable"),
}
