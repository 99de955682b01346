"""What each command does. Each returns its exit status."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

import bayesirt as irt
from bayesirt.cli.arguments import MODEL, READING, SAMPLING
from bayesirt.cli.reading import given, read, words
from bayesirt.data.item_table import read_item_rows
from bayesirt.data.writing import csv_text
from bayesirt.errors import InputError, listing, warn

NOT_CONVERGED = 3
_RESULTS = ("fit.nc", "summary.csv", "items.csv", "report.html", "dif.csv")


def _claim(paths: Iterable[Path], arguments: Namespace, inputs: Iterable[Any]) -> None:
    """Make sure, before any work, that results can be written and will destroy nothing unasked."""
    sources = [
        Path(each) for each in inputs if isinstance(each, str | Path) and Path(each).is_file()
    ]
    for path in paths:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}. Choose another --out.")
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"{path} is an input, and would be replaced. Choose another --out.")
        if path.exists() and not arguments.overwrite:
            raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")


def fit(arguments: Namespace) -> int:
    """Fit, print the items, and write the results."""
    from bayesirt.inference.fitting import problem_from, with_anchors_opened
    from bayesirt.inference.sampling import Sampler
    from bayesirt.priors.anchors import anchors_from
    from bayesirt.priors.posing import facts_named
    from bayesirt.priors.specification import specify

    model = given(arguments, MODEL)
    for name in model.keys() & {"covariates", "anchor_items"}:
        model[name] = words(model[name])
    if re.fullmatch(r"\d+\.?\d*|\.\d+", model.get("sigma", "")):
        model["sigma"] = float(model["sigma"])
    spec = specify(model.pop("family", None), model)  # type: ignore[arg-type]
    if arguments.dif and not spec.group:
        raise InputError("DIF needs both --dif and --group.")
    alike = None
    if arguments.dif and spec.anchors is None:
        alike, spec = spec.anchor_items, replace(spec, anchor_items=None)
    unused = (Path(f"results-{n}" if n > 1 else "results") for n in count(1))
    folder = (
        Path(arguments.out) if arguments.out else next(path for path in unused if not path.exists())
    )
    paths = {name: folder / name for name in _RESULTS}
    inputs = [arguments.data, arguments.item_table, spec.item_table, spec.anchors]
    _claim(paths.values(), arguments, [*inputs, *(arguments.key or ())])

    spec = with_anchors_opened(spec)
    anchors = anchors_from(spec.anchors, spec.anchor_items)
    codings = anchors.known.codings if anchors else None
    data = read(arguments, facts=facts_named(spec), item_table=spec.item_table, codings=codings)
    if arguments.data is not None:
        spec = replace(spec, item_table=None)  # the reader has applied it
    result = Sampler(**given(arguments, SAMPLING)).sample(problem_from(data, spec))
    _claim(paths.values(), arguments, [])  # another run may have finished meanwhile
    result.save(paths.pop("fit.nc"))
    for stale in paths.values():
        stale.unlink(missing_ok=True)
    irt.write_csv(result.summary(), paths["summary.csv"])
    irt.write_csv(result.bank().to_frame().dropna(axis="columns", how="all"), paths["items.csv"])
    print(result.describe(most_rows=None), flush=True)
    differences = None
    if arguments.dif:
        differences = irt.dif(
            result, anchor_items=alike, **given(arguments, ["--draws", "--chains", "--seed"])
        )
        irt.write_csv(differences.table, paths["dif.csv"])
        print(f"\nDifferences between groups. {differences}")
    if not arguments.no_report:
        irt.report(result, paths["report.html"], dif=differences)
    print(f"\nWrote {listing(name for name in _RESULTS if (folder / name).exists())} to {folder}")
    converged = result.converged and (differences is None or differences.fit.converged)
    return 0 if converged else NOT_CONVERGED


def check(arguments: Namespace) -> int:
    """Print what was read."""
    from bayesirt.data.findings import against_the_rest, findings, reversed_items

    data = read(arguments)
    for note in findings(data):
        warn(note)
    if backwards := reversed_items(data):
        warn(against_the_rest(backwards))
    print(f"{data}\n\n{irt.item_analysis(data)}")
    return 0


def score(arguments: Namespace) -> int:
    """Write or print the scores."""
    from bayesirt.data.sources import responses_for

    if arguments.out:
        _claim(
            [Path(arguments.out)],
            arguments,
            [arguments.source, arguments.data, arguments.item_table, *(arguments.key or ())],
        )
    source: Any
    if Path(arguments.source).suffix.lower() == ".nc":
        if not (source := irt.load(arguments.source)).converged:
            warn(f"The fit did not converge. {source.diagnostics}")
    else:
        source = irt.ItemBank.from_frame(read_item_rows(arguments.source))
    data, known = arguments.data, source.calibration
    if given(arguments, READING).keys() - {"id"}:
        if data is None:
            raise InputError("Options for reading need a file of new responses.")
        items = re.compile(f"^({'|'.join(map(re.escape, known.items))})$")
        data = read(arguments, items=items, codings=known.codings)
    data = responses_for(known, source, data, arguments.id)
    options = given(arguments, ["--scale", "--own-population"])
    table = irt.score(source, data, arguments.method, prob=arguments.prob, **options)
    if arguments.plausible_values is not None:
        table = table.join(
            irt.plausible_values(
                source, data, arguments.plausible_values, arguments.seed, **options
            )
        )
    table = table.round(6).rename_axis(table.index.name or "person")
    if arguments.out:
        irt.write_csv(table, arguments.out)
        print(f"Wrote the scores of {len(table):,} persons to {arguments.out}")
    else:
        sys.stdout.write(csv_text(table))
    return 0


def report(arguments: Namespace) -> int:
    """Write the report."""
    path = Path(arguments.out or "report.html")
    _claim([path], arguments, arguments.fits)
    irt.report([irt.load(each) for each in arguments.fits], path, title=arguments.title)
    print(f"Wrote {path}")
    return 0


def app(arguments: Namespace) -> int:
    """Serve the app until interrupted."""
    if find_spec("shiny") is None:
        raise InputError("The app needs the extra bayesirt[app].")
    from bayesirt.app.main import serve

    serve(arguments.port, open_browser=not arguments.no_browser)
    return 0
