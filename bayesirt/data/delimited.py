"""Read delimited text into a frame of cells, leaving every cell as it was typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from bayesirt.data.header import find_header
from bayesirt.data.limits import LIMITS, within_limit
from bayesirt.errors import InputError

SAMPLE_ROWS = 200
_LOG_COLUMNS = 8  # a file this narrow may be a log, which has more rows than persons
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read_text(path: Path, encoding: str | None = None) -> str:
    """Decode a file: by its byte order mark, or as `encoding`, UTF-8 or Windows-1252."""
    encodings = [encoding] if encoding else ["utf-8", "cp1252"]
    text = UnicodeDammit(path.read_bytes(), user_encodings=encodings).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path.name} is not plain text. Save it as CSV, or give encoding=.")
    return text


def _records(text: str, delimiter: str) -> Iterator[tuple[list[str], int, int]]:
    """Yield each record that is not a blank line, with its line number and where it starts."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for match in _LINE.finditer(text):
            end = match.end()
            yield match[0].replace("\t", " ").strip() if delimiter == " " else match[0]

    reader, start = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 0
    for cells in reader:
        if len(cells) > 1 or "".join(cells).strip():
            yield cells, reader.line_num, start
        start = end


def _choose_delimiter(text: str) -> str:
    """Pick the delimiter that cuts most rows into the same number of cells."""

    def agreeing(delimiter: str) -> int:
        widths = Counter(len(cells) for cells, _, _ in islice(_records(text, delimiter), 50))
        most = max((rows for width, rows in widths.items() if width > 1), default=0)
        return most if most >= widths[1] or widths.total() < 10 else 0

    best = max("\t;|,", key=agreeing)  # a tie goes against the comma, which may be decimal
    return best if agreeing(best) else " " if agreeing(" ") else ","


def read_delimited(
    path: Path, header: bool | None, skip_rows: set[int], encoding: str | None
) -> tuple[list[str] | None, pd.DataFrame, Callable[[int], int]]:
    """Return the header if there is one, the cells below it, and a map from row to line number."""
    text = read_text(path, encoding)
    stated = re.match(r'"?sep=(.)"?[\r\n]', text)  # Excel's hint
    if skipped := skip_rows | ({1} if stated else set()):
        lines = enumerate(_LINE.findall(text), start=1)
        text = "".join("\n" if number in skipped else line for number, line in lines)
    delimiter = stated[1] if stated else _choose_delimiter(text)

    sample = list(islice(_records(text, delimiter), SAMPLE_ROWS))
    rows = [cells for cells, _, _ in sample]
    first, named = find_header(rows, header, path.name)
    names, rows, first = rows[first] if named else None, rows[first + named :], first + named
    if not rows:
        return names, pd.DataFrame(), int
    width = max(len(names or ()), *map(len, rows))
    within_limit("items", width)
    if names and all(len(row) == len(names) + 1 for row in rows) and any(row[-1] for row in rows):
        names = ["", *names]  # R's write.table gives its row names no heading
    needed = max(at + 1 for at, name in enumerate(names) if name.strip()) if names else width
    if width > _LOG_COLUMNS and len(text) > LIMITS["persons"] * width:
        within_limit("persons", text.count("\n") - 1)

    def records() -> Iterator[tuple[list[str], int, int]]:
        return islice(_records(text, delimiter), first, None)

    # Arrow is fast, but takes only the strict form. Other rows are first brought into it.
    quoted, frame = '"' in text, None
    if delimiter != " " and not (quoted and (f'{delimiter} "' in text or text.count('"') % 2)):
        body = pa.py_buffer(text.encode())[len(text[: sample[first][2]].encode()) :]
        with suppress(pa.ArrowInvalid):
            frame = _parse(body, delimiter, width, quoted=quoted)
    if frame is None:
        frame = _parse(_squared(records(), needed, width, path.name), ",", width, quoted=True)
    return names, frame, lambda row: next(islice(records(), row, None))[1]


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
    return cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(range(width), axis="columns")


def _squared(
    records: Iterator[tuple[list[str], int, int]], least: int, width: int, name: str
) -> pa.Buffer:
    """Rewrite rows at one width. Refuse one whose answers may have slipped sideways."""
    text = io.StringIO()
    writer = csv.writer(text)
    for cells, line, _ in records:
        if any(cells[width:]) or (len(cells) < least and any(cells)):
            cause = (
                "a quotation mark that is not closed"
                if "\n" in cells[-1]
                else f"{len(cells)} cells where {least} are expected"
            )
            raise InputError(
                f"Row {line} of {name} ({cells[0]:.30}..) has {cause}. "
                f"Mend it, or leave it out with skip_rows=[{line}]."
            )
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
    return pa.py_buffer(text.getvalue().encode())
