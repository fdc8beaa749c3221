"""MultiWOZ 2.2 and Schema-Guided Dialogue: `<split>/dialogues_*.json`."""

from pathlib import PurePosixPath
from typing import Literal

import msgspec

from beliefd.corpora.dialogue import SPLITS, Dialogue, Span, Split, Turn
from beliefd.corpora.files import CorpusFiles
from beliefd.dialogue.schema import NO_INTENT

MARKERS = ("dialogues_*.json",)

_SlotValues = dict[str, tuple[str, ...]]


class _State(msgspec.Struct, gc=False):
    slot_values: _SlotValues
    active_intent: str | None = None
    requested_slots: list[str] | None = None


class _SlotMention(msgspec.Struct, gc=False):
    slot: str
    start: int | None = None
    exclusive_end: int | None = None
    copy_from: str | None = None


class _Frame(msgspec.Struct, gc=False):
    service: str
    state: _State | None = None
    slots: list[_SlotMention] | None = None


class _Utterance(msgspec.Struct, gc=False):
    speaker: Literal["USER", "SYSTEM"]
    utterance: str
    frames: list[_Frame] = []
    unlabelled: list[str] = []  # fields of the frames that `convert` filled only because the layout needs them


class _Dialogue(msgspec.Struct, gc=False):
    dialogue_id: str
    turns: list[_Utterance]


def service_name(name: str) -> str:
    """A slot's name starts with its service's and a hyphen, so that one can hold none."""
    return name.replace("-", "_")


def full_slot_name(service: str, slot: str) -> str:
    """MultiWOZ 2.2 puts the service in front already; Schema-Guided Dialogue does not."""
    return f"{service_name(service)}-{slot.removeprefix(f'{service}-')}"


def read(files: CorpusFiles, split: Split) -> list[Dialogue]:
    names = [name for name in files.find(*MARKERS) if _split_of(files, name) == split]
    if len({PurePosixPath(name).parent for name in names}) > 1:
        raise files.ambiguity(names[0], names[-1])
    return [_dialogue(raw) for name in names for raw in files.json(name, list[_Dialogue])]


def _split_of(files: CorpusFiles, name: str) -> str:
    """A split's folder is named for it. Dialogues that lie beside the schema, undivided, are for training."""
    folder = (files.path.resolve() / name).parent.name.lower()
    undivided = not files.find(*(f"{split}/{MARKERS[0]}" for split in SPLITS))
    return "train" if undivided and folder not in SPLITS else folder


def _dialogue(raw: _Dialogue) -> Dialogue:
    turns, agent_said = [], []
    # Schema-Guided Dialogue has frames only for the services that a turn speaks of; the others keep their values.
    values: dict[str, _SlotValues] = {}
    for utterance in raw.turns:
        if utterance.speaker == "SYSTEM":
            agent_said.append(utterance.utterance)
            continue
        states = {frame.service: frame.state for frame in utterance.frames if frame.state}
        for service, state in states.items():
            values[service] = {full_slot_name(service, slot): v for slot, v in state.slot_values.items() if v}
        turns.append(
            Turn(
                " ".join(agent_said),
                utterance.utterance,
                {slot: v for slots in values.values() for slot, v in slots.items()},
                intents=None if "active_intent" in utterance.unlabelled else _intents(states),
                requested=None if "requested_slots" in utterance.unlabelled else _requested(states),
                copied=_copied(utterance.frames),
                spans=None if "slots" in utterance.unlabelled else _spans(utterance.frames),
            )
        )
        agent_said = []
    return Dialogue(raw.dialogue_id, tuple(turns), " ".join(agent_said))


def _intents(states: dict[str, _State]) -> dict[str, str] | None:
    if states and all(state.active_intent is None for state in states.values()):
        return None
    return {
        service_name(service): state.active_intent
        for service, state in states.items()
        if state.active_intent and state.active_intent != NO_INTENT
    }


def _requested(states: dict[str, _State]) -> frozenset[str] | None:
    if states and all(state.requested_slots is None for state in states.values()):
        return None
    return frozenset(
        full_slot_name(service, slot) for service, state in states.items() for slot in state.requested_slots or ()
    )


def _copied(frames: list[_Frame]) -> dict[str, str]:
    return {
        full_slot_name(frame.service, mention.slot): mention.copy_from
        for frame in frames
        for mention in frame.slots or ()
        if mention.copy_from
    }


def _spans(frames: list[_Frame]) -> tuple[Span, ...] | None:
    if all(frame.slots is None for frame in frames):
        return None
    return tuple(
        Span(full_slot_name(frame.service, mention.slot), mention.start, mention.exclusive_end)
        for frame in frames
        for mention in frame.slots or ()
        if mention.start is not None and mention.exclusive_end is not None
    )
