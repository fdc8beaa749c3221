"""The services, intents and slots that a tracker knows, and how each slot meets its table."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property

import msgspec

DONTCARE = "dontcare"
NO_INTENT = "NONE"


def service_of(slot: str) -> str:
    return slot.partition("-")[0]


class ValueType(StrEnum):
    TEXT = "text"
    NAME = "name"  # text that names one place or thing, which the agent can offer
    TIME = "time"  # HH:MM
    DAY = "day"  # a weekday, in lower case
    NUMBER = "number"  # digits
    BOOLEAN = "boolean"  # yes or no


class Comparison(StrEnum):
    NONE = "none"  # constrains nothing, as with booking slots
    EQUAL = "equal"
    IDENTIFIES = "identifies"  # picks its row, whatever the other constraints say
    AT_OR_AFTER = "at_or_after"
    AT_OR_BEFORE = "at_or_before"


class Slot(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str  # "<service>-<slot>"
    description: str = ""
    type: ValueType = ValueType.TEXT
    tracked: bool = True  # whether the belief state can hold a value for it
    requestable: bool = True
    values: tuple[str, ...] = ()  # known without a table; text slots take other values too
    synonyms: dict[str, str] = {}  # another spelling -> the value it means
    values_from: tuple[str, ...] = ()  # slots whose table values this one takes as well
    afternoon_until: int = 0  # with no am or pm, hours from 1 to this one are read as pm
    column: str | None = None  # default: the column named like the slot
    comparison: Comparison = Comparison.EQUAL
    follows: str | None = None  # a time slot; a cell earlier on the clock than that one's is on the next day

    @property
    def service(self) -> str:
        return service_of(self.name)

    @property
    def short_name(self) -> str:
        return self.name.partition("-")[2]

    @property
    def is_open(self) -> bool:
        """Whether any text can be a value."""
        return self.type in (ValueType.TEXT, ValueType.NAME)


class Service(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    description: str = ""
    intents: tuple[str, ...] = ()
    slots: tuple[Slot, ...] = ()


class Schema(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    services: tuple[Service, ...]

    @cached_property
    def services_by_name(self) -> dict[str, Service]:
        return {service.name: service for service in self.services}

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """Every slot by name, in schema order."""
        return {slot.name: slot for service in self.services for slot in service.slots}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.slots)}

    def in_order(self, slots: Iterable[str]) -> list[str]:
        """Those of `slots` that the schema has."""
        return sorted(self._positions.keys() & slots, key=self._positions.__getitem__)

    @cached_property
    def tracked_slots(self) -> tuple[Slot, ...]:
        return tuple(slot for slot in self.slots.values() if slot.tracked)
