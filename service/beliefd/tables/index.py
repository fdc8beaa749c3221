"""Select entries by integer-coded conditions. An entry is a row, or a group of like rows."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]

UNKNOWN = 0  # the code of a `?`, blank or absent cell
ABSENT = -1  # the code of a value that no row has


class Test(Enum):
    IS = auto()
    IS_NONE_OF = auto()
    AT_LEAST = auto()
    AT_MOST = auto()


_COMPARE = {Test.IS: operator.eq, Test.IS_NONE_OF: operator.ne, Test.AT_LEAST: operator.ge, Test.AT_MOST: operator.le}


class Condition(NamedTuple):
    slot: str
    test: Test
    operand: Any  # a code, a list of codes or a magnitude


class Postings:
    """For each code, the positions that have it, in order."""

    def __init__(self, codes: Integers) -> None:
        self._positions = codes.argsort(kind="stable").astype(np.int32)
        self._ends = np.bincount(codes).cumsum().astype(np.int32)

    def __getitem__(self, code: int) -> Integers:
        if code == ABSENT:
            return self._positions[:0]
        return self._positions[self._ends[code - 1] if code else 0 : self._ends[code]]


class Index:
    def __init__(
        self, codes: Mapping[str, Integers], magnitudes: Mapping[str, NDArray[np.float32]], searched: Iterable[str]
    ) -> None:
        self.codes = codes
        self.magnitudes = magnitudes
        self.size = len(next(iter(codes.values())))
        self._postings = {slot: Postings(codes[slot]) for slot in searched}

    def select(self, conditions: Sequence[Condition]) -> Integers:
        """The positions that meet every condition. Only the shortest posting list is scanned."""
        lists = [(self._postings[c.slot][c.operand], c) for c in conditions if c.test is Test.IS]
        if lists:
            shortest, met = min(lists, key=lambda pair: len(pair[0]))
            positions = shortest.astype(np.intp)
            for condition in conditions:
                if condition is not met and len(positions):
                    positions = positions.compress(self.meets(condition, positions))
            return positions
        if not conditions:
            return np.arange(self.size)
        mask = self.meets(conditions[0])
        for condition in conditions[1:]:
            mask &= self.meets(condition)
        return np.flatnonzero(mask)

    def meets(self, condition: Condition, positions: Integers | None = None) -> NDArray[np.bool_]:
        slot, test, operand = condition
        column: NDArray[Any] = self.codes[slot] if test in (Test.IS, Test.IS_NONE_OF) else self.magnitudes[slot]
        cells = column if positions is None else column.take(positions)
        mask: NDArray[np.bool_] = _COMPARE[test](cells, operand[0] if test is Test.IS_NONE_OF else operand)
        if test is Test.IS_NONE_OF:
            for code in operand[1:]:
                mask &= cells != code
        return mask


class Groups:
    """Rows that agree on every category (area, food, price), so that a broad query counts groups, not rows.

    Groups are numbered in the order of their first rows.
    """

    def __init__(self, rows: Index, categories: Sequence[str]) -> None:
        combination: Integers = np.zeros(rows.size, np.int64)
        for slot in categories:
            codes = rows.codes[slot]
            combination = np.unique(combination * (int(codes.max()) + 1) + codes, return_inverse=True)[1]
        _, first_rows, combination = np.unique(combination, return_index=True, return_inverse=True)
        self.of_row = first_rows.argsort().argsort()[combination]
        first_rows.sort()
        self.sizes = np.bincount(self.of_row).astype(np.float64)  # the type that bincount wants for weights
        self.members = Postings(self.of_row)
        # A group's code in any other column is the one that its rows share, if they do.
        shared = {}
        for slot, codes in rows.codes.items():
            shared[slot] = codes[first_rows].astype(np.intp if slot in categories else codes.dtype)
            shared[slot][self.of_row[codes != shared[slot][self.of_row]]] = UNKNOWN
        self.index = Index(shared, {}, categories)

    def first_rows(self, groups: Integers, count: int) -> Integers:
        """The first `count` rows of some groups; none can lie in a later group than the first `count`."""
        heads = [self.members[group][:count] for group in groups[:count].tolist()]
        return np.sort(np.concatenate(heads))[:count] if heads else groups[:0]
