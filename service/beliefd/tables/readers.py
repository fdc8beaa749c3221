"""Read one table's rows, with their numbers, from CSV, JSON, JSON Lines or SQLite.

Each reader counts the rows before it yields any, so that a table over the limit is refused at once.
"""

import csv
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, TextIO

import msgspec

from beliefd.dialogue.schema import Slot
from beliefd.tables.errors import TableError, quote
from beliefd.tables.rules import RULES_FILE, columns_for

Row = dict[str, Any]
NumberedRows = Iterator[tuple[int, Row]]

MAX_ROWS = 1_000_000
MAX_FILE_BYTES = 2**30
MAX_COLUMNS = 1000
HEADER_SEARCH_LINES = 50
_SEPARATORS = ",;\t|"
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_decode_row = msgspec.json.Decoder(dict[str, Any]).decode


def read_csv(path: Path, slots: Sequence[Slot]) -> NumberedRows:
    with _open_text(path) as file:
        separator, header_number, header = _find_header(path, list(islice(file, HEADER_SEARCH_LINES)), slots)

        def body() -> Iterator[tuple[int, list[str]]]:
            file.seek(0)
            for number, cells in _records(path, file, separator):
                if number > header_number and cells != header and not _is_total(cells):
                    yield number, cells

        if _count(file) > MAX_ROWS - HEADER_SEARCH_LINES:  # lines are quicker to count than records
            _check_row_count(path, _count(body()))
        names = _column_names(path, header_number, header)
        unnamed = [name for name in names if name not in header]
        for number, cells in body():
            if any(cells[len(names) :]):
                raise TableError(
                    f"{path}, row {number}: {len(cells)} cells under a header of {len(names)}; "
                    f"put a cell that holds {separator!r} in double quotes"
                )
            if len(cells) == 1 < len(names):
                raise TableError(
                    f"{path}, row {number}: one cell, {quote(cells[0])}, under a header of {len(names)}; "
                    f"separate its cells with {separator!r}, or remove the row"
                )
            row = dict(zip_longest(names, cells[: len(names)], fillvalue=""))
            for name in unnamed:
                if not row[name]:
                    del row[name]
            yield number, row


def read_json(path: Path, slots: Sequence[Slot]) -> NumberedRows:
    with _open_text(path) as file:
        text = file.read()
    try:
        items = msgspec.json.decode(text, type=list[msgspec.Raw])
    except msgspec.ValidationError as error:
        raise TableError(f"{path}: {error}; write a list of objects, one for each row") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise TableError(f"{path}{_line_of(error, text)}: {error}") from error
    _check_row_count(path, len(items))
    yield from _objects(path, enumerate(items, 1))


def read_json_lines(path: Path, slots: Sequence[Slot]) -> NumberedRows:
    with _open_text(path) as file:
        _check_row_count(path, _count(line for line in file if line.strip()))
        file.seek(0)
        yield from _objects(path, ((number, line) for number, line in enumerate(file, 1) if line.strip()))


def read_sqlite(connection: sqlite3.Connection, table: str, origin: str) -> NumberedRows:
    select = 'SELECT * FROM "{}"'.format(table.replace('"', '""'))
    _check_row_count(origin, connection.execute(f"SELECT count(*) FROM ({select} LIMIT {MAX_ROWS + 1})").fetchone()[0])
    cursor = connection.execute(select)
    names = [column[0] for column in cursor.description]
    for number, cells in enumerate(cursor, 1):
        # A reply has no way to carry a blob.
        yield number, {n: c for n, c in zip(names, cells, strict=True) if not isinstance(c, bytes)}


FILE_READERS = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
}


def _open_text(path: Path) -> TextIO:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TableError(f"{path}: over the limit of {MAX_FILE_BYTES:,} bytes for one file")
    return path.open(encoding="utf-8-sig")


def _count(items: Iterable[object]) -> int:
    return sum(1 for _ in islice(items, MAX_ROWS + 1))


def _check_row_count(origin: object, count: int) -> None:
    if count > MAX_ROWS:
        raise TableError(f"{origin}: over the limit of {MAX_ROWS:,} rows for one table")


def _line_of(error: Exception, text: str) -> str:
    """The decoder counts bytes; people count lines."""
    offset = re.search(r"\(byte (\d+)\)", str(error))
    return ", line {}".format(text.encode().count(b"\n", 0, int(offset[1])) + 1) if offset else ""


def _is_total(cells: list[str]) -> bool:
    """A spreadsheet's total row: the word, then only blanks and figures."""
    return bool(_TOTAL.fullmatch(cells[0])) and "" in cells and not any(map(str.isalpha, "".join(cells[1:])))


def _objects(path: Path, items: Iterable[tuple[int, str | msgspec.Raw]]) -> NumberedRows:
    for number, item in items:
        try:
            yield number, _decode_row(item)
        except (msgspec.DecodeError, RecursionError) as error:
            raise TableError(f"{path}, row {number}: {error}") from error


def _records(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold more than blanks and dashes, numbered as a spreadsheet shows them."""
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1):
            stripped = [cell.strip() for cell in cells]
            if "".join(stripped).strip("-"):
                yield number, stripped
    except csv.Error as error:
        raise TableError(f"{path}, row {number + 1}: {error}; check this row's double quotes") from error


def _find_header(path: Path, lines: list[str], slots: Sequence[Slot]) -> tuple[str, int, list[str]]:
    """The separator and the row that name the most slots' columns. Rows above it are a title."""
    best, most = None, 0
    for separator in _SEPARATORS:
        for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
            named = sum(bool(columns_for(slot, cells[:MAX_COLUMNS])) for slot in slots)
            if named > most:
                best, most = (separator, number, [cell.strip() for cell in cells]), named
    if best is None:
        raise TableError(f"{path}: no header in the first {HEADER_SEARCH_LINES} lines; {expected_columns(slots)}")
    return best


def _column_names(path: Path, number: int, header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell or f"column {position}"
        if name in names:
            raise TableError(f"{path}, row {number}: two columns are named {quote(name)}; rename one")
        names[name] = None
    return list(names)


def expected_columns(slots: Sequence[Slot]) -> str:
    names = ", ".join(slot.column or slot.short_name for slot in slots)
    return f"name a column one of {names}, or map yours in {RULES_FILE}"
