"""A wrong argument gives an InputError that carries its name."""

import inspect

import numpy as np
import pytest

import bayesirt as irt
from bayesirt.cli import main
from bayesirt.spec.specification import Specification
from tests.oracles import example_bank

BANK = example_bank("2PL", 5)
ANSWERS = BANK.simulate(100, 1)
LOG = ANSWERS.rename_axis("id").reset_index().melt("id", var_name="item", value_name="resp")
FUNCTIONS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (irt, irt.plot)
    for name in module.__all__
    if inspect.isfunction(getattr(module, name))
}


def name_in(call):
    with pytest.raises(irt.InputError) as raised:
        call()
    assert "\n" not in str(raised.value)
    return raised.value.option


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_refuses_nonsense_and_unknown_options(name):
    function = FUNCTIONS[name]
    parameters = inspect.signature(function).parameters.values()
    nonsense = {each.name: object() for each in parameters if each.kind != each.VAR_KEYWORD}
    assert name_in(lambda: function(**nonsense)) in {*nonsense, "data"}
    assert name_in(lambda: function(**nonsense, colour="red")) == "colour"


@pytest.mark.parametrize("name", Specification.__dataclass_fields__)
def test_every_option_of_a_model(name):
    assert name_in(lambda: irt.fit_mode(ANSWERS, **{"family": "2PL", name: object()})) == name


@pytest.mark.parametrize(
    ("function", "given", "name", "value"),
    [
        (irt.fit, (ANSWERS, "2PL"), "pooling", "no"),
        (irt.fit, (ANSWERS, "2PL"), "group", ANSWERS["Q1"]),
        (irt.fit, (ANSWERS, "2PL"), "seed", -1),
        (irt.fit, (ANSWERS, "2PL"), "draws", 10**9),
        (irt.fit, (ANSWERS, "2PL"), "D", 1e12),
        (irt.read_responses, (ANSWERS,), "encoding", "zz"),
        (irt.read_responses, (ANSWERS,), "skip_rows", "a"),
        (irt.read_responses, (ANSWERS,), "missing", [[9]]),
        (irt.read_responses, (ANSWERS,), "keep_rows", np.zeros((2, 2))),
        (irt.read_long, (LOG,), "repeats", "all"),
        (irt.reliability, (BANK,), "items", []),
        (irt.plot.icc, (BANK,), "ax", "left"),
        (irt.plot.icc, (BANK,), "limits", [1]),
        (irt.compare, (), "fits", {"a": 1}),
        (irt.Prior.between, (0.1,), "upper", "0.3"),
    ],
)
def test_values_that_look_right(function, given, name, value):
    assert name_in(lambda: function(*given, **{name: value})) == name


def test_calls_that_are_natural_slips():
    with pytest.raises(irt.InputError, match="a list for each item"):
        irt.score(BANK, {"x": 1})
    with pytest.raises(irt.InputError, match="has no item"):
        BANK[["Q1", "Q2"]]
    with pytest.raises(irt.InputError, match="cannot be fixed at 1"):
        irt.fit_mode(ANSWERS, "3PL", priors={"c": 1})
    anchors = BANK.to_frame()[:3].assign(bank="spring")
    assert irt.fit_mode(ANSWERS, "2PL", anchors=anchors)["Q1"].b == BANK["Q1"].b


@pytest.mark.parametrize("flag", ["--skip-rows -1", "--seed -1", "--draws 10000000000"])
def test_the_command_line_names_its_own_flag(flag, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ANSWERS.to_csv("answers.csv", index=False)
    assert main(f"fit answers.csv --family 2PL {flag}".split()) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert said.startswith(f"Error: {flag.split()[0]} must be")
