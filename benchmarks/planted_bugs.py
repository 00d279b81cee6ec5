"""Small objects with a stale cache that takes four or five calls to show. `BROKEN = False` mends them all.

The functions at the end give their campaigns. fuzzing.py and the tests add `def campaign()` to a copy of this file.
"""

from hypothesis import strategies as st

from reproof.guest.fuzzing import Campaign, Operation

BROKEN = True
MEMO = {}


class Tally:
    """Four calls: a removal and an addition leave the length, by which the total is cached, as it was."""

    def __init__(self):
        self.values = [5]
        self.cached = None

    def add(self, value):
        self.values.append(value)

    def remove(self):
        del self.values[:1]

    def total(self):
        if not BROKEN or self.cached is None or self.cached[0] != len(self.values):
            self.cached = len(self.values), sum(self.values)
        return self.cached[1]


class Store:
    """Five calls on one key: a write to a locked store leaves the cached value, which is not read until the unlock."""

    def __init__(self):
        self.values = {}
        self.cache = {}
        self.locked = False

    def put(self, key, value):
        self.values[key] = value
        if not (BROKEN and self.locked):
            self.cache.pop(key, None)

    def get(self, key):
        if self.locked:
            return self.values.get(key)
        return self.cache.setdefault(key, self.values.get(key))

    def lock(self):
        self.locked = True

    def unlock(self):
        self.locked = False


class SharedStore(Store):
    """The same, with the cache in the module, so that only a process for each sequence can judge it."""

    def __init__(self):
        super().__init__()
        self.cache = MEMO


class Layer:
    """Five calls: once compiled, it keeps what it has prepared when new weights have the shape of the old ones."""

    def __init__(self):
        self.weights = None
        self.prepared = None
        self.compiled = False

    def load(self, weights):
        if not (BROKEN and self.compiled and len(weights) == len(self.weights)):
            self.prepared = None
        self.weights = list(weights)

    def compile(self):
        self.compiled = self.weights is not None

    def apply(self, x):
        self.prepared = self.prepared or self.weights
        return [x * weight for weight in self.prepared or ()]


class Meter:
    """Five calls: a mean that was asked for twice is kept, and only `reset` drops it."""

    def __init__(self):
        self.reset()

    def update(self, values):
        self.values = self.values + values
        self.asked = 0

    def reset(self):
        self.values = []
        self.asked = 0
        self.kept = None

    def count(self):
        return len(self.values)

    def mean(self):
        if BROKEN and self.kept is not None:
            return self.kept
        mean = sum(self.values) / len(self.values) if self.values else None
        self.asked += 1
        self.kept = mean if self.asked > 1 else None
        return mean


def change(name, **inputs):
    return Operation(name, inputs, changes=True)


def tally():
    return Campaign(Tally, [change("add", value=st.integers(0, 9)), change("remove"), Operation("total")])


def store(build=Store):
    put = change("put", key=st.text("abc", max_size=2), value=st.integers())
    get = Operation("get", {"key": st.text("abc", max_size=2)})
    return Campaign(build, [put, get, change("lock"), change("unlock")], interrupts=False)


def shared_store():
    return store(SharedStore)


def layer():
    load = change("load", weights=st.lists(st.integers(-9, 9), min_size=1, max_size=6))
    return Campaign(Layer, [load, change("compile"), Operation("apply", {"x": st.integers(0, 3)})])


def meter():
    update = change("update", values=st.lists(st.integers(0, 9), min_size=1, max_size=3))
    return Campaign(Meter, [update, change("reset"), Operation("count"), Operation("mean")])
