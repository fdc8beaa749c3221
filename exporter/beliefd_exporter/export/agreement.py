"""How closely an exported tracker follows the one that it was made from."""

from collections.abc import Sequence

import msgspec

from beliefd.corpora import Dialogue
from beliefd.dialogue.lexicon import Lexicon
from beliefd.tracker.interface import Tracker, TurnOutcome
from beliefd_exporter.replay import step_all, turn_input

# The least share of turns with the very same answer. Rounding can tip a near tie; a wrong graph gets few right.
REQUIRED_SHARE = {"fp32": 0.999, "fp16": 0.99, "int8": 0.97}


class Agreement(msgspec.Struct, frozen=True):
    turns: int
    same_answer: float  # share of turns with the same values, exclusions, intents, requests and acts
    mean_probability_gap: float  # over the beliefs that those turns set


def _answer(outcome: TurnOutcome) -> tuple[object, ...]:
    return outcome.state.values, outcome.state.excluded, outcome.state.intents, outcome.requested, outcome.acts


def compare(
    exported: Tracker, dialogues: Sequence[Dialogue], reference: Sequence[Sequence[TurnOutcome]], lexicon: Lexicon
) -> Agreement:
    """Each turn starts from the reference's state, so that one difference is counted once."""
    pairs = [
        (turn_input(dialogue, outcomes[:index], lexicon), outcome)
        for dialogue, outcomes in zip(dialogues, reference, strict=True)
        for index, outcome in enumerate(outcomes)
    ]
    answers = step_all(exported, [turn for turn, _ in pairs])
    same = [(want, got) for (_, want), got in zip(pairs, answers, strict=True) if _answer(want) == _answer(got)]
    gaps = [
        abs(belief.confidence - got.state.beliefs[slot].confidence)
        for want, got in same
        for slot, belief in want.state.beliefs.items()
        if belief.turn == want.state.turn_count - 1
    ]
    return Agreement(len(pairs), round(len(same) / len(pairs), 4), round(sum(gaps) / max(len(gaps), 1), 5))
