"""Run chains of nutpie's NUTS on the compiled density."""

from __future__ import annotations

import ctypes
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import nutpie
from nutpie.compile_pymc import CompiledPyMCModel
from rich.console import Console
from rich.progress import Progress

from bayesirt.arrays import Floats
from bayesirt.engine.plain.density import Density, Target, Whitening

# nutpie's statistics, and the names under which ArviZ looks for them.
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "maxdepth_reached": "reached_max_treedepth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}
# A whitened posterior is nearly a standard normal, which this integrator follows exactly, so its
# steps can be long. Near pi they would only mirror the draw, and never change its distance.
_INTEGRATOR = {"exact_normal_trajectory": True, "max_step_size": 1.1}


class Tuning(NamedTuple):
    """The settings of one run of the chains."""

    draws: int
    tune: int
    target_accept: float
    max_depth: int = 10
    coordinates: int = 0  # how many of each draw's plain coordinates to keep


class Chains(NamedTuple):
    """Draws of the free parameters and the sampler's statistics, by chain and draw."""

    values: Floats
    positions: Floats
    statistics: dict[str, Any]
    ends: Floats  # each chain's last whitened position

    def followed_by(self, later: Chains) -> Chains:
        """Append a continuation of the same chains."""
        joined = {
            name: np.hstack([early, later.statistics[name]])
            for name, early in self.statistics.items()
        }
        values = np.hstack([self.values, later.values])
        positions = np.hstack([self.positions, later.positions])
        return Chains(values, positions, joined, later.ends)


_EXPAND = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_uint64] * 2, *[ctypes.c_void_p] * 3)


def _nutpie_model(density: Density, after_draw: Any, start: Floats) -> Any:
    """Hand nutpie C functions, as its PyMC route does. Python functions would queue for the GIL."""
    # nutpie asks again where the density is not finite, and is then led toward the mode.
    starts = (start * 0.7**attempt for attempt in range(10_000))
    expand = _EXPAND(after_draw)
    return CompiledPyMCModel(
        compiled_logp_func=density,
        compiled_expand_func=SimpleNamespace(address=ctypes.cast(expand, ctypes.c_void_p).value),
        initial_point_func=lambda seed: next(starts),
        user_data=density.description,
        expand_func=expand,
        _n_dim=density.size,
        n_expanded=0,
        shape_info=([], [], []),
        logp_func=None,
        **{name: {} for name in ("dims", "shared_data", "shared_var_keys", "_shapes", "_coords")},
    )


class _Chain:
    """One chain, which keeps its own draws so that progress can be read off it."""

    def __init__(
        self,
        target: Target,
        whitening: Whitening,
        tuning: Tuning,
        values: Floats,
        positions: Floats,
    ) -> None:
        self._target, self._whitening, self._tuning = target, whitening, tuning
        self._values, self._positions = values, positions
        self.done = 0
        self.end = np.zeros(len(whitening.origin))

    def run(self, start: Floats, seed: int, stop: threading.Event) -> dict[str, Any]:
        density, free = Density(self._target, self._whitening), self._target.table.free
        draws, tune, target_accept, max_depth, coordinates = self._tuning
        end, size = self.end.ctypes.data, self.end.nbytes

        def keep(_size: int, _expanded: int, x: int, _out: int, _description: int) -> int:
            ctypes.memmove(end, x, size)
            if self.done >= tune:
                self._values[self.done - tune] = density.values(self.end)[free]
                if coordinates:
                    self._positions[self.done - tune] = density.position(self.end)[:coordinates]
            self.done += 1
            return 0

        model = _nutpie_model(density, keep, start)
        sampler = nutpie.sample(
            model, draws=draws, tune=tune, target_accept=target_accept, chains=1, cores=1,
            seed=seed, progress_bar=False, blocking=False, return_raw_trace=True,
            maxdepth=max_depth, **_INTEGRATOR,
        )  # fmt: skip
        while not stop.is_set():
            try:
                statistics = sampler.wait(timeout=0.1).get_arrow_trace()[1][0]
            except TimeoutError:
                continue
            return {
                ours: np.array(statistics[theirs].to_pylist()[tune:])
                for theirs, ours in _STATISTICS.items()
            }
        sampler.cancel()
        return {}


def run_chains(
    target: Target,
    whitening: Whitening,
    starts: Floats,
    tuning: Tuning,
    rng: np.random.Generator,
    cores: int,
    progress: str | None,
) -> Chains:
    """Run a chain from each start. Ctrl-C stops them all and is raised, so no part is returned."""
    values = np.empty((len(starts), tuning.draws, len(target.table.free)))
    positions = np.empty((len(starts), tuning.draws, tuning.coordinates))
    chains = [
        _Chain(target, whitening, tuning, *own) for own in zip(values, positions, strict=True)
    ]
    seeds, stop = rng.integers(2**63, size=len(starts)).tolist(), threading.Event()
    console = Console(file=sys.stderr) if sys.stderr else Console()
    visible = progress is not None and (console.is_terminal or console.is_jupyter)
    bar = Progress(console=console, transient=True, auto_refresh=False, disable=not visible)
    task = bar.add_task(progress or "", total=len(starts) * (tuning.draws + tuning.tune))
    with ThreadPoolExecutor(cores) as pool, bar:
        try:
            runs = [
                pool.submit(c.run, x, seed, stop)
                for c, x, seed in zip(chains, starts, seeds, strict=True)
            ]
            while wait(runs, timeout=0.2).not_done:
                bar.update(task, completed=sum(chain.done for chain in chains), refresh=True)
        finally:
            stop.set()
    results = [run.result() for run in runs]
    statistics = {name: np.array([result[name] for result in results]) for name in results[0]}
    return Chains(values, positions, statistics, np.array([chain.end for chain in chains]))
