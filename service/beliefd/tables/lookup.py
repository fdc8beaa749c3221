"""Answer one query: a page of rows, and what an agent needs for its next move."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from beliefd.tables.index import ABSENT, UNKNOWN, Condition, Index, Integers, Test
from beliefd.tables.query import Query, conditions_of
from beliefd.tables.table import Table, smallest

MAX_FACET_VALUES = 25
MAX_SUGGESTIONS = 3
_FEW = 64  # up to this many numbers, plain Python is quicker than numpy


class LookupResult(msgspec.Struct):
    service: str
    constraints: dict[str, str]  # those applied
    total: int
    rows: list[dict[str, Any]]
    next_page_token: str = ""
    unmet: list[str] = []  # slots whose constraint or exclusion the named row fails
    suggestions: list[str] = []  # the names nearest to an unknown one
    relaxations: dict[str, int] = {}  # with no match: the total if only that slot's constraint were dropped
    facets: dict[str, list[tuple[str, int]]] = {}  # with several: each open slot's values, most common first
    answers: dict[str, Any] = {}  # requested slots on which all matching rows agree


class _Match(NamedTuple):
    entries: Index  # the table's rows, or its groups of rows
    positions: Integers
    total: int
    unmet: list[str]


def look_up(table: Table, query: Query, requested_slots: Sequence[str], offset: int, page_size: int) -> LookupResult:
    latest_first = table.arrival in query.constraints and table.departure not in query.constraints
    match = _match(table, conditions_of(table, query), by_group=offset == 0)
    applied = {slot: value.text for slot, value in query.constraints.items()}
    result = LookupResult(table.service.name, applied, match.total, [], unmet=match.unmet)
    if match.total == 0:
        result.suggestions = _suggestions(table, query)
        for slot in query.constraints | query.excluded:
            result.relaxations[slot] = _match(table, conditions_of(table, query.without(slot))).total
        return result

    if match.entries is not table.rows:
        page = table.groups.first_rows(match.positions, page_size)
    elif latest_first:
        page = table.latest_arrivals(match.positions, offset + page_size)[offset:]
    else:
        page = match.positions[offset : offset + page_size]
    result.rows = table.rows_at(page)
    if match.total > 1:
        settled = query.constraints.keys() | query.indifferent
        result.facets = _facets(table, match, [slot for slot in table.categories if slot not in settled])
    for slot in requested_slots:
        if slot in table.columns and _agree(match.entries.codes[slot], match.positions):
            first = match.positions[:1] if match.entries is table.rows else table.groups.first_rows(match.positions, 1)
            result.answers[slot] = table.columns[slot].cell(table.rows_at(first)[0])
    return result


def _match(table: Table, conditions: list[Condition], by_group: bool = True) -> _Match:
    name = next((c for c in conditions if c.test is Test.IS and c.slot in table.names), None)
    if name is not None:
        return _match_name(table.rows, name.slot, conditions)
    if by_group and all(condition.slot in table.categories for condition in conditions):
        groups = table.groups.index.select(conditions)
        total = int(table.groups.sizes.take(groups).sum()) if conditions else len(table)
        return _Match(table.groups.index, groups, total, [])
    rows = table.rows.select(conditions)
    return _Match(table.rows, rows, len(rows), [])


def _match_name(rows: Index, name_slot: str, conditions: list[Condition]) -> _Match:
    """Other conditions choose among a chain's branches, but never hide them all."""
    positions = rows.select([condition for condition in conditions if condition.slot == name_slot])
    unmet = []
    for condition in conditions:
        if condition.slot != name_slot and len(positions):
            meeting = positions.compress(rows.meets(condition, positions))
            if len(meeting):
                positions = meeting
            elif condition.slot not in unmet:
                unmet.append(condition.slot)
    return _Match(rows, positions, len(positions), unmet)


def _suggestions(table: Table, query: Query) -> list[str]:
    for slot, names in table.names.items():
        if (name := query.constraints.get(slot)) and name.code == ABSENT:
            excluded = query.excluded.get(slot, [])
            codes = [number + 1 for number in names.nearest(name.text, MAX_SUGGESTIONS + len(excluded))]
            return [table.value(slot, code) for code in codes if code not in excluded][:MAX_SUGGESTIONS]
    return []


def _facets(table: Table, match: _Match, slots: list[str]) -> dict[str, list[tuple[str, int]]]:
    if not slots:
        return {}
    groups = table.groups
    if match.total == len(table):
        counts = [table.category_counts[slot] for slot in slots]
    elif match.entries is groups.index:
        sizes = groups.sizes.take(match.positions)
        counts = [np.bincount(groups.index.codes[slot].take(match.positions), sizes) for slot in slots]
    elif match.total > groups.index.size:  # one pass over the rows serves every slot
        sizes = np.bincount(groups.of_row.take(match.positions), minlength=groups.index.size).astype(np.float64)
        counts = [np.bincount(groups.index.codes[slot], sizes) for slot in slots]
    else:
        counts = [np.bincount(table.rows.codes[slot].take(match.positions)) for slot in slots]
    facets = {slot: _most_common(table.categories[slot], by_code) for slot, by_code in zip(slots, counts, strict=True)}
    return {slot: values for slot, values in facets.items() if values}


def _most_common(values: list[str], counts: Integers) -> list[tuple[str, int]]:
    """Ties keep file order."""
    if len(counts) <= _FEW:
        pairs = [(values[code], int(count)) for code, count in enumerate(counts.tolist()) if count and code != UNKNOWN]
        return sorted(pairs, key=lambda pair: -pair[1])[:MAX_FACET_VALUES]
    codes = counts[1:].nonzero()[0] + 1
    ranked = smallest(codes - counts[codes].astype(np.int64) * len(counts), MAX_FACET_VALUES)
    return [(values[rank % len(counts)], -(rank // len(counts))) for rank in ranked.tolist()]


def _agree(codes: Integers, positions: Integers) -> bool:
    """Whether all these entries have one known value. The first few nearly always settle it."""
    first = set(codes.take(positions[:_FEW]).tolist())
    if len(first) > 1 or UNKNOWN in first:
        return False
    return len(positions) <= _FEW or bool((codes.take(positions) == first.pop()).all())
