"""Apply a file of corrected labels to the dialogues that it names."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from beliefd.corpora.dialogue import Dialogue
from beliefd.corpora.files import CorpusError


class _Correction(msgspec.Struct):
    slot: str
    first_turn: int  # user turns count from 0
    last_turn: int  # inclusive
    values: tuple[str, ...]  # none means unset


class _Corrections(msgspec.Struct):
    format_version: Literal[1]
    dialogues: dict[str, list[_Correction]]


def apply_corrections(dialogues: Iterable[Dialogue], path: Path) -> list[Dialogue]:
    """Keep the dialogues that the file names, in their order, with their states corrected."""
    try:
        corrections = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Corrections).dialogues
    except OSError as error:
        raise CorpusError(f"{path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CorpusError(f"{path} is not a corrections file: {error}") from error
    kept = [_correct(dialogue, corrections[dialogue.id], path) for dialogue in dialogues if dialogue.id in corrections]
    if not kept:
        raise CorpusError(f"{path} names no dialogue of this corpus split")
    return kept


def _correct(dialogue: Dialogue, corrections: list[_Correction], path: Path) -> Dialogue:
    states = [dict(turn.state) for turn in dialogue.turns]
    for correction in corrections:
        if not 0 <= correction.first_turn <= correction.last_turn < len(states):
            raise CorpusError(
                f"{path}: {dialogue.id} has turns 0 to {len(states) - 1}, but {correction.slot!r} is corrected "
                f"for turns {correction.first_turn} to {correction.last_turn}"
            )
        for state in states[correction.first_turn : correction.last_turn + 1]:
            if correction.values:
                state[correction.slot] = correction.values
            else:
                state.pop(correction.slot, None)
    turns = tuple(replace(turn, state=state) for turn, state in zip(dialogue.turns, states, strict=True))
    return replace(dialogue, turns=turns)
