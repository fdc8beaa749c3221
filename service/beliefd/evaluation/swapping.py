"""Replace a dialogue's open values with invented ones, to measure a tracker on values that it has never seen."""

import random
import re
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from beliefd.client import Schema
from beliefd.corpora import Dialogue, Turn
from beliefd.corpora.scoring import scoring_key
from beliefd.dialogue.schema import DONTCARE

_MAX_WORDS = 3


def open_slots(schema: Schema) -> set[str]:
    """The slots whose values come only from tables: names, foods, stations and the like."""
    return {
        name
        for name, slot in schema.slots.items()
        if slot.tracked and slot.type in ("name", "text") and not slot.values
    }


def swap_values(dialogue: Dialogue, slots: Collection[str], seed: int) -> Dialogue:
    """A value is swapped if the text has spelled it out by the turn that first labels it."""
    invented = _invent_values(dialogue, slots, random.Random(f"{seed} {dialogue.id}"))
    if not invented:
        return dialogue
    # Every labelled value is matched, so that swapping "london" leaves "london kings cross" whole.
    labelled = _any_of(value for turn in dialogue.turns for values in turn.state.values() for value in values)

    def swap_match(match: re.Match[str]) -> str:
        new = invented.get(scoring_key(match[0]))
        return match[0] if new is None else new.title() if match[0][0].isupper() else new

    def swap_turn(turn: Turn) -> Turn:
        state = {
            slot: tuple(invented.get(scoring_key(value), value) for value in values) if slot in slots else values
            for slot, values in turn.state.items()
        }
        system, user = (labelled.sub(swap_match, text) for text in (turn.system, turn.user))
        return replace(turn, system=system, user=user, state=state, spans=None, excluded=None)

    return replace(dialogue, turns=tuple(map(swap_turn, dialogue.turns)))


def _invent_values(dialogue: Dialogue, slots: Collection[str], chance: random.Random) -> dict[str, str]:
    """By scoring key."""
    invented: dict[str, str] = {}
    # A value that a closed slot has too, as an area may be a taxi's destination, must stay as it is.
    settled = {DONTCARE} | {
        scoring_key(value)
        for turn in dialogue.turns
        for slot, values in turn.state.items()
        if slot not in slots
        for value in values
    }
    said = ""
    for turn in dialogue.turns:
        said += f"\n{turn.system}\n{turn.user}"
        for _, spellings in sorted(turn.state.items()):
            keys = [scoring_key(value) for value in spellings]
            new = next((invented[key] for key in keys if key in invented), None)
            if new is None and settled.isdisjoint(keys) and (found := _any_of(spellings).search(said)):
                new = " ".join(_invent_word(chance) for _ in found[0].split()[:_MAX_WORDS])
            if new:
                invented |= {key: new for key in keys if key not in settled}
            settled.update(keys)
    return invented


def _any_of(values: Iterable[str]) -> re.Pattern[str]:
    bare = {value.lower().strip().removeprefix("the ") for value in values} - {""}
    longest_first = "|".join(map(re.escape, sorted(bare, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)", re.IGNORECASE)


def _invent_word(chance: random.Random) -> str:
    """One of two million, such as "davorik"."""
    return "".join(chance.choice("bdfgklmnprtvz") + chance.choice("aeiou") for _ in range(3)) + chance.choice(
        "dklmnrtx"
    )
