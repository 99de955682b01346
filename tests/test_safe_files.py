"""Saved fits, results folders and the compile cache lose nothing and leak nothing."""

import importlib
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import bayesirt as irt
from bayesirt.cli import main
from bayesirt.cli.results import claimed_folder
from bayesirt.engine.kernels.compiling import entry
from tests.oracles import example_bank

FIT = "fit --example lsat6 --family Rasch --no-report --seed 1"
PERSONS = 200
FACTS = pd.DataFrame(
    {
        "land": ["north", "south"] * 100,
        "address": [f"{n} Secret Street" for n in range(PERSONS)],
        "born": pd.date_range("2001-01-01", periods=PERSONS),
        "seen": pd.date_range("2026-01-01", periods=PERSONS, tz="Europe/Paris"),
        "level": pd.Categorical(["low", None] * 100, ["low", "mid", "high"], ordered=True),
        "band": pd.cut(np.arange(PERSONS), 3),
        "siblings": pd.array([2**60 + 1, None] * 100, "Int64"),
        "consent": pd.array([True, None] * 100, "boolean"),
    }
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def grouped():
    answers = example_bank("2PL", 6).simulate(PERSONS, 1).join(FACTS).rename(index="pupil{}".format)
    return irt.fit(irt.read_responses(answers, items="Q*"), "2PL", group="land", seed=1)


@contextmanager
def files_of_at_most(size):
    old = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, old[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, old)


def contents(folder):
    return {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_the_variables_of_the_model_are_saved(grouped, tmp_path):
    grouped.save("fit.nc")
    assert list(irt.load("fit.nc").data.facts) == ["land"]
    assert b"Secret" not in (tmp_path / "fit.nc").read_bytes()
    grouped.save("fit.nc", facts="born")
    assert list(irt.load("fit.nc").data.facts) == ["land", "born"]


def test_variables_keep_their_types(grouped):
    grouped.save("fit.nc", facts=True)
    pd.testing.assert_frame_equal(
        irt.load("fit.nc").data.facts, FACTS.set_axis(grouped.data.persons)
    )


def test_a_fit_without_persons_scores_and_anchors(grouped, tmp_path):
    irt.add_groups(grouped, "log_likelihood")
    grouped.save("fit.nc", persons=False)
    assert b"pupil" not in (tmp_path / "fit.nc").read_bytes()
    bare, new = irt.load("fit.nc"), example_bank("2PL", 7).simulate(50, 2)
    assert set(bare.idata.children) == {"posterior", "sample_stats"}
    pd.testing.assert_frame_equal(bare.summary(), grouped.summary())
    pd.testing.assert_frame_equal(
        irt.score(bare, new.iloc[:, :6]), irt.score(grouped, new.iloc[:, :6])
    )
    assert (
        irt.fit_mode(new, "2PL", anchors=bare)["Q7"].a
        == irt.fit_mode(new, "2PL", anchors=grouped)["Q7"].a
    )
    for needs_persons in (irt.score, irt.item_fit, irt.loo, irt.person_fit):
        with pytest.raises(irt.InputError, match="without its persons"):
            needs_persons(bare)


def test_damage_anywhere_is_refused(lsat, tmp_path):
    lsat.save(path := tmp_path / "fit.nc")
    whole = path.read_bytes()
    for at in np.linspace(0, len(whole) - 1, 30).astype(int):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(irt.InputError, match="damaged"):
                irt.load(path)


def test_a_failed_write_costs_one_line_and_nothing_else(lsat, tmp_path, capsys):
    assert main(f"{FIT} --out out".split()) == 0
    before = contents(tmp_path)
    with files_of_at_most(100_000):
        status = main(f"{FIT} --out out --overwrite".split())
        with pytest.raises(irt.InputError, match="too large"):
            lsat.save("out/fit.nc")
    assert (status, capsys.readouterr().err) == (2, "Error: Cannot write out: File too large.\n")
    assert contents(tmp_path) == before


def test_two_runs_at_once(tmp_path, capsys):
    with claimed_folder(None, [], [], overwrite=False) as first:
        assert main(f"{FIT} --out {first.path} --overwrite".split()) == 2
        assert "Another run" in capsys.readouterr().err
        assert main(FIT.split()) == 0
    assert sorted(os.listdir()) == ["results", "results-2"]  # noqa: PTH208


def test_a_kill_leaves_the_old_results(tmp_path):
    assert main(f"{FIT} --out out".split()) == 0
    (tmp_path / "out" / "notes.txt").write_text("mine")
    before = contents(tmp_path / "out")
    script = f"""
import os, bayesirt.cli, bayesirt
bayesirt.write_csv = lambda *_: os.kill(os.getpid(), 9)
bayesirt.cli.main({f"{FIT}2 --out out --overwrite".split()})
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    assert contents(tmp_path / "out") == before
    assert main(f"{FIT}2 --out out --overwrite".split()) == 0
    after = contents(tmp_path)
    assert after.keys() == before.keys()
    assert [name for name in after if after[name] == before[name]] == [
        str(tmp_path / "out/notes.txt")
    ]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:200] + bytes(99) + data[299:]]
)
def test_a_damaged_cache_is_compiled_anew(tmp_path, monkeypatch, damage):
    def run():
        compiled = entry(module.twice)
        assert compiled(21) == 42
        return sum(compiled.stats.cache_hits.values())

    (tmp_path / "small.py").write_text("def twice(x):\n    return 2 * x\n")
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    spec = importlib.util.spec_from_file_location("small", tmp_path / "small.py")
    monkeypatch.setitem(sys.modules, "small", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    assert (run(), run()) == (0, 1)
    (kept,) = tmp_path.rglob("*.nbc")
    kept.write_bytes(damage(kept.read_bytes()))
    assert (run(), run()) == (0, 1)
    kept.unlink()
    monkeypatch.setattr("bayesirt.engine.kernels.cache._say_once", said := Mock())
    with files_of_at_most(100):
        assert run() == 0
    said.assert_called_once_with("File too large")
