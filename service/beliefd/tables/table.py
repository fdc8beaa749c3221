"""One service's rows, packed and indexed. Immutable once built, so any thread may read it."""

import hashlib
from array import array
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from beliefd.dialogue.schema import Comparison, ValueType
from beliefd.tables.cells import MINUTES_IN_DAY, cell_text, cell_value
from beliefd.tables.columns import CellError, Column, ColumnBuilder
from beliefd.tables.errors import TableError, quote
from beliefd.tables.index import Groups, Index, Integers
from beliefd.tables.names import NameIndex
from beliefd.tables.readers import MAX_COLUMNS, Row, expected_columns
from beliefd.tables.rules import column_slots, columns_for, is_detail
from beliefd.tables.sources import Source

MAX_NESTING = 16
MAX_ROW_BYTES = 2**16
_decode_row = msgspec.json.Decoder(dict[str, Any]).decode


class Table:
    """A row's *position* is its place in the order of results: by departure if there is one, else as in the file."""

    def __init__(self, source: Source) -> None:
        self.service = source.service
        self.origin = source.origin
        self.slots = {slot.name: slot for slot in self.service.slots}
        self.headers: dict[str, None] = {}  # every column of the file, in order
        self._packed = bytearray()  # rows as JSON take a fifth of the memory of dictionaries
        self._offsets = array("q", [0])
        builders = self._read(source)
        self.columns = {builder.slot.name: Column(builder) for builder in builders}
        self.digest = hashlib.sha256(self._packed).digest()

        slots = [column.slot for column in self.columns.values()]
        magnitudes = {b.slot.name: np.array(b.magnitudes, np.float32) for b in builders if b.magnitudes is not None}
        for slot in slots:
            if slot.name in magnitudes and slot.follows in magnitudes:
                magnitudes[slot.name][magnitudes[slot.name] < magnitudes[slot.follows]] += MINUTES_IN_DAY

        times = [slot for slot in slots if slot.type is ValueType.TIME]
        self.departure = next((slot.name for slot in times if slot.comparison is Comparison.AT_OR_AFTER), None)
        self.arrival = next((slot.name for slot in times if slot.comparison is Comparison.AT_OR_BEFORE), None)
        self._file_rows = magnitudes[self.departure].argsort(kind="stable") if self.departure else np.arange(len(self))
        self.rows = Index(
            {name: column.codes[self._file_rows] for name, column in self.columns.items()},
            {name: sizes[self._file_rows] for name, sizes in magnitudes.items()},
            [slot.name for slot in slots if slot.comparison in (Comparison.EQUAL, Comparison.IDENTIFIES)],
        )
        if self.arrival:
            self._latest_first = np.lexsort((self._file_rows, -self.rows.magnitudes[self.arrival]))
            self._lateness_rank = self._latest_first.argsort().astype(np.int32)

        # The slots that an agent can usefully ask about, each with its values by code.
        self.categories = {
            slot.name: ["", *self.values(slot.name)]
            for slot in slots
            if slot.comparison is Comparison.EQUAL and not is_detail(slot)
        }
        self.category_counts = {name: np.bincount(self.rows.codes[name]) for name in self.categories}
        self.groups = Groups(self.rows, list(self.categories))
        self.names = {s.name: NameIndex(self.values(s.name)) for s in slots if s.comparison is Comparison.IDENTIFIES}

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def rows_at(self, positions: Integers) -> list[Row]:
        return [self._file_row(number) for number in self._file_rows[positions].tolist()]

    def latest_arrivals(self, positions: Integers, count: int) -> Integers:
        """The `count` of these positions that arrive last, latest first."""
        return self._latest_first[smallest(self._lateness_rank.take(positions), count)]

    def value(self, slot: str, code: int) -> str:
        """A value as the file first spells it."""
        column = self.columns[slot]
        text = cell_text(column.cell(self._file_row(column.first_rows[code - 1])))
        return cell_value(column.slot, text) or text

    def values(self, slot: str) -> Iterator[str]:
        return (self.value(slot, code) for code in range(1, len(self.columns[slot].first_rows) + 1))

    def _file_row(self, number: int) -> Row:
        return _decode_row(self._packed[self._offsets[number] : self._offsets[number + 1]])

    def _read(self, source: Source) -> list[ColumnBuilder]:
        """Packs the rows, and returns the cells of each slot that has a column."""
        slots = column_slots(self.service)
        builders = [ColumnBuilder(slot) for slot in slots]

        @lru_cache(1024)
        def layout(headers: tuple[str, ...]) -> list[tuple[ColumnBuilder, str | None]]:
            self.headers.update(dict.fromkeys(headers))
            if len(self.headers) > MAX_COLUMNS:
                raise CellError(f"over the limit of {MAX_COLUMNS:,} columns")
            return [(builder, _bind(builder, headers)) for builder in builders]

        for number, row in source.rows:
            try:
                if any(cell is not None and cell != "" for cell in row.values()):
                    self._add(row, layout(tuple(row)))
            except CellError as error:
                raise TableError(f"{self.origin}, row {number}: {error}") from error

        if not len(self):
            raise TableError(f"{self.origin}: no rows")
        for builder in builders:
            if builder.slot.column and not builder.headers:
                raise TableError(f"{self.origin}: no column {quote(builder.slot.column)} for {builder.slot.name}")
        if not any(builder.headers for builder in builders):
            raise TableError(f"{self.origin}: no column serves a slot; {expected_columns(slots)}")
        return [builder for builder in builders if builder.headers]

    def _add(self, row: Row, layout: list[tuple[ColumnBuilder, str | None]]) -> None:
        if any(isinstance(cell, list | dict) for cell in row.values()) and _nested_beyond(row, MAX_NESTING):
            raise CellError(f"lists and objects are nested over the limit of {MAX_NESTING} deep")
        for builder, header in layout:
            try:
                value = builder.add(None if header is None else row[header])
            except CellError as error:
                raise CellError(f"column {quote(header)}: {error}") from error
            if header is not None and value and builder.slot.type is ValueType.TIME:
                row[header] = value
        packed = msgspec.json.encode(row)
        if len(packed) > MAX_ROW_BYTES:
            raise CellError(f"over the limit of {MAX_ROW_BYTES:,} bytes for one row")
        self._packed += packed
        self._offsets.append(len(self._packed))


def smallest(numbers: Integers, count: int) -> Integers:
    """The `count` smallest, in order, without sorting the rest."""
    if len(numbers) > max(count, 256):
        numbers = np.partition(numbers, count)[:count]
    return np.sort(numbers)[:count]


def _bind(builder: ColumnBuilder, headers: tuple[str, ...]) -> str | None:
    found = columns_for(builder.slot, headers)
    if len(found) > 1:
        raise CellError(f"columns {quote(found[0])} and {quote(found[1])} both fit {builder.slot.name}; rename one")
    builder.headers.update(dict.fromkeys(found))
    return found[0] if found else None


def _nested_beyond(value: Any, depth: int) -> bool:
    if not isinstance(value, list | dict):
        return False
    return depth < 0 or any(
        _nested_beyond(v, depth - 1) for v in (value.values() if isinstance(value, dict) else value)
    )
