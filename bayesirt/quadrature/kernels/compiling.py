"""Compile with Numba, and keep the result on disk until any compiled source changes."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

# Compiled code allocates nothing, so it needs no reference counts. There is no fastmath: it
# would drop NaN checks, and let draws differ between builds.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_PACKAGE = Path(__file__).parents[2]


@cache
def _source_hash() -> str:
    """Numba's own cache sees only the file of the outermost function."""
    sources = [_PACKAGE / "prob" / "formulas.py", *sorted(_PACKAGE.glob("priors/*.py"))]
    sources += sorted(_PACKAGE.glob("*/kernels/*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def inner[F: Callable[..., Any]](function: F) -> F:
    """Make a function callable from compiled code."""
    register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function)
    return function


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function, on its first call, for use from Python without the GIL."""
    function.__qualname__ += f"_{_source_hash()}"
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles
        compiled.enable_caching()
    return compiled


def c_function(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function now, for use from C."""
    function.__qualname__ += f"_{_source_hash()}"
    try:
        return numba.cfunc(signature, cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.cfunc(signature, **_OPTIONS)(function)
