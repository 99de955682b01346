"""The command line."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesirt as irt
from bayesirt.cli import main
from tests.conftest import ROOT
from tests.oracles import example_bank


@pytest.fixture(autouse=True)
def answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scores = example_bank("3PL", 6).simulate(300, 1).rename(columns={"Q1": "=1+1"})
    scores.set_axis(pd.Index([f"@{n}" for n in range(300)], name="id")).to_csv("answers.csv")
    return scores


def run(line, *more):
    return main([*line.split(), *map(str, more)])


def test_fit_score_and_report(tmp_path, capsys):
    assert run("fit answers.csv --out out --seed 1 --spec", ROOT / "models" / "3pl.toml") == 0
    assert "Converged" in capsys.readouterr().out
    expected = irt.fit("answers.csv", "3PL", seed=1)
    summary = pd.read_csv("out/summary.csv")
    assert_allclose(summary["mean"], expected.summary()["mean"])
    assert summary["item"][0] == "'=1+1"
    for source, known in (("out/fit.nc", expected), ("out/items.csv", expected.bank())):
        assert run(f"score {source} answers.csv --method WLE --scale 500 100") == 0
        scores = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=0)
        assert_allclose(scores, irt.score(known, "answers.csv", "WLE", scale=(500, 100)), atol=1e-4)
        assert scores.index[0] == "'@0"
    assert run("report out/fit.nc") == 0
    assert (tmp_path / "report.html").read_text() == (tmp_path / "out" / "report.html").read_text()


def test_nothing_is_overwritten_unasked(tmp_path, capsys):
    line = "fit answers.csv --family 2PL --no-report"
    assert run(line) == run(line) == 0
    before = (tmp_path / "results" / "fit.nc").read_bytes()
    assert run(f"{line} --out results") == 2
    assert "--overwrite" in capsys.readouterr().err
    assert run("score results/fit.nc answers.csv --out answers.csv --overwrite") == 2
    assert (tmp_path / "results" / "fit.nc").read_bytes() == before
    assert (tmp_path / "results-2" / "fit.nc").exists()
    assert run(f"{line} --out results --overwrite") == 0
    assert (tmp_path / "results" / "fit.nc").read_bytes() != before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit nowhere.csv --family 2PL", "no file"),
        ("fit answers.csv", "Name a family"),
        ("fit nines.csv --family 2PL", "--missing 9"),
        ("fit answers.csv --spec answers.csv", "TOML"),
        ("fit answers.csv --family 2PL --out answers.csv", "Cannot write"),
        ("score answers.csv answers.csv", "Error"),
    ],
)
def test_bad_input_gives_one_line(answers, tmp_path, capsys, line, words):
    answers.mask(np.eye(300, 6, dtype=bool), 9).to_csv("nines.csv", index=False)
    assert run(line) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert words in said
    assert not (tmp_path / "results").exists()


def test_groups_anchors_and_dif(answers):
    answers.assign(land=np.arange(300) % 2, weight=1 + np.arange(300) % 3).to_csv(
        "grouped.csv", index=False
    )
    assert (
        run("fit grouped.csv --family 2PL --group land --weights weight --dif --seed 1 --out old")
        == 0
    )
    assert len(pd.read_csv("old/dif.csv")) == 6
    answers.assign(new=answers["Q2"] | (np.arange(300) % 3 == 0)).to_csv("later.csv", index=False)
    assert (
        run("fit later.csv --family 2PL --anchors old/fit.nc --no-report --seed 1 --out new") == 0
    )
    assert pd.read_csv("new/summary.csv")["parameter"].tolist() == ["a", "b", "mean", "sigma"]


def test_a_fit_that_does_not_converge_says_so_in_its_status():
    assert run("fit --example lsat6 --family 2PL --draws 8 --seed 1 --no-report") == 3
