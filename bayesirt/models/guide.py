"""Learn from a plain fit which items run backwards, where to start, and how fine a grid to take."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesirt.arrays import Floats
from bayesirt.engine.grids import choose_grid
from bayesirt.engine.likelihood import Likelihood, moments
from bayesirt.engine.plain.orientation import open_signs_of, oriented, with_mirrors
from bayesirt.engine.search import Start
from bayesirt.spec.constants import A
from bayesirt.spec.setup import Setup
from bayesirt.spec.twin import plain_twin


class Guide(NamedTuple):
    """A model, with slopes mirrored where they need it, and the first peak of its plain twin."""

    setup: Setup
    twin: Start

    @classmethod
    def of(cls, setup: Setup) -> "Guide":
        """Fit the twin."""
        twin, table = oriented(plain_twin(setup)), setup.table
        mirrored = twin.setup.table.signs[twin.setup.table.first[:-1] + A] < 0
        table = with_mirrors(table, mirrored & open_signs_of(table))
        return cls(
            replace(setup, table=table, notes=twin.setup.notes, backwards=twin.setup.backwards),
            twin,
        )

    def values(self) -> Floats:
        """Return a likely value for each row of the items and the population, and else NaN."""
        table, plain, found = self.setup.table, self.twin.setup.table, self.twin.values
        known = np.append(table.values_of(plain.curves(found)), found[plain.population_rows])
        return np.append(known, np.full(len(table.rows) - len(known), np.nan))

    def abilities(self, rng: np.random.Generator) -> Floats:
        """Draw a likely ability for each person."""
        target, known = self.twin.target, self.twin.setup.calibration_at(self.twin.values[None])
        mass = Likelihood(target.patterns, target.grid, known.curves, known.population).posteriors()
        mean, sd = (each[target.patterns.of_person] for each in moments(mass, target.grid))
        return rng.normal(mean, sd)

    def resolution(self) -> float:
        """Return a grid's spacing times the length of all loadings, at which it is accurate."""
        known = self.twin.setup.calibration_at(self.twin.values[None])
        grid = choose_grid(self.twin.target.patterns, known.curves, known.population, 1e-4)
        loadings = known.curves.subset(self.setup.table.source).loadings
        return float(grid.spacing * np.linalg.norm(loadings))
