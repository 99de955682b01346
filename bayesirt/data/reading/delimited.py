"""Read delimited text into a table, leaving every cell as it was typed."""

import codecs
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayesirt.data.limits import LIMITS, within_limit
from bayesirt.data.reading.header import find_header
from bayesirt.data.reading.sheets import table_in
from bayesirt.data.reading.table import FEW_ROWS, Table
from bayesirt.errors import InputError, option

_LOG_COLUMNS = 8  # a file this narrow may be a log, which has more rows than persons
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("bayesirt.windows", _as_windows)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Decode a file as `encoding`, or else as Unicode in which other bytes are Windows-1252."""
    data = path.read_bytes()
    try:
        text = data.decode(
            encoding or json.detect_encoding(data), "strict" if encoding else "bayesirt.windows"
        )
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(
            f"{path.name} is not plain text in {encoding or 'UTF-8 or Windows-1252'}. "
            f"Save it as CSV in UTF-8, or give {option('encoding')}.",
            "encoding",
        )
    return text.removeprefix("\N{BYTE ORDER MARK}")


class _Record(NamedTuple):
    cells: list[str]
    row: int  # as a spreadsheet numbers it, whatever line breaks its cells hold
    start: int
    end: int


def _records(text: str, delimiter: str, skipped: Collection[int] = ()) -> Iterator[_Record]:
    """Yield each record that is neither a blank line nor skipped."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for match in _LINE.finditer(text):
            end = match.end()
            yield match[0].replace("\t", " ").strip() if delimiter == " " else match[0]

    start = 0
    for row, cells in enumerate(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1):
        if row not in skipped and (len(cells) > 1 or "".join(cells).strip()):
            yield _Record(cells, row, start, end)
        start = end


def _choose_delimiter(text: str, skipped: Collection[int]) -> str:
    """Pick the delimiter that cuts most rows into the same number of cells."""

    def agreeing(delimiter: str) -> int:
        widths = Counter[int]()
        with suppress(csv.Error):  # under the wrong one, a long row is too long a cell
            widths.update(
                len(each.cells) for each in islice(_records(text, delimiter, skipped), 50)
            )
        most = max((rows for width, rows in widths.items() if width > 1), default=0)
        return most if most >= widths[1] or widths.total() < 10 else 0

    best = max("\t;|,", key=agreeing)  # a tie goes against the comma, which may be decimal
    return best if agreeing(best) else " " if agreeing(" ") else ","


def without_rows(text: str, skipped: Collection[int]) -> tuple[str, str]:
    """Return the text with the skipped rows blank, and its delimiter."""
    stated = re.match(r'"?sep=(.)"?[\r\n]', text)  # Excel's hint
    skipped = {*skipped, 1} if stated else skipped
    delimiter = stated[1] if stated else _choose_delimiter(text, skipped)
    parts, done, last = [], 0, max(skipped, default=0)
    for record in _records(text, delimiter):
        if record.row > last:
            break
        if record.row in skipped:
            parts += [text[done : record.start], "\r\n"]
            done = record.end
    return "".join([*parts, text[done:]]), delimiter


def read_delimited(text: str, delimiter: str, header: bool | None, origin: str) -> Table:
    """Find the header, if there is one, and the cells below it."""
    sample = list(islice(_records(text, delimiter), FEW_ROWS))
    rows = [record.cells for record in sample]
    first, named = find_header(rows, header, origin)
    names, rows, first = rows[first] if named else None, rows[first + named :], first + named
    if not rows:
        raise InputError(f"{origin} has no rows of data.")
    width = max(len(names or ()), *map(len, rows))
    within_limit("items", width)
    if names and all(len(row) == len(names) + 1 for row in rows) and any(row[-1] for row in rows):
        names = ["", *names]  # R's write.table gives its row names no heading
    needed = max(at + 1 for at, name in enumerate(names) if name.strip()) if names else width
    if width > _LOG_COLUMNS and len(text) > LIMITS["persons"] * width:
        within_limit("persons", text.count("\n") - 1)

    def records() -> Iterator[_Record]:
        return islice(_records(text, delimiter), first, None)

    quoted, frame = '"' in text, None
    if len(sample) < FEW_ROWS < width:  # all is read already, and Arrow has a cost for each column
        frame = pd.DataFrame(list(_squared(sample[first:], needed, width, origin)), dtype=object)
    elif delimiter != " " and not (quoted and (f'{delimiter} "' in text or text.count('"') % 2)):
        body = pa.py_buffer(text.encode())[len(text[: sample[first].start].encode()) :]
        with suppress(pa.ArrowInvalid):
            frame = _parse(body, delimiter, width, quoted=quoted)
    if frame is None:  # Arrow takes only the strict form, so the rows are first brought into it
        strict = io.StringIO()
        csv.writer(strict).writerows(_squared(records(), needed, width, origin))
        frame = _parse(pa.py_buffer(strict.getvalue().encode()), ",", width, quoted=True)
    return table_in(names, frame, lambda row: next(islice(records(), row, None)).row, origin)


def _parse(body: pa.Buffer, delimiter: str, width: int, *, quoted: bool) -> pd.DataFrame:
    names = list(map(str, range(width)))
    cells = pyarrow.csv.read_csv(
        body,
        pyarrow.csv.ReadOptions(column_names=names, block_size=max(1 << 22, 2000 * width)),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    frame: pd.DataFrame = cells.to_pandas(types_mapper=pd.ArrowDtype)
    return frame.set_axis(range(width), axis="columns")


def _squared(records: Iterable[_Record], least: int, width: int, name: str) -> Iterator[list[str]]:
    """Yield rows of one width. Refuse one whose answers may have slipped sideways."""
    for cells, row, _, _ in records:
        if any(cells[width:]) or (len(cells) < least and any(cells)):
            cause = (
                "a quotation mark that is not closed"
                if "\n" in cells[-1]
                else f"{len(cells)} cells where {least} are expected"
            )
            raise InputError(
                f"Row {row} of {name} ({cells[0]:.30}..) has {cause}. "
                f"Mend it, or leave it out with {option('skip_rows', [row])}.",
                "skip_rows",
            )
        yield cells[:width] + [""] * (width - len(cells))
