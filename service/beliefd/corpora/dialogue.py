"""The one form that every corpus is read into. `None` marks a label that the corpus lacks."""

import msgspec

from beliefd.dialogue.state import Act


class Turn(msgspec.Struct, frozen=True):
    system: str  # what the agent said just before
    user: str
    state: dict[str, tuple[str, ...]]  # the whole state after this turn: slot -> acceptable spellings
    intents: dict[str, str] | None = None  # service -> active intent; idle services are left out
    requested: frozenset[str] | None = None
    acts: frozenset[Act] | None = None
    excluded: dict[str, tuple[str, ...]] | None = None  # what this turn rules out, by slot
    copied: dict[str, str] = {}  # slot -> the slot that this turn's value was taken from


class Dialogue(msgspec.Struct, frozen=True):
    id: str
    turns: tuple[Turn, ...]
