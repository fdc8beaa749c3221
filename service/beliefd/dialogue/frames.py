"""A state as callers see it: MultiWOZ 2.2 frames, and what a turn changed."""

from collections.abc import Sequence

import msgspec

from beliefd.dialogue.schema import NO_INTENT, Schema, service_of
from beliefd.dialogue.state import DialogueState


class SlotSpan(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where this turn's value came from: code points of the user's text, or another slot."""

    slot: str
    value: str  # the user's own words, or the copied value
    start: int | None = None
    exclusive_end: int | None = None
    copy_from: str | None = None


class Frame(msgspec.Struct, frozen=True):
    service: str
    active_intent: str
    requested_slots: list[str]
    slot_values: dict[str, str]
    slots: list[SlotSpan]


class Change(msgspec.Struct, frozen=True):
    slot: str
    previous_value: str | None  # None: the slot was empty
    value: str | None  # None: the slot was cleared


def build_frames(
    schema: Schema, state: DialogueState, requested: Sequence[str] = (), spans: Sequence[SlotSpan] = ()
) -> list[Frame]:
    """One frame for each service with a value, an active intent or a request, in schema order."""
    intents = state.intents
    mentioned = {*intents, *map(service_of, state.beliefs), *map(service_of, requested)}
    return [
        Frame(
            service.name,
            intents.get(service.name, NO_INTENT),
            [slot for slot in requested if service_of(slot) == service.name],
            {slot.name: state.beliefs[slot.name].value for slot in service.slots if slot.name in state.beliefs},
            [span for span in spans if service_of(span.slot) == service.name],
        )
        for service in schema.services
        if service.name in mentioned
    ]


def find_changes(schema: Schema, before: DialogueState, after: DialogueState) -> tuple[Change, ...]:
    """The slots that were set, replaced or cleared, in schema order. Another date is a change too."""
    changes = []
    for slot in schema.in_order([*before.beliefs, *after.beliefs]):
        old, new = before.beliefs.get(slot), after.beliefs.get(slot)
        if old is not new and (old is None or new is None or (old.value, old.date) != (new.value, new.date)):
            changes.append(Change(slot, old.value if old else None, new.value if new else None))
    return tuple(changes)


def affected_services(
    schema: Schema, before: DialogueState, after: DialogueState, changes: Sequence[Change], requested: Sequence[str]
) -> tuple[str, ...]:
    """The services that a turn made active, changed or asked about, in schema order."""
    excluded = [slot for slot, _ in before.excluded.items() ^ after.excluded.items()]
    touched = {*after.intents, *map(service_of, (*requested, *excluded, *(change.slot for change in changes)))}
    return tuple(service.name for service in schema.services if service.name in touched)
