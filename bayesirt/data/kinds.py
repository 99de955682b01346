"""The kinds of value that public arguments take. Whatever reads one says what is wrong with it."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import pandas as pd
from numpy.typing import ArrayLike

from bayesirt.codes import Label
from bayesirt.data.responses import Responses

# A path, a table of any library, a mapping of columns, or an array of rows.
type Tabular = str | os.PathLike[str] | pd.DataFrame | Mapping[str, Any] | ArrayLike
type Data = Responses | Tabular
type Answers = Label | Iterable[Label] | ArrayLike
type ByItem = Answers | Mapping[Any, Answers] | pd.Series
type ByPerson = str | pd.Series | ArrayLike  # a column's name, or a value for each person
type Screen = bool | Literal["unordered"]
