"""Files as people save them give what a clean one does, or an error that names the cause."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesirt as irt
from bayesirt.data.findings import findings, reversed_items
from tests.oracles import example_bank

CLEAN = "id,Q1,Q2,Q3\nann,1,0,1\nbob,0,,1\nZoë,1,1,0\n"
SCORES = pd.DataFrame(
    {"Q1": [1.0, 0, 1], "Q2": [0, np.nan, 1], "Q3": [1.0, 1, 0]},
    pd.Index(["ann", "bob", "Zoë"], name="id"),
)


@pytest.fixture
def read(tmp_path):
    def reader(text, **options):
        (path := tmp_path / "answers.csv").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return irt.read_responses(path, **options)

    return reader


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", ",,\r\n")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", ", ", " , ")),
        CLEAN.replace(",,", ",NA,").replace(",", "   "),
        CLEAN.replace(",", ";").replace(";1", ";1,0"),
        CLEAN.replace(",1", ",TRUE").replace(",0", ",false").replace(",,", ",#N/A,"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Spring quiz\nExported 1 May, by hand\n\n" + CLEAN + ",,,\n,,,\n",
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "),
        CLEAN.replace("bob", ",,,\nbob"),
        "\n".join(f",{line}" for line in CLEAN.splitlines()),
    ],
)
def test_forms_of_one_file(read, text):
    pd.testing.assert_frame_equal(read(text).to_frame(), SCORES)


@pytest.mark.parametrize(
    "text", [CLEAN.replace("id,", ","), CLEAN.replace("id,", ""), CLEAN.partition("\n")[2]]
)
def test_row_names_need_no_heading(read, text):
    pd.testing.assert_frame_equal(read(text).to_frame(), SCORES.rename_axis(None))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.xlsx", lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1)),
        ("a.parquet", lambda frame, path: frame.to_parquet(path)),
        ("a.dta", lambda frame, path: frame.to_stata(path, write_index=False, version=118)),
        ("a.sav", lambda frame, path: pyreadstat.write_sav(frame, path)),
    ],
)
def test_other_formats(tmp_path, name, write):
    write(SCORES.reset_index(), tmp_path / name)
    pd.testing.assert_frame_equal(irt.read_responses(tmp_path / name).to_frame(), SCORES)
    (tmp_path / name).write_bytes(b"damaged")
    with pytest.raises(irt.InputError, match=name):
        irt.read_responses(tmp_path / name)


@pytest.mark.parametrize(
    "dtype", ["Int8", "boolean", "object", "string", "category", "float32", "double[pyarrow]"]
)
def test_any_dtype(dtype):
    pd.testing.assert_frame_equal(irt.read_responses(SCORES.astype(dtype)).to_frame(), SCORES)


def test_masked_arrays():
    masked = np.ma.masked_equal(SCORES.fillna(7).to_numpy(int), 7)
    pd.testing.assert_frame_equal(
        irt.read_responses(masked).to_frame(), SCORES.reset_index(drop=True)
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "cy,1,9,0\n", ["Q2", "9", "row 5", "missing="]),
        (CLEAN + "cy,1,-1,0\n", ["Q2", "-1", "missing="]),
        (CLEAN + "cy,1,0.5,0\n", ["Q2", "0.5", "cy"]),
        (CLEAN + "cy,1,absent,0\n", ["Q2", "absent"]),
        (CLEAN + "cy,1,0\n", ["Row 5", "3 cells"]),
        (CLEAN + '"cy,1,0,1\ndi,1,1,1\n', ["quotation"]),
        (CLEAN + "ann,1,0,0\n", ["ann", "row 2", "row 5"]),
        (CLEAN + ",1,0,0\n", ["no id", "row 5"]),
        (CLEAN.replace("Q3", "Q1"), ["Q1", "More than one"]),
        ("id,Q1,Q2\n", ["answers.csv", "no rows"]),
        ("", ["empty"]),
        ("1,2,3,4\n2,3,4,1\n4,3,2,1\n1,1,1,2\n3,2,2,3\n", ["header="]),
        ("id,Q1,Q2\nann,A,B\nbob,C,B\n", ["key="]),
    ],
)
def test_ambiguous_files(read, text, words):
    with pytest.raises(irt.InputError) as raised:
        read(text)
    assert all(word in str(raised.value) for word in words), raised.value


def test_remarks_are_not_an_item():
    with pytest.warns(irt.DataWarning, match="Remarks"):
        data = irt.read_responses(SCORES.assign(Remarks=["came late", "", "checked"]))
    pd.testing.assert_frame_equal(data.to_frame(), SCORES)
    with pytest.raises(irt.InputError, match="key="):
        irt.read_responses(SCORES.assign(Q4=["A", "C", "B"]))


def test_ids_that_only_look_alike(read):
    assert list(read("id,Q1,Q2\n007,1,0\n7,0,1\nNA,1,1\n").persons) == ["007", "7", "NA"]


def test_a_total_is_not_an_item():
    scores = example_bank("2PL").simulate(50, 1)
    with pytest.raises(irt.InputError, match="Total is the sum"):
        irt.read_responses(scores.assign(Total=scores.sum(axis=1)))


@pytest.mark.parametrize(
    "key",
    [
        "BA",
        ["b", "a"],
        {"Q2": "A", "Q1": "B"},
        pd.DataFrame({"item": ["Q1", "Q2"], "key": ["B", "A"]}),
    ],
)
def test_keys(read, key):
    text = "id,Q1,Q2\nann, b,A\nbob,C,\ncy,x,d\n"
    assert_array_equal(read(text, key=key, missing="X").matrix(), [[1, 1], [0, -1], [-1, 0]])
    assert_array_equal(
        read(text, key=key, missing="X", omitted_wrong=True).matrix(), [[1, 1], [0, 0], [-1, 0]]
    )


def test_scales(read):
    text = "Q1,Q2,Q3,age\n1,2,3,40\n3,9,1,51\n2,3,1,9\n"
    data = read(text, items="Q*", missing={"Q2": 9}, reverse="Q3")
    assert_array_equal(data.matrix(), [[0, 1, 0], [2, -1, 2], [1, 2, 2]])
    assert data.facts["age"].tolist() == [40, 51, 9]
    assert "Q2 (1)" in findings(data)[0]
    labelled = read("Q1,Q2\nyes,No\nperhaps,yes\n", categories=["no", "perhaps", "yes"])
    assert_array_equal(labelled.matrix(), [[2, 0], [1, 2]])


def test_counts_of_patterns(read):
    assert_array_equal(
        read("Q1,Q2,n\n0,1,2\n1,1,0\n1,0,1\n", count="n").matrix(), [[0, 1], [0, 1], [1, 0]]
    )
    with pytest.raises(irt.InputError, match="limit"):
        read("Q1,Q2,n\n0,1,9000000000\n", count="n")


def test_long_form():
    log = SCORES.stack().dropna().rename_axis(["id", "item"]).reset_index(name="resp")
    data = irt.read_long(log.assign(school=log["id"].str[0], seconds=range(8)))
    pd.testing.assert_frame_equal(data.to_frame(), SCORES)
    assert data.facts.to_dict("list") == {"school": ["a", "b", "Z"]}
    with pytest.raises(irt.InputError, match="ann answers item Q1"):
        irt.read_long(pd.concat([log, log[:1]]))


def test_a_sparse_log_stays_sparse():
    rows = np.arange(100_000)
    log = pd.DataFrame({"id": rows // 2, "item": rows % 5000, "resp": rows // 5000 % 2})
    tracemalloc.start()
    data = irt.read_long(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.shape == (50_000, 5000)
    assert peak < 50_000 * 5000 / 10


def test_too_many_items():
    with pytest.raises(irt.InputError, match="limit"):
        irt.read_responses(np.zeros((2, 50_001), np.int8))


def test_several_reversed_items_are_named_and_a_flat_one_is_not():
    scores = example_bank("GRM", 7).simulate(600, 1)
    scores[["Q2", "Q5", "Q6"]] = 3 - scores[["Q2", "Q5", "Q6"]]
    scores["noise"] = np.random.default_rng(2).integers(4, size=600)
    assert reversed_items(irt.read_responses(scores)) == ["Q2", "Q5", "Q6"]


def test_item_analysis():
    scores = example_bank("GRM").simulate(300, 1)
    total, found = scores.sum(axis=1), irt.item_analysis(scores)
    assert_allclose(found.items["mean"], scores.mean())
    assert_allclose(
        found.items["item_rest"], [scores[item].corr(total - scores[item]) for item in scores]
    )
    assert found.alpha == pytest.approx(4 / 3 * (1 - scores.var().sum() / total.var()))


def test_written_text_is_no_formula(tmp_path):
    irt.write_csv(
        pd.DataFrame({"@name": ["=1+1", "-x", "plain"], "b": [-1.5, 0, 2]}), tmp_path / "out.csv"
    )
    assert (tmp_path / "out.csv").read_text() == "'@name,b\n'=1+1,-1.5\n'-x,0.0\nplain,2.0\n"
