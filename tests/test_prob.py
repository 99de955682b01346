"""Known parameters: one suite of contracts over the nine families."""

import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bayesirt as irt
from bayesirt.prob.families import FAMILIES
from tests import oracles
from tests.conftest import MIXED

THETA = np.linspace(-4, 4, 17)
seeded = settings(derandomize=True, deadline=None, max_examples=25, database=None)
every_family = pytest.mark.parametrize("family", FAMILIES)


def items_of(family):
    kind = FAMILIES[family]
    ranges = {"a": (0.2, 3), "b": (-3, 3), "c": (0, 0.4), "d": (0.6, 1), "D": (1, 1.7)}
    parts = {
        name: st.floats(*ranges[name]) for name in kind.parameters if name not in kind.per_step
    }

    def with_steps(count):
        tenths = st.integers(-30, 30).map(lambda n: n / 10)
        steps = st.lists(tenths, min_size=count, max_size=count, unique=True)
        stepped = dict.fromkeys(kind.per_step, steps.map(sorted) if family == "GRM" else steps)
        return st.builds(irt.Item, st.just(family), **parts, **stepped)

    return st.integers(1, 5).flatmap(with_steps)


@every_family
@seeded
@given(st.data())
def test_probabilities_follow_the_definition(family, data):
    item = data.draw(items_of(family))
    assert_allclose(item.prob(THETA), oracles.prob(item, THETA).T, atol=1e-12)
    assert_allclose(item.prob(THETA).sum(axis=-1), 1, atol=1e-12)
    assert_allclose(np.exp(item.log_prob(THETA)), item.prob(THETA), atol=1e-12)


@every_family
@seeded
@given(st.data())
def test_extreme_abilities_stay_finite(family, data):
    item = data.draw(items_of(family))
    assert np.isfinite(item.log_prob([-800, 800])).all()
    assert_allclose(item.prob([-800, 800]).sum(axis=-1), 1)
    assert np.isfinite(item.information([-800, 800])).all()


@every_family
@seeded
@given(st.data())
def test_information_is_the_variance_of_the_score_function(family, data):
    item = data.draw(items_of(family))
    rate = (item.log_prob(THETA + 1e-5) - item.log_prob(THETA - 1e-5)) / 2e-5
    assert_allclose(item.information(THETA), np.sum(item.prob(THETA) * rate**2, axis=-1), atol=1e-6)


@every_family
def test_slope_intercept_form_gives_the_same_item(family):
    item = irt.Item(family, **oracles.EXAMPLES[family])
    others = {
        name: value
        for name, value in item.parameters.items()
        if name not in ("b", "intercept") and (name != "d" or FAMILIES[family].binary)
    }
    again = irt.Item.from_slope_intercept(family, intercept=item.intercept, **others)
    assert_allclose(again.prob(THETA), item.prob(THETA))


@pytest.mark.parametrize(
    ("general", "special"),
    [
        (irt.Item("GRM", a=1.3, b=[0.4]), irt.Item(a=1.3, b=0.4)),
        (irt.Item("GPCM", a=1.3, b=[0.4]), irt.Item(a=1.3, b=0.4)),
        (irt.Item("GPCM", a=1, b=[0.4, -1]), irt.Item("PCM", b=[0.4, -1])),
        (irt.Item("GPCM2", a=2, b=0.5, d=[1, 0.2]), irt.Item("GPCM", a=2, b=[-0.5, 0.3])),
        (irt.Item(a=1.3, b=0.4, c=0.2, d=1), irt.Item(a=1.3, b=0.4, c=0.2)),
        (irt.Item(a=1.7, b=0.4, c=0), irt.Item("1PL", b=0.4, D=1.7)),
        (irt.Item("1PL", b=0.4), irt.Item("Rasch", b=0.4)),
    ],
)
def test_reductions(general, special):
    assert_allclose(general.prob(THETA), special.prob(THETA))


@pytest.mark.parametrize(
    ("family", "given", "words"),
    [
        ("GRM", {"a": 1, "b": [1, 0]}, "increasing"),
        ("4PL", {"a": 1, "b": 0, "c": 0.5, "d": 0.5}, "c < d"),
        ("2PL", {"a": 1, "b": 0, "c": 0.2}, "no parameter c"),
        ("2PL", {"a": 1, "b": np.nan}, "finite"),
        (None, {"a": 1, "b": [0, 1]}, "GRM or GPCM"),
    ],
)
def test_impossible_parameters(family, given, words):
    with pytest.raises(irt.InputError, match=words):
        irt.Item(family, **given)


def test_two_2pl_curves_cross_where_their_logits_meet():
    assert_allclose(irt.Item(a=0.6, b=-0.5).crossings(irt.Item(a=2, b=0.5)), [1.3 / 1.4])
    assert not len(irt.Item(a=1, b=0).crossings(irt.Item(a=1, b=1)))


def test_patterns_sum_to_one_and_skip_what_was_not_answered():
    everything = list(product(*(range(item.categories) for item in MIXED.values())))
    assert_allclose(MIXED.pattern_prob(everything, THETA).sum(axis=0), 1)
    for pattern in ([1, np.nan, 0, 1, 0, 3, np.nan, 1], [0, 1, np.nan, 0, 1, 0, 2, np.nan]):
        expected = oracles.log_likelihood(MIXED, pattern, THETA)
        assert_allclose(MIXED.pattern_log_prob(pattern, THETA), expected)
        assert_allclose(MIXED.pattern_prob(pattern, THETA), np.exp(expected))
        assert_allclose(MIXED.pattern_prob([pattern], THETA)[0], np.exp(expected))
    assert_allclose(MIXED.pattern_prob([1] + [np.nan] * 7, [-1e4, 1e4]), [0.2, 1])


def test_simulation_has_the_categories_probabilities():
    scores = MIXED.simulate(theta=np.full(40_000, 0.3), seed=1)
    for label, item in MIXED.items():
        assert_allclose(np.bincount(scores[label]) / 40_000, oracles.prob(item, 0.3), atol=0.01)


def test_a_bank_survives_its_table():
    bank = irt.ItemBank(MIXED, sigma=1.4, mu=0.3)
    assert irt.ItemBank.from_frame(bank.to_frame()) == bank


@pytest.mark.parametrize(
    ("columns", "family", "expected"),
    [
        ({"a1": 2, "d": -1, "g": 0, "u": 1}, None, irt.Item(a=2, b=0.5)),
        ({"a1": 2, "d": 0.5, "g": 0.2, "u": 0.9}, None, irt.Item(a=2, b=-0.25, c=0.2, d=0.9)),
        ({"a": 2, "b": 0.5, "g": 0.2, "u": 1}, None, irt.Item(a=2, b=0.5, c=0.2)),
        ({"a1": 2, "d1": 2, "d2": -1}, None, irt.Item("GRM", a=2, b=[-1, 0.5])),
        (
            {"a1": 2, "ak0": 0, "ak1": 1, "ak2": 2, "d0": 0, "d1": 2, "d2": 1},
            None,
            irt.Item("GPCM", a=2, b=[-1, 0.5]),
        ),
        ({"a": 2, "b1": -1, "b2": 0.5}, "GPCM", irt.Item("GPCM", a=2, b=[-1, 0.5])),
    ],
)
def test_mirts_tables(columns, family, expected):
    assert irt.ItemBank.from_frame(pd.DataFrame(columns, ["x"]), family=family)["x"] == expected


def test_mirts_table_for_two_dimensions_is_refused():
    with pytest.raises(irt.InputError, match="a2"):
        irt.ItemBank.from_frame(pd.DataFrame({"a1": [1], "a2": [1], "d": [0]}))


def test_known_parameters_load_no_sampler():
    code = "import sys, bayesirt; bayesirt.Item(a=1, b=0).prob(0); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "bayesirt.prob.item" in loaded
    assert not {"pymc", "arviz", "numba", "pytensor", "matplotlib"} & set(loaded)
