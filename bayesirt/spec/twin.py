"""A plain model that resembles a structured one, and so shows about where its items lie."""

from dataclasses import replace

import numpy as np

from bayesirt.data.ratings import by_item
from bayesirt.priors.defaults import population_prior
from bayesirt.prob.families import FAMILIES
from bayesirt.spec.item_rows import item_rows
from bayesirt.spec.rows import Modelled, Parameter
from bayesirt.spec.setup import Setup


def _separate(row: Parameter) -> bool:
    return max(row.centre, row.same_as) < 0 and not isinstance(row.prior, Modelled)


def plain_twin(setup: Setup) -> Setup:
    """Give default priors to all that is tied or modelled, and drop the rest of the structure."""
    table, rows, families = setup.table, [], {}
    for at, (item, kind) in enumerate(zip(table.items, table.kinds, strict=True)):
        own = list(table.rows[table.first[at] : table.first[at + 1]])
        if kind.nominal or not all(map(_separate, own)):
            kept = {
                r.name: r.prior
                for r in own
                if _separate(r) and not (r.step or r.relative or kind.nominal)
            }
            mirrored, kind = own[0].mirrored, FAMILIES["GPCM"] if kind.nominal else kind
            own = item_rows(
                item,
                kind,
                int(table.categories[at]) - 1,
                kept,
                D=table.D,
                options=setup.data.options.get(item),
                rough=table.rough,
                flat=False,
            )
            own[0] = own[0]._replace(mirrored=mirrored)
        rows += own
        families[item] = kind.name
    layout, (origin, unit) = replace(table.layout, shape=None), table.rough
    stretches = all(row.free for row in rows if row.name == "a")
    for at in table.population_rows[: len(table.population_rows) - table.layout.shape_terms]:
        row = table.rows[at]
        usual = population_prior(row.name if row.range[0] == 0 else "mean", table.rough)
        fixed = (
            origin if at == table.first[-1] else unit if row.name == "sigma" and stretches else None
        )
        rows.append(
            row if _separate(row) else row._replace(prior=usual if fixed is None else float(fixed))
        )
    twin = replace(
        table, families=families, rows=tuple(rows), layout=layout, facets=None, features=None
    )
    # The categories of a nominal item have no order, and so no direction to be wrong in.
    backwards = () if np.any([kind.nominal for kind in table.kinds]) else setup.backwards
    return replace(setup, table=twin, data=by_item(setup.data), backwards=backwards)
