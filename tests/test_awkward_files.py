"""The shared lists of awkward files and of exports, from Python and from the command line."""

import json
import warnings

import pandas as pd
import pytest

import bayesirt as irt
from bayesirt.cli import main
from tests.conftest import SHARED

CASES = [
    pytest.param(case | {"folder": listed.parent}, id=case["file"])
    for listed in sorted(SHARED.glob("*/cases.json"))
    for case in json.loads(listed.read_text())
]
AS_FLAGS = {"missing=": "--missing", "skip_rows": "--skip-rows", "read_long": "--long"}
every_case = pytest.mark.parametrize(
    "case", CASES or [pytest.param(None, marks=pytest.mark.skip(reason="needs ../shared"))]
)


def assert_scored(data, case):
    expected = pd.read_csv(case["folder"] / case["scored"], dtype=str, keep_default_na=False)
    expected = expected.set_index(expected.columns[0]).replace("", None).astype(float)
    pd.testing.assert_frame_equal(
        data.to_frame().rename(index=str), expected, check_names=False, check_index_type=False
    )


@every_case
def test_from_python(case):
    def run():
        data = getattr(irt, case["reader"])(case["folder"] / case["file"], **case["options"])
        irt.fit_mode(data, case["family"])
        return data

    if "error" in case:
        with pytest.raises(irt.InputError) as raised:
            run()
        assert all(word in str(raised.value) for word in case["error"])
        return
    with warnings.catch_warnings(record=True, action="always") as caught:
        data = run()
    assert all(
        word in " ".join(str(each.message) for each in caught) for word in case.get("warning", ())
    )
    if "scored" in case:
        assert_scored(data, case)


@every_case
def test_from_the_command_line(case, tmp_path, capsys):
    flags = ["--long", *case["options"].values()] if case["reader"] == "read_long" else []
    for name, value in {} if flags else case["options"].items():
        values = (
            [f"{k}={v}" for k, v in value.items()]
            if isinstance(value, dict)
            else value
            if isinstance(value, list)
            else [value]
        )
        flags += [f"--{name.replace('_', '-')}", *map(str, values)]
    status = main(
        [
            "fit",
            str(case["folder"] / case["file"]),
            *flags,
            "--family",
            case["family"],
            "--out",
            str(tmp_path),
            "--no-report",
            "--seed",
            "1",
        ]
    )
    said = capsys.readouterr().err
    assert status == (2 if "error" in case else 0)
    assert all(
        AS_FLAGS.get(word, word) in said for word in case.get("error", case.get("warning", ()))
    )
    if "scored" in case:
        assert_scored(irt.load(tmp_path / "fit.nc").data, case)
