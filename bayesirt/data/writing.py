"""Write files whole or not at all, and keep users' text as text in a spreadsheet."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from bayesirt.codes import FORMULA
from bayesirt.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once the block has succeeded."""
    target = Path(path).expanduser().resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def _escaped(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biuf":
        return column
    text = column.astype("string").fillna("")
    return text.mask(text.str.match(FORMULA), "'" + text)


def csv_text(table: pd.DataFrame) -> str:
    """Return what `write_csv` writes."""
    table = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
    safe = pd.concat([_escaped(column) for _, column in table.items()], axis="columns")
    return str(
        safe.to_csv(
            index=False, header=list(_escaped(pd.Series(table.columns))), lineterminator="\n"
        )
    )


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table's columns as CSV that is safe to open in a spreadsheet.

    Parameters
    ----------
    table : DataFrame
        Its index is written only if it has a name.
    path : path
        Text that would run as a formula is written behind an apostrophe.
    """
    text = csv_text(table)
    with replacing(path) as scratch:
        # Without the mark, Excel reads accents in the machine's own code page.
        scratch.write_text(text, "utf-8" if text.isascii() else "utf-8-sig", newline="")
