"""MultiWOZ 2.2 and Schema-Guided Dialogue: `<split>/dialogues_*.json`."""

from typing import Literal

import msgspec

from beliefd.corpora.dialogue import Dialogue, Span, Split, Turn
from beliefd.corpora.files import CorpusFiles
from beliefd.dialogue.schema import NO_INTENT


class _State(msgspec.Struct, gc=False):
    active_intent: str | None = None
    requested_slots: list[str] | None = None
    slot_values: dict[str, tuple[str, ...]] = {}


class _SlotMention(msgspec.Struct, gc=False):
    slot: str
    start: int | None = None
    exclusive_end: int | None = None
    copy_from: str | None = None


class _Frame(msgspec.Struct, gc=False):
    service: str
    state: _State | None = None
    slots: list[_SlotMention] = []


class _Utterance(msgspec.Struct, gc=False):
    speaker: Literal["USER", "SYSTEM"]
    utterance: str
    frames: list[_Frame] = []


class _Dialogue(msgspec.Struct, gc=False):
    dialogue_id: str
    turns: list[_Utterance]


def recognises(files: CorpusFiles) -> bool:
    return bool(files.find("dialogues_*.json"))


def read(files: CorpusFiles, split: Split) -> list[Dialogue]:
    names = files.find(f"{split}/dialogues_*.json")
    return [_dialogue(raw) for name in names for raw in files.json(name, list[_Dialogue])]


def _dialogue(raw: _Dialogue) -> Dialogue:
    turns, system = [], ""
    values: dict[str, dict[str, tuple[str, ...]]] = {}
    for utterance in raw.turns:
        if utterance.speaker == "SYSTEM":
            system = utterance.utterance
            continue
        states = {frame.service: frame.state for frame in utterance.frames if frame.state}
        values |= {service: state.slot_values for service, state in states.items()}
        mentions = [mention for frame in utterance.frames for mention in frame.slots]
        turns.append(
            Turn(
                system,
                utterance.utterance,
                {slot: v for slots in values.values() for slot, v in slots.items() if v},
                intents={n: s.active_intent for n, s in states.items() if s.active_intent not in (None, NO_INTENT)},
                requested=frozenset(slot for state in states.values() for slot in state.requested_slots or ()),
                copied={m.slot: m.copy_from for m in mentions if m.copy_from},
                spans=tuple(Span(m.slot, m.start, m.exclusive_end) for m in mentions if m.exclusive_end),
            )
        )
        system = ""
    return Dialogue(raw.dialogue_id, tuple(turns), system)
