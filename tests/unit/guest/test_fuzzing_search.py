"""Which sequences a campaign tries, without the processes around them."""

import itertools
from types import SimpleNamespace

import pytest
from hypothesis import strategies as st

from reproof.commands.fuzz.results import Covered
from reproof.guest.fuzzing import Campaign, Operation
from reproof.guest.fuzzing.inputs import InputPools
from reproof.guest.fuzzing.planning import Planner
from reproof.guest.fuzzing.results import Tolerances
from reproof.guest.fuzzing.screening import ScreenOrder, screen
from reproof.guest.fuzzing.source import InputSource
from reproof.guest.fuzzing.space import OrderCoverage, space_of
from reproof.guest.fuzzing.state import StateWatcher
from tests.user import ROOT

PLANTED = (ROOT / "benchmarks/planted_bugs.py").read_text("utf-8")


def prepared(campaign, seed=0):
    source = InputSource()
    inputs = InputPools(campaign.operations, source, seed)
    inputs.grow(1)
    return space_of(campaign, source), inputs


def planned(campaign, count):
    space, inputs = prepared(campaign)
    return list(itertools.islice(itertools.chain.from_iterable(Planner(space, inputs.groups, 0).batches()), count))


def suspect(name, seed, sequences, broken=True):
    names = {"__name__": "planted"}
    exec(PLANTED, names)
    names["BROKEN"] = broken
    campaign = names[name]()
    space, inputs = prepared(campaign, seed)
    order = ScreenOrder(campaign.build.__name__, space, inputs.groups, Tolerances(0, 0), set(), str(seed), sequences)
    return list(screen(names, order))[-1]


@pytest.mark.parametrize("name", ["tally", "store", "layer", "meter"])
def test_bugs_of_four_and_five_calls_show_on_every_seed(name):
    assert all(suspect(name, seed, 2000) for seed in range(10))
    assert suspect(name, 0, 300, broken=False) is None


def test_every_order_is_planned_and_none_is_too_long():
    campaign = Campaign(list, [Operation("copy"), Operation("clear", changes=True), Operation("sort")], steps=4)
    coverage = OrderCoverage(prepared(campaign)[0])
    for sequence in planned(campaign, 300):
        coverage.add(sequence.plain_order)
    assert coverage.counts == [3, 9, 27, 81]
    assert coverage.is_whole


def test_arguments_that_share_a_value_stay_tied_when_drawn_and_shrunk():
    lists = st.shared(st.integers(1, 9)).flatmap(lambda n: st.lists(st.integers(0, 9), min_size=n, max_size=n))
    campaign = Campaign(list, [Operation("a", {"x": lists, "y": lists.map(tuple)}), Operation("b", {"z": lists})])
    sequences = [sequence.steps for sequence in planned(campaign, 100)]
    lengths = [{len(eval(text)) for step in steps for _, text in step.inputs} for steps in sequences]
    assert set(map(len, lengths)) == {1}
    assert len(set.union(*lengths)) > 1

    inputs = prepared(campaign)[1]
    group = max(inputs.groups, key=lambda pools: len(pools[0, "x"][0].text))
    x = group[0, "x"][0].text
    y = group[0, "y"][0].text
    new = inputs.shrink((0, "x"), x, lambda new: len(eval(new[x])) >= 2)
    assert new[x] == "[0, 0]"
    assert new[y] == "(0, 0)"


@pytest.mark.parametrize("seed", range(3))
def test_an_input_shrinks_to_the_simplest_that_fails(seed):
    inputs = prepared(Campaign(list, [Operation("count", {"x": st.integers(0, 9)})]), seed)[1]
    assert inputs.shrink((0, "x"), "9", lambda new: int(new["9"]) >= 4) == {"9": "4"}


def test_a_state_is_the_order_in_which_its_parts_changed():
    subject = SimpleNamespace(cache=None, data=[1])
    watcher = StateWatcher(subject)
    states = []
    for name, value in [("cache", 1), ("data", [2]), ("data", [3]), ("cache", None)]:
        setattr(subject, name, value)
        states.append(watcher.look())
    cache = ("obj.cache",)
    data = ("obj.data",)
    assert states == [(cache,), (cache, data), (cache, data), (data,)]


@pytest.mark.parametrize(
    ("orders", "screened", "text"),
    [
        ((2, 4, 8), (0, 0, 0), "every order of a, b up to length 3"),
        ((2, 3, 0), (0, 0, 0), "every order of a, b up to length 1; 3 of 4 of length 2, 0 of 8 of length 3"),
        (
            (1, 1),
            (2, 4),
            "orders of a, b: 1 of 2 of length 1, 1 of 4 of length 2\n"
            "6 more sequences shared a process: every order up to length 2",
        ),
    ],
)
def test_what_was_covered_in_words(orders, screened, text):
    assert str(Covered(("a", "b"), orders, sum(screened), screened)) == text
