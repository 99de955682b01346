"""Take a table from any library as a pandas DataFrame."""

from typing import Any

import pandas as pd
import pyarrow as pa


def as_pandas(source: Any) -> Any:
    """Convert a Polars, Arrow or similar table, and leave anything else as it is."""
    foreign = hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")
    if foreign and not isinstance(source, pd.DataFrame | pd.Series):
        return pa.table(source).to_pandas()
    return source
