"""Is this column an item, this row a person, this code an answer?"""

import re

import numpy as np
import pandas as pd
import pytest

import bayesirt as irt
from benchmarks.screening import FAULTS, KINDS, ordinary, stop
from tests.conftest import posed
from tests.oracles import example_bank


def ratings(persons=400, seed=1):
    return example_bank("GRM", 8).simulate(persons, seed) + 1


def refusal(source, **options):
    with pytest.raises(irt.InputError) as raised:
        irt.read_responses(source, **options)
    return raised.value


@pytest.mark.parametrize("kind", KINDS)
def test_sound_data_is_seldom_stopped(kind):
    """At a true rate of 0.5%, more than 3 of 150 has a chance of under 1%."""
    rng = np.random.default_rng(11)
    assert sum(bool(stop(KINDS[kind](rng))) for _ in range(150)) <= 3


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_faults_are_found(fault):
    rng, (categories, plant) = np.random.default_rng(12), FAULTS[fault]
    assert sum(bool(stop(plant(rng, ordinary(rng, 600, 10, categories)))) for _ in range(10)) >= 8


def test_equal_columns_are_chance_with_few_persons():
    scores = example_bank("2PL", 300).simulate(12, 1)
    assert scores.T.duplicated().any()
    assert irt.read_responses(scores).shape == (12, 300)


def test_both_ways_out_for_a_column():
    answers = ratings().assign(Part=lambda x: x["Q2"] + x["Q5"] + x["Q6"])
    error = refusal(answers)
    assert "Column Part is the sum of Q2, Q5, Q6" in str(error)
    assert error.option == "facts"
    assert re.findall(r"\w+=\[.*?\]", str(error)) == ["facts=['Part']", "items=['*', 'Part']"]
    assert "Part" in irt.read_responses(answers, facts=["Part"]).facts
    assert "Part" in irt.read_responses(answers, items=["*", "Part"]).items


def test_both_ways_out_for_a_row(tmp_path):
    answers = (example_bank("2PL", 8).simulate(40, 1)).rename(index="s{:02}".format)
    top = pd.DataFrame(1, ["Max. Points"], answers.columns)
    pd.concat([top, answers]).rename_axis("id").to_csv(path := tmp_path / "marks.csv")
    said = str(refusal(path))
    assert "Max. Points" in said
    assert re.findall(r"\w+=\[.*?\]", said) == ["skip_rows=[2]", "keep_rows=[2]"]
    assert len(irt.read_responses(path, skip_rows=[2])) == 40
    assert len(irt.read_responses(path, keep_rows=[2])) == 41


def test_both_ways_out_for_a_code():
    answers = ratings().mask(np.random.default_rng(2).random((400, 8)) < 0.04, 0)
    said = str(refusal(answers))
    assert "missing=[0]" in said
    assert "categories=" in said
    assert set(irt.read_responses(answers, missing=0).categories) == {4}
    assert set(irt.read_responses(answers, categories=[0, 1, 2, 3, 4]).categories) == {5}


def test_options_that_have_no_order_are_answers():
    rng, slopes = np.random.default_rng(1), np.array([-1.2, 0.4, 1.2, -0.4])

    def answers(orders):
        items = [irt.Item("NRM", a=np.diff(each), intercept=np.zeros(3)) for each in orders]
        return irt.ItemBank(items).simulate(1000, rng)

    assert not stop(answers(rng.permuted([slopes] * 10, axis=1)))
    alike = answers([slopes] * 10)  # whose last option might well mean "no answer"
    assert "do not stand where" in stop(alike)
    assert posed(alike, "NRM", {}).data.shape == (1000, 10)


def test_a_log_is_screened_too():
    answers = ratings().assign(Again=lambda x: x["Q3"]).rename_axis("id")
    log = answers.melt(var_name="item", value_name="resp", ignore_index=False).reset_index()
    with pytest.raises(irt.InputError, match="Again is a copy or a recoding of Q3"):
        irt.read_long(log)
    assert irt.read_long(log, screen=False).shape == (400, 9)


def test_a_value_is_quoted_as_typed():
    assert "'O'" in str(refusal({"Q1": ["1", "0", "O", "1"], "Q2": ["0", "1", "1", "0"]}))


@pytest.mark.parametrize(("repeats", "kept"), [("first", 0), ("last", 1)])
def test_one_row_is_kept_of_a_person_who_has_several(repeats, kept):
    visits = pd.DataFrame({"id": ["a", "b", "a"], "Q1": [0, 1, 1], "Q2": [0, 0, 1]})
    assert refusal(visits).option == "repeats"
    assert irt.read_responses(visits, repeats=repeats).to_frame().loc["a"].tolist() == [kept] * 2
    log = visits.melt("id", var_name="item", value_name="resp")
    assert irt.read_long(log, repeats=repeats).to_frame().loc["a"].tolist() == [kept] * 2


def test_a_date_is_no_covariate():
    answers = ratings(60).assign(day=pd.date_range("2026-01-01", periods=6).repeat(10))
    for days in (answers, answers.astype({"day": str})):
        with pytest.raises(irt.InputError, match=r"day.*dates"):
            irt.fit_mode(days, "GRM", covariates="day")


@pytest.mark.parametrize(
    "name", ["lsat6", "neuroticism", "sat12", "science", "swebench", "timss07"]
)
def test_real_files_pass(shared, name):
    path = shared / "data" / f"{name}.csv"
    assert len(irt.read_responses(path)) == len(pd.read_csv(path))
