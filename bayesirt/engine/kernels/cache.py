"""Keep compiled code on disk. Whatever goes wrong there costs only a compilation."""

import hashlib
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.serialize import dumps

from bayesirt.checksum import checksum_of, is_intact
from bayesirt.errors import warn
from bayesirt.files import WriteError, write_whole

_PACKAGE = Path(__file__).parents[2]
# Beside the folders named kernels: the formulas, and the constants that compiled code reads.
_ALSO_COMPILED = (
    "prob/formulas.py",
    "prob/forms.py",
    "priors/distributions.py",
    "spec/constants.py",
)


@cache
def _source_hash() -> str:
    """Numba's own cache sees only the file of the outermost function."""
    sources = [_PACKAGE / name for name in _ALSO_COMPILED]
    sources += sorted(_PACKAGE.glob("**/kernels/*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def _say_once(reason: str) -> None:
    warn(
        f"Compiled code cannot be kept ({reason}), so each run compiles it. "
        "Set NUMBA_CACHE_DIR to another folder.",
        RuntimeWarning,
    )


class _Files:
    """A file for each compilation, named by its key, which holds the types and the processor.

    Numba's own files share an index and have no checksum, so that two machines with one home
    folder, or a damaged file, can make it run the wrong code.
    """

    def __init__(self, folder: Path, function: str) -> None:
        self.folder, self.function = folder, function

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        everything = (signature, processor, _source_hash(), numba.__version__, sys.version)
        digest = hashlib.sha256(repr(everything).encode()).hexdigest()[:24]
        return self.folder / f"{self.function}.{digest}.nbc"

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            if is_intact(data := self._path(key).read_bytes()):
                return pickle.loads(data)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        data = dumps(compiled)
        write_whole(self._path(key), data, checksum_of(data))


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._cache_file = _Files(Path(self.cache_path), name)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except (WriteError, OSError) as error:
            _say_once(error.strerror)


def cache_for(function: Any) -> Any:
    """Return what a Numba function takes as its cache."""
    try:
        return _Cache(function)
    except RuntimeError:  # no folder can be written
        return NullCache()
