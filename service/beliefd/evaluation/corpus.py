"""Score the answers to a corpus's dialogues."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from beliefd.client import Turn
from beliefd.corpora import Dialogue
from beliefd.corpora.scoring import Scores, Summary
from beliefd.evaluation.replay import Script


def to_script(dialogue: Dialogue) -> Script:
    return Script(f"dialogue {dialogue.id!r}", [(turn.system, turn.user) for turn in dialogue.turns])


def fill_silences(dialogue: Dialogue) -> Dialogue:
    """Some corpora have blank user turns, which Track refuses and which still count towards published figures."""
    turns = (turn if turn.user.strip() else replace(turn, user="...") for turn in dialogue.turns)
    return replace(dialogue, turns=tuple(turns))


def score_corpus(
    dialogues: Sequence[Dialogue], answers: Sequence[Sequence[Turn]], scores: Scores
) -> tuple[Summary, list[dict[str, Any]]]:
    """The summary, and a record of each turn that has a mistake which the turn before did not."""
    errors = []
    for dialogue, replies in zip(dialogues, answers, strict=True):
        earlier: dict[str, Any] = {}
        for turn, reply in zip(dialogue.turns, replies, strict=True):
            confidences = {slot: belief.confidence for slot, belief in reply.beliefs.items()}
            wrong = scores.add(turn, reply.state, reply.intents, reply.requested, confidences)
            mistakes = {slot: {"expected": turn.state.get(slot, ()), "got": reply.state.get(slot)} for slot in wrong}
            if new := {slot: mistake for slot, mistake in mistakes.items() if mistake != earlier.get(slot)}:
                place = {"dialogue": dialogue.id, "turn": reply.turn_index}
                errors.append(place | {"system": turn.system, "user": turn.user, "wrong": new})
            earlier = mistakes
    return scores.summary(), errors
