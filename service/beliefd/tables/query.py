"""Check a caller's constraints, and turn them into conditions on a table's codes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from beliefd.dialogue.schema import DONTCARE, Comparison, Slot, ValueType
from beliefd.dialogue.values import canonical_value
from beliefd.tables.cells import MINUTES_IN_DAY, magnitude, value_key
from beliefd.tables.errors import QueryError, quote
from beliefd.tables.index import ABSENT, Condition, Test
from beliefd.tables.table import Table

# "After 23:00, by 01:30" spans midnight; "after 15:00, by 10:00" is more likely a contradiction.
_LONGEST_OVERNIGHT_WINDOW = 12 * 60


class Query(NamedTuple):
    constraints: dict[str, str]  # those that apply to the table, canonical, in schema order
    excluded: dict[str, list[str]]  # likewise, but only values that some row has
    indifferent: set[str]  # slots that are dontcare

    def without(self, slot: str) -> "Query":
        """Drops a slot's constraint or, when it has none, its exclusions."""
        if slot in self.constraints:
            return self._replace(constraints={name: v for name, v in self.constraints.items() if name != slot})
        return self._replace(excluded={name: v for name, v in self.excluded.items() if name != slot})

    def identity(self) -> object:
        """Equal for queries that differ only in spelling and order."""
        return (
            [(slot, value_key(value)) for slot, value in self.constraints.items()],
            [(slot, sorted(set(map(value_key, values)))) for slot, values in self.excluded.items()],
        )


def find_slot(table: Table, name: str) -> Slot:
    if name not in table.slots:
        raise QueryError(f"unknown slot {quote(name)}; {table.service.name} has {', '.join(table.slots)}")
    return table.slots[name]


def parse_query(table: Table, constraints: Mapping[str, str], excluded: Mapping[str, Sequence[str]]) -> Query:
    wanted = {name: _canonical(find_slot(table, name), text) for name, text in constraints.items()}
    unwanted = {}
    for name, texts in excluded.items():
        slot = find_slot(table, name)
        unwanted[name] = [_canonical(slot, text) for text in texts]
    query = Query({}, {}, {name for name, value in wanted.items() if value == DONTCARE})
    for name, column in table.columns.items():
        if column.slot.comparison is Comparison.NONE:
            continue
        if wanted.get(name, DONTCARE) != DONTCARE:
            query.constraints[name] = wanted[name]
        if name in unwanted and (present := [value for value in unwanted[name] if column.code(value) != ABSENT]):
            query.excluded[name] = present
    return query


def conditions_of(table: Table, query: Query) -> list[Condition]:
    conditions = []
    for name, value in query.constraints.items():
        column = table.columns[name]
        if column.slot.comparison is Comparison.AT_OR_AFTER:
            conditions.append(Condition(name, Test.AT_LEAST, magnitude(column.slot, value)))
        elif column.slot.comparison is Comparison.AT_OR_BEFORE:
            conditions.append(Condition(name, Test.AT_MOST, _upper_bound(column.slot, query)))
        else:
            conditions.append(Condition(name, Test.IS, column.code(value)))
    for name, values in query.excluded.items():
        conditions.append(Condition(name, Test.IS_NONE_OF, list({table.columns[name].code(v) for v in values})))
    return conditions


def _upper_bound(slot: Slot, query: Query) -> float:
    bound = magnitude(slot, query.constraints[slot.name])
    if slot.type is not ValueType.TIME:
        return bound
    start = magnitude(slot, query.constraints[slot.follows]) if slot.follows in query.constraints else 0
    by_midnight = bound == 0
    overnight = bound < start and bound + MINUTES_IN_DAY - start <= _LONGEST_OVERNIGHT_WINDOW
    return bound + MINUTES_IN_DAY if by_midnight or overnight else bound


def _canonical(slot: Slot, text: str) -> str:
    value = canonical_value(slot, text)
    if not value:
        raise QueryError(f"{slot.name} cannot hold {quote(text)}; it takes a {slot.type} value or {DONTCARE}")
    return value
