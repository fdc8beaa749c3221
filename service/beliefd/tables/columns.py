"""A slot's column as integer codes, one for each distinct value."""

from array import array
from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np

from beliefd.dialogue.schema import Slot, ValueType
from beliefd.tables.cells import cell_text, cell_value, magnitude, value_key
from beliefd.tables.errors import quote
from beliefd.tables.index import ABSENT, UNKNOWN, Integers
from beliefd.tables.rules import RANGES, is_detail

_REMEMBERED_CELLS = 2**14
_UNKNOWN_CELL = ("", 0, float("nan"))
_EXPECTED = {
    ValueType.TIME: "a time such as 09:05 or 9:05 AM",
    ValueType.DAY: "one day of the week",
    ValueType.NUMBER: "clearly a decimal or clearly thousands; write it like 2, 2.5 or 2000",
}


class CellError(ValueError):
    """Says what is wrong with a cell; the caller knows its file and row."""


class ColumnBuilder:
    """Takes a column's cells in file order.

    Values are held as 64-bit hashes of their keys: a million phone numbers then take megabytes, not a dictionary's
    hundreds. The chance that any two of a million collide is 3 in 100 million.
    """

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.headers: dict[str, None] = {}  # JSON rows may spell one column in several ways
        self.hashes = array("q")
        self.magnitudes = array("f") if slot.comparison in RANGES or slot.type is ValueType.TIME else None
        self.synonyms = {value_key(spelling): value_key(meant) for spelling, meant in slot.synonyms.items()}
        self._takes_objects = is_detail(slot)
        self._read = lru_cache(_REMEMBERED_CELLS)(self._read_text)

    def add(self, cell: Any) -> str:
        """Returns what the cell means, or the empty string when it is unknown."""
        if not self._takes_objects and isinstance(cell, list | dict):
            raise CellError(f"{self.slot.name} is searched by one value, not a list or an object")
        text = cell_text(cell)
        value, key_hash, size = self._read(text) if text else _UNKNOWN_CELL
        self.hashes.append(key_hash)
        if self.magnitudes is not None:
            self.magnitudes.append(size)
        return value

    def _read_text(self, text: str) -> tuple[str, int, float]:
        value = cell_value(self.slot, text)
        if value is None:
            raise CellError(f"{quote(text)} is not {_EXPECTED[self.slot.type]}")
        key = value_key(value)
        size = 0 if self.magnitudes is None else magnitude(self.slot, value)
        return value, hash(key if self.slot.is_open else self.synonyms.get(key, key)), size


class Column:
    """Codes count from 1, in the order that the file first has each value."""

    def __init__(self, builder: ColumnBuilder) -> None:
        self.slot = builder.slot
        self.headers = tuple(builder.headers)
        hashes = np.frombuffer(builder.hashes, np.int64)
        known = hashes.nonzero()[0]
        self._hashes, firsts, inverse = np.unique(hashes[known], return_index=True, return_inverse=True)
        self._code_of_hash = (firsts.argsort().argsort() + 1).astype(np.int32)
        self.first_rows = known[np.sort(firsts)].astype(np.int32)  # by code, from code 1
        self.codes: Integers = np.full(len(hashes), UNKNOWN, np.int16 if len(firsts) < 2**15 else np.int32)
        self.codes[known] = self._code_of_hash[inverse]

        meanings = {meant: meant for meant in builder.synonyms.values()} | builder.synonyms
        held: dict[str, list[str]] = defaultdict(list)
        for key, meant in meanings.items():
            if self._own_code(key) != ABSENT:
                held[meant].append(key)
        # A table with both a Downtown and a Central means two places, whatever the schema's synonyms say.
        self.distinguished = frozenset(key for keys in held.values() if len(keys) > 1 for key in keys)
        self._table_keys = {key: held[meant][0] for key, meant in meanings.items() if len(held[meant]) == 1}

    def code(self, key: str) -> int:
        """Of the value with this key, or of the table's only synonym of it."""
        return self._own_code(self._table_keys.get(key, key))

    def _own_code(self, key: str) -> int:
        key_hash = hash(key)
        place = self._hashes.searchsorted(key_hash)
        found = place < len(self._hashes) and self._hashes[place] == key_hash
        return int(self._code_of_hash[place]) if found else ABSENT

    def cell(self, row: dict[str, Any]) -> Any:
        for header in self.headers:
            if header in row:
                return row[header]
        return None
