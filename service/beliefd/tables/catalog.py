"""Every table that a server answers from, loaded and replaced as one."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from beliefd.dialogue.schema import Schema, service_of
from beliefd.tables.cells import value_key
from beliefd.tables.errors import QueryError, TableError, quote
from beliefd.tables.index import ABSENT
from beliefd.tables.lookup import LookupResult, look_up
from beliefd.tables.paging import read_token, write_token
from beliefd.tables.query import QueryParser, find_slot
from beliefd.tables.rules import apply_overrides
from beliefd.tables.sources import open_sources, rules_path
from beliefd.tables.table import Table


class Tables:
    """Immutable, and holds no file open."""

    def __init__(self, tables: Sequence[Table], unused: Mapping[str, str]) -> None:
        self.by_service = {table.service.name: table for table in tables}
        self._parsers = {table.service.name: QueryParser(table) for table in tables}
        self.services = tuple(self.by_service)  # those that have a lookup, in schema order
        self.unused = unused  # file or SQLite table -> why it was not read
        # Covers the rows and the rules, but not the path, so that replicas agree on it.
        self.digest = hashlib.sha256(msgspec.json.encode([(t.service, t.digest) for t in tables])).hexdigest()

    def values_by_slot(self) -> dict[str, list[str]]:
        """The distinct known values of each text or name slot, in the table's spelling and file order."""
        return {
            name: list(table.values(name))
            for table in self.by_service.values()
            for name, column in table.columns.items()
            if column.slot.is_open
        }

    def has_value(self, slot: str, text: str) -> bool:
        """Whether some row has it in that slot's column."""
        table = self.by_service.get(service_of(slot))
        return table is not None and slot in table.columns and table.columns[slot].code(value_key(text)) != ABSENT

    def lookup_state(
        self,
        service: str,
        values: Mapping[str, str],
        excluded: Mapping[str, Sequence[str]],
        requested_slots: Sequence[str],
        page_size: int,
    ) -> LookupResult:
        """Takes a model's state for all services, and passes over stray values, such as a time of "after 11:30"."""
        can_read = self._parsers[service].can_read
        own = self.by_service[service].slots
        constraints = {slot: value for slot, value in values.items() if slot in own and can_read(slot, value)}
        unwanted = {slot: [v for v in each if can_read(slot, v)] for slot, each in excluded.items() if slot in own}
        return self.lookup(service, constraints, unwanted, requested_slots, page_size)

    def lookup(
        self,
        service: str,
        constraints: Mapping[str, str],
        excluded: Mapping[str, Sequence[str]],
        requested_slots: Sequence[str],
        page_size: int,
        page_token: str = "",
    ) -> LookupResult:
        """Takes a service's whole state: booking slots, dontcare and slots without a column constrain nothing."""
        table = self.by_service.get(service)
        if table is None:
            raise QueryError(f"no table for service {quote(service)}; there are tables for {', '.join(self.services)}")
        if page_size < 0:
            raise QueryError(f"the page size is {page_size}; it cannot be negative")
        for name in requested_slots:
            find_slot(table, name)
        query = self._parsers[service].parse(constraints, excluded)
        offset = read_token(page_token, self.digest, (service, query.identity())) if page_token else 0
        result = look_up(table, query, requested_slots, offset, min(page_size, len(table)))
        end = offset + len(result.rows)
        if offset < end < result.total:
            result.next_page_token = write_token(end, self.digest, (service, query.identity()))
        return result


def load_tables(path: Path, schema: Schema, overrides: Path | None = None) -> Tables:
    """Reads a folder of tables, one table's file or a SQLite file. Raises TableError.

    `overrides` is a rules file to use in place of the one that may lie with the tables.
    """
    try:
        if overrides is not None or rules_path(path).exists():
            schema = apply_overrides(schema, overrides or rules_path(path))
        with open_sources(path, schema) as (sources, unused):
            return Tables([Table(source) for source in sources], unused)
    except OSError as error:
        raise TableError(f"{error.filename or path}: {error.strerror}") from error
