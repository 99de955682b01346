"""Measure the posterior's curvature, as item blocks and a few directions that they share."""

import numpy as np

from bayesirt.arrays import Floats, Ints
from bayesirt.engine.density import ABILITY, SHARED, Density, Whitening
from bayesirt.engine.kernels.records import CELL
from bayesirt.engine.kernels.sweep import GRADIENT, HELD

_STEP = 1e-6
_PASSES, _PASSES_WITH_ABILITIES = 150, 12


def _inverse_root(curvature: Floats, floor: float) -> Floats:
    """Return the inverse square roots of matrices, made symmetric and positive."""
    curvature = np.nan_to_num(curvature + curvature.swapaxes(-1, -2), nan=0, posinf=0, neginf=0) / 2
    values, vectors = np.linalg.eigh(curvature)
    scaled: Floats = vectors / np.sqrt(np.maximum(np.abs(values), floor))[..., None, :]
    return scaled @ vectors.swapaxes(-1, -2)


@np.errstate(invalid="ignore", over="ignore")  # far from a peak, `_inverse_root` clears it up
def _block_cells(
    density: Density, members: list[Ints], task: int, floor: float
) -> list[np.ndarray]:
    """Whiten blocks of coordinates that, under `task`, do not affect one another.

    Each array in `members` has a row for each block of one size.
    """
    _, base = density(np.zeros(density.size))
    curvatures = [np.empty((*slots.shape, slots.shape[1])) for slots in members]
    for k in range(max((slots.shape[1] for slots in members), default=0)):
        x = np.zeros(density.size)
        reached = [
            (slots, each)
            for slots, each in zip(members, curvatures, strict=True)
            if slots.shape[1] > k
        ]
        for slots, _ in reached:
            x[slots[:, k]] = _STEP
        change = (base - density(x, task)[1]) / _STEP
        for slots, curvature in reached:
            curvature[:, k] = change[slots]
    parts = []
    for slots, curvature in zip(members, curvatures, strict=True):
        cells = np.empty(curvature.shape, CELL)
        cells["row"], cells["column"] = slots[:, :, None], slots[:, None, :]
        cells["value"] = _inverse_root(curvature, floor)
        parts.append(cells.ravel())
    return parts


def block_whitening(density: Density, origin: Floats, floor: float) -> Whitening:
    """Whiten each item as if abilities were known, which takes one pass over the data."""
    block = density.layout.block
    order = np.argsort(block, kind="stable")[np.sum(block < 0) :]
    sizes = np.bincount(block[order])[block[order]]
    items = [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
    shared = np.flatnonzero(block == SHARED)[None]
    abilities = np.flatnonzero(block == ABILITY)[:, None]
    density.use(plain := Whitening.plain(origin))
    cells = _block_cells(density, items, HELD, floor)
    for slots, least in ((shared, floor), (abilities, floor / density.rough.unit**2)):
        cells += _block_cells(density, [slots], GRADIENT, least) if slots.size else []
    return plain._replace(blocks=np.concatenate(cells))


def full_whitening(density: Density, origin: Floats, floor: float) -> Whitening:
    """Whiten the items, and then the directions that Lanczos steps find ill scaled.

    Not knowing abilities loosens a few joint moves, such as shifting or stretching all items.
    """
    whitening = block_whitening(density, origin, floor)
    density.use(whitening)
    _, base = density(np.zeros(density.size))
    rng = np.random.default_rng(0)
    vector, passes = rng.normal(size=density.size), _PASSES
    if (abilities := density.layout.block == ABILITY).any():
        # This origin is no joint mode, and a long search would find single items that only seem
        # loose. So a short one starts from the shift and the stretch themselves.
        moved = origin + abilities * (density.rough.unit + origin - density.rough.origin)
        vector, passes = whitening.whitened(moved), _PASSES_WITH_ABILITIES
    basis, images = np.zeros((2, min(passes, density.size), density.size))
    for k in range(len(basis)):
        vector = vector + 1e-6 * rng.normal(size=density.size)  # goes on where a subspace closes
        for _ in range(2):
            vector -= basis[:k].T @ (basis[:k] @ vector)
        basis[k] = vector / np.linalg.norm(vector)
        vector = images[k] = (base - density(1e-4 * basis[k])[1]) / 1e-4
        if not np.isfinite(vector).all():
            return whitening
    projected = basis @ images.T
    values, vectors = np.linalg.eigh((projected + projected.T) / 2)
    # Each direction costs time at every gradient, so among very many only the worst are kept.
    slack = 1.15 if density.size < 1000 else 2
    ill = (values > slack) | (values < 1 / slack)
    scales = np.maximum(np.abs(values[ill]), 1e-4) ** -0.5
    return whitening._replace(directions=vectors.T[ill] @ basis, scales=scales)
