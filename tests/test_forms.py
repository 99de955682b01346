"""Each form in which other programs keep answers gives what the plain table does."""

import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import bayesirt as irt
from tests.oracles import example_bank

BANK = example_bank("2PL", 12)
SCORES = BANK.simulate(40, 1).set_axis(pd.Index([f"s{n:03}" for n in range(40)], name="id"))
STRINGS = SCORES.astype(str).agg("".join, axis=1)


def assert_same(data, expected=SCORES):
    assert list(data.persons) == list(expected.index)
    assert_array_equal(data.to_frame(), expected)


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("{0} {1}", {}),
        ("{1}  {0}", {}),
        ("{0},{1}", {}),
        ("{0}{1}", {"answers_at": (5, 16)}),
    ],
)
def test_strings_of_answers(tmp_path, line, options):
    (path := tmp_path / "a.dat").write_text("\n".join(line.format(*x) for x in STRINGS.items()))
    assert_same(irt.read_responses(path, **options))


def test_a_blank_in_a_string_keeps_its_place(tmp_path):
    gaps = SCORES.mask(np.eye(40, 12, dtype=bool))
    lines = gaps.map(lambda x: " " if np.isnan(x) else f"{x:.0f}").agg("".join, axis=1)
    (path := tmp_path / "a.dat").write_text("\n".join(map(" ".join, lines.items())))
    assert_same(irt.read_responses(path), gaps)


def test_an_id_that_is_joined_to_the_answers_is_not_guessed(tmp_path):
    (path := tmp_path / "a.dat").write_text("\n".join(map("".join, STRINGS.items())))
    with pytest.raises(irt.InputError, match="answers_at"):
        irt.read_responses(path)


def test_json_lines(tmp_path):
    rows = ({"subject_id": who, "responses": row.to_dict()} for who, row in SCORES.iterrows())
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert_same(irt.read_responses(path))


def test_items_in_rows(tmp_path):
    SCORES.T.rename_axis("item").to_csv(path := tmp_path / "a.csv")
    for source in (path, SCORES.T):
        with pytest.raises(irt.InputError, match="transpose=True"):
            irt.read_responses(source)
        assert_same(data := irt.read_responses(source, transpose=True))
        assert data.items == list(SCORES)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_libraries_tables_are_matched_by_name(convert):
    shuffled = convert(SCORES.iloc[:, ::-1].reset_index())
    pd.testing.assert_frame_equal(irt.score(BANK, shuffled), irt.score(BANK, SCORES))


def test_declared_missing_codes_are_not_omissions(tmp_path):
    answers = pd.DataFrame({"Q1": [1, 6, np.nan, 0], "Q2": [0.0, 1, 1, 6]})
    expected = [[1, 0], [np.nan, 1], [0, 1], [0, np.nan]]
    pyreadstat.write_sav(answers, tmp_path / "a.sav", missing_ranges={"Q1": [6], "Q2": [6]})
    marked = answers.astype(object).replace(6, "a")
    pyreadstat.write_dta(marked, tmp_path / "a.dta", missing_user_values={"Q1": ["a"], "Q2": ["a"]})
    for name in ("a.sav", "a.dta"):
        for options in ({}, {"missing": [6]}):
            data = irt.read_responses(tmp_path / name, omitted_wrong=True, **options)
            assert_array_equal(data.to_frame(), expected)


@pytest.mark.parametrize("cell", ["#REF!", "=C2"])
def test_a_cell_with_no_value_is_not_a_missing_answer(tmp_path, cell):
    SCORES.to_excel(path := tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(path)
    book.active["D7"] = cell
    book.save(path)
    with pytest.raises(irt.InputError, match=f"Q3 has the text '{cell}' in row 7"):
        irt.read_responses(path)


def test_a_header_longer_than_a_cell_may_be(tmp_path):
    scores = pd.DataFrame(np.random.default_rng(1).integers(2, size=(6, 3000)))
    scores.add_prefix("a long name " * 5).to_csv(path := tmp_path / "a.csv", index=False)
    assert_same(irt.read_responses(path), scores)


def test_raw_options_are_kept(tmp_path):
    letters = SCORES.replace({1: "B", 0: "c"}).mask(np.eye(40, 12, dtype=bool), "D")
    irt.fit(irt.read_responses(letters, key="B" * 12), "Rasch", seed=1).save(tmp_path / "fit.nc")
    log = irt.load(tmp_path / "fit.nc").data.to_long()
    assert_array_equal(log["option"].to_numpy().reshape(40, 12), letters)


def test_a_large_log_is_not_laid_out_as_a_table():
    rows = np.arange(200_000)
    data = irt.read_long({"id": rows, "item": rows % 10_000, "resp": rows // 10_000 % 2})
    with pytest.raises(irt.InputError, match="to_long"):
        data.to_frame()
    assert irt.models.rasch(data, equivalent_groups=True)["responses"].type.shape == (200_000, 1)


def test_parameter_tables_of_other_programs():
    table = pd.DataFrame({"item_id": ["Q2", "Q1"], "model": "2PL", "a": [1.0, 2], "b": [0.0, 1]})
    assert irt.ItemBank.from_frame(table)["Q1"].a == 2
    for other in (
        pd.DataFrame({"a1": [1.0], "d": 0.0, "g": 0.1, "u": 1.0, "logS": 0.3}, ["Q1"]),
        pd.DataFrame({"a1": [1.0], "d": -0.5, "itemtype": "ideal"}, ["Q1"]),
    ):
        with pytest.raises(irt.InputError, match=r"logS|ideal"):
            irt.ItemBank.from_frame(other)
