"""A fit as an ArviZ tree, and as one netCDF file that describes itself."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayesirt.arrays import Floats
from bayesirt.codes import Coding
from bayesirt.data.findings import reversed_items
from bayesirt.data.responses import Responses
from bayesirt.data.survey import Design
from bayesirt.data.writing import replacing
from bayesirt.errors import InputError
from bayesirt.inference.diagnostics import Diagnostics
from bayesirt.inference.format_1 import described_as_format_2, part_offsets_from_asymptotes
from bayesirt.priors.defaults import RoughScale
from bayesirt.priors.labelling import variables
from bayesirt.priors.parameters import Parameter, ParameterTable
from bayesirt.priors.prior import Prior
from bayesirt.priors.problem import Problem
from bayesirt.priors.takers import takers_of
from bayesirt.prob.calibration import Reference
from bayesirt.prob.population import Population

FORMAT_VERSION = 2
_OWN_GROUPS = ("model", "responses", "facts")
_CURVES = ("slope", "steps", "c", "d")
_SAMPLE = ("chain", "draw")


class Stored(NamedTuple):
    """The parts of a Fit."""

    problem: Problem
    values: Floats
    statistics: Mapping[str, Any]
    diagnostics: Diagnostics
    settings: Mapping[str, Any]
    sampled: Floats | None


def labelled_draws(table: ParameterTable, values: Floats) -> xr.Dataset:
    """Label values of the free parameters that are shaped (chain, draw, parameter)."""
    coords: dict[str, Any] = dict(zip(_SAMPLE, map(np.arange, values.shape), strict=False))
    arrays = {}
    for name, variable in variables(table, table.free).items():
        arrays[name] = ((*_SAMPLE, *variable.coords), values[..., table.column[variable.rows]])
        coords |= variable.coords
    return xr.Dataset(arrays, coords)


def draws_tree(table: ParameterTable, values: Floats, statistics: Mapping[str, Any]) -> xr.DataTree:
    """Return the groups ``posterior`` and ``sample_stats``."""
    posterior = labelled_draws(table, values)
    record = {name: (_SAMPLE, each) for name, each in statistics.items()}
    sample_stats = xr.Dataset(record, {name: posterior[name] for name in _SAMPLE})
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": sample_stats})


def write_fit(stored: Stored, idata: xr.DataTree, path: str | os.PathLike[str]) -> None:
    """Write the fit, with whatever has been added to its `idata`."""
    problem, data, diagnostics = stored.problem, stored.problem.data, stored.diagnostics
    groups = {name: node.to_dataset() for name, node in idata.children.items()}
    for name, node in draws_tree(problem.table, stored.values, stored.statistics).children.items():
        own = node.to_dataset()
        # The fit's own draws are written even if the user has cut down those in `idata`.
        whole = name in groups and all(groups[name].sizes.get(k) == n for k, n in own.sizes.items())
        groups[name] = groups[name].assign(own) if whole else own
    arrays: dict[str, Any] = {
        "start": ("boundary", data.start),
        "item": ("response", data.item),
        "score": ("response", data.score),
    }
    if problem.weights is not None:
        arrays["weight"] = ("person", problem.weights)
    if problem.design is not None:
        arrays |= {
            "unit": ("person", problem.design.unit),
            "stratum": ("units", problem.design.stratum),
        }
    description = {
        **_describe_table(problem.table),
        "codings": {item: asdict(coding) for item, coding in data.codings.items()},
        "options": dict(data.options),
        "person_id": None if data.persons.name is None else str(data.persons.name),
        "facts": list(data.facts.columns),
        "notes": problem.notes,
        "left_out": problem.left_out,
        "held": problem.held,
        "backwards": problem.backwards or (),
        "inherited": problem.inherited,
        "diagnostics": {
            name: value for name, value in vars(diagnostics).items() if name != "mixing"
        },
        "settings": dict(stored.settings),
    }
    mixing = {name: ("parameter", column.to_numpy()) for name, column in diagnostics.mixing.items()}
    numbers: dict[str, Any] = {"takers": (("item", "term"), problem.table.takers)}
    if stored.sampled is not None:
        numbers["sampled"] = ((*_SAMPLE, "parameter"), stored.sampled)
    for name in () if problem.held_draws is None else _CURVES:
        along = "held_step" if name == "steps" else "held_item"
        numbers[f"held_{name}"] = (("held_draw", along), getattr(problem.held_draws, name))
    groups["model"] = xr.Dataset({"description": json.dumps(description), **mixing, **numbers})
    groups["responses"] = xr.Dataset(arrays | _encoded("label", data.persons.to_series()))
    facts = [_encoded(f"fact_{at}", column) for at, (_, column) in enumerate(data.facts.items())]
    groups["facts"] = xr.Dataset({name: array for each in facts for name, array in each.items()})
    tree = xr.DataTree.from_dict(groups)
    tree.attrs["bayesirt_format"] = FORMAT_VERSION
    packed = {"/responses": {name: {"zlib": True, "complevel": 1} for name in ("item", "score")}}
    with replacing(path) as scratch:
        tree.to_netcdf(scratch, engine="h5netcdf", encoding=packed)


def _encoded(name: str, column: pd.Series) -> dict[str, Any]:
    """Store numbers as they are, and anything else as positions in a list of texts."""
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
        return {name: ("person", numbers)}
    positions, levels = pd.factorize(column.astype("string"))
    return {name: ("person", positions), f"{name}_texts": json.dumps(list(levels))}


def _decoded(name: str, group: Any) -> Any:
    if f"{name}_texts" not in group:
        return group[name].values
    return np.array([*json.loads(group[f"{name}_texts"].item()), None], object)[group[name].values]


def _describe_table(table: ParameterTable) -> dict[str, Any]:
    return {
        "families": dict(table.families),
        "D": table.D,
        "parameters": [
            row._asdict()
            | {"prior": row.prior.to_dict() if isinstance(row.prior, Prior) else row.prior}
            for row in table.rows
        ],
        "population": table.population(table.fixed).to_dict(),
        "rough": table.rough,
    }


def _rebuild_table(described: dict[str, Any], takers: Floats) -> ParameterTable:
    rows = []
    for row in described["parameters"]:
        prior = row.pop("prior")
        prior = Prior(prior.pop("distribution"), **prior) if isinstance(prior, dict) else prior
        rows.append(Parameter(prior=prior, **row))
    layout, rough = Population.from_dict(described["population"]), RoughScale(*described["rough"])
    return ParameterTable(described["families"], described["D"], tuple(rows), layout, takers, rough)


def read_fit(path: str | os.PathLike[str]) -> tuple[Stored, xr.DataTree]:
    """Read a fit's parts and its ArviZ groups, and close the file."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    try:
        tree = xr.load_datatree(file, engine="h5netcdf")
        version = tree.attrs["bayesirt_format"]
        if version <= FORMAT_VERSION:
            return _rebuild(tree, version), tree.drop_nodes(_OWN_GROUPS)
    except (OSError, KeyError, ValueError, TypeError, IndexError) as error:
        raise InputError(f"{file.name} is not a saved bayesirt fit, or is damaged.") from error
    raise InputError(
        f"{file.name} has format {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade bayesirt."
    )


def _rebuild(tree: Any, version: int) -> Stored:
    described, stored = json.loads(tree["model"]["description"].item()), tree["responses"]
    if version == 1:
        described = described_as_format_2(described)
    persons = pd.Index(_decoded("label", stored), name=described["person_id"])
    facts = {
        name: _decoded(f"fact_{at}", tree["facts"]) for at, name in enumerate(described["facts"])
    }
    data = Responses(
        persons,
        {item: Coding.from_dict(coding) for item, coding in described["codings"].items()},
        **{name: stored[name].values for name in ("start", "item", "score")},
        facts=pd.DataFrame(facts, persons),
        options=described["options"],
    )
    model, weights = tree["model"], stored["weight"].values if "weight" in stored else None
    table = _rebuild_table(described, model["takers"].values if version > 1 else np.zeros(0))
    _check_indices(data, table)
    if version == 1:
        members = table.layout.membership(data.facts)
        table = replace(table, takers=takers_of(data, members, table.layout, weights))
        part_offsets_from_asymptotes(tree, table)
    problem = Problem(
        table,
        data,
        weights,
        Design(stored["unit"].values, stored["stratum"].values) if "unit" in stored else None,
        notes=tuple(described["notes"]),
        left_out=tuple(described["left_out"]),
        held=tuple(described["held"]),
        inherited=described["inherited"] and Reference(*described["inherited"]),
        backwards=tuple(described["backwards"] if version > 1 else reversed_items(data)),
    )
    if "held_slope" in model:
        shapes = table.curves(table.fixed).subset(problem.held_positions)
        draws = replace(shapes, **{name: model[f"held_{name}"].values for name in _CURVES})
        problem = replace(problem, held_draws=draws)

    posterior = tree["posterior"]
    values = np.empty((*(posterior.sizes[name] for name in _SAMPLE), len(table.free)))
    for name, variable in variables(table, table.free).items():
        values[..., table.column[variable.rows]] = posterior[name].values
    statistics = {name: array.values for name, array in tree["sample_stats"].data_vars.items()}
    columns = {name: tree["model"][name].values for name in ("ess_bulk", "ess_tail", "r_hat")}
    mixing = pd.DataFrame(columns, [row.label for row in table.free_rows])
    checks = {
        k: tuple(v) if isinstance(v, list) else v for k, v in described["diagnostics"].items()
    }
    sampled = model["sampled"].values if "sampled" in model else None
    diagnostics = Diagnostics(mixing, **checks)  # type: ignore[arg-type]
    return Stored(problem, values, statistics, diagnostics, described["settings"], sampled)


def _check_indices(data: Responses, table: ParameterTable) -> None:
    """Compiled code trusts these arrays, so a damaged file must not get that far."""
    sound = (
        np.array_equal(data.categories, table.categories)
        and (len(data.start), data.start[0], data.start[-1]) == (len(data) + 1, 0, len(data.score))
        and data.answered.min() >= 0
        and np.all((data.score >= 0) & (data.score < data.categories.astype(np.int8)[data.item]))
    )
    if not sound:
        raise ValueError("The responses do not match the model.")
