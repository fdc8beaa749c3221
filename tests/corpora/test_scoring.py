import json
import random
from types import SimpleNamespace

import pytest

from beliefd.corpora import CorpusError, Dialogue, Turn
from beliefd.corpora.predictions import write_predictions
from beliefd.corpora.scoring import MULTIWOZ_SERVICES, Scores, apply_corrections, scoring_key, wrong_slots

PIECES = [
    *("0", "1", "5", "9", "12", "13", "24", "00", "30", "7:05", "12.30", ":", ".", "a", "p", "m", "am", "p.m."),
    *("The", "center", "free", "eight", "nine", "é", "İ", "٣", "½", "_", "-", "'", "moderately"),
    *("", " ", " ", "\n", "the ", "do not care", "mutliple sports"),
]


def test_keys_agree_with_the_acceptance_rules(reference, published):
    dialogues = [*published("multiwoz-2.1", "dev"), *published("multiwoz-2.2", "dev")]
    texts = {value for d in dialogues for turn in d.turns for values in turn.state.values() for value in values}
    seeded = random.Random(1)
    texts |= {"".join(seeded.choices(PIECES, k=seeded.randint(1, 5))) for _ in range(40_000)}
    assert {text for text in texts if scoring_key(text) != reference[0].spelling(text)} == set()


def flawed_answer(turn, seeded):
    values = {
        slot: seeded.choices([labels[-1], f"The {labels[0].upper()}", "elsewhere"], [20, 4, 1])[0]
        for slot, labels in turn.state.items()
        if seeded.random() < 0.97
    }
    values |= seeded.choices([{}, {"taxi-leaveat": "5 pm"}, {"bus-day": "monday"}], [10, 1, 1])[0]
    intents = seeded.choices([turn.intents or {}, {"taxi": "find_taxi"}, {}], [8, 1, 1])[0]
    requested = seeded.choices([turn.requested or (), ["hotel-phone"], []], [20, 1, 5])[0]
    return values, intents, requested


def as_reply(values, intents, requested):
    held = {"active_intent": "NONE", "requested_slots": requested, "slot_values": {s: [v] for s, v in values.items()}}
    active = [{"active_intent": name, "requested_slots": [], "slot_values": {}} for name in intents.values()]
    return {"frames": [{"state": state} for state in (held, *active)]}


@pytest.mark.parametrize("name", ["multiwoz-2.1", "multiwoz-2.2"])
def test_scores_agree_with_the_acceptance_checker(reference, published, shared, name):
    scoring, check = reference
    dialogues, seeded = published(name, "dev")[:300], random.Random(2)
    scores, replies = Scores.for_corpus(dialogues), {}
    for dialogue in dialogues:
        answers = [flawed_answer(turn, seeded) for turn in dialogue.turns]
        replies[tuple((turn.system, turn.user) for turn in dialogue.turns)] = [as_reply(*a) for a in answers]
        for turn, answer in zip(dialogue.turns, answers, strict=True):
            assert scores.add(turn, *answer) == scoring.wrong_slots(answer[0], turn.state)

    gold = list(scoring.read_split(shared / "corpora" / f"{name}.zip", "dev"))[:300]
    expected = check.accuracy(SimpleNamespace(replay=lambda turns: replies[tuple(turns)]), gold)
    summary = scores.summary()
    shares = {
        "jga": summary.joint_goal_accuracy,
        "intent_accuracy": summary.intent_accuracy,
        "request_f1": summary.request_f1,
    }
    assert expected.pop("turns") == summary.turns
    assert expected == {measure: round(100 * share, 1) for measure, share in shares.items() if share is not None}
    assert 20 < expected["jga"] < 80


def test_wrong_slots_are_missing_spurious_or_different():
    gold = {"hotel-area": ["east", "north"], "hotel-stars": ["4"], "taxi-leaveat": ["17:00"], "train-day": ["monday"]}
    predicted = {
        "hotel-area": "North",
        "hotel-stars": "3",
        "taxi-leaveat": "5 pm",
        "hotel-type": "hotel",
        "bus-day": "x",
    }
    assert wrong_slots(predicted, gold, MULTIWOZ_SERVICES) == ["hotel-stars", "hotel-type", "train-day"]
    assert wrong_slots(predicted, gold, ["bus"]) == ["bus-day"]


def test_summary_worked_by_hand():
    scores, area = Scores(), {"hotel-area": ("east",)}
    scores.add(Turn("", "", area), {"hotel-area": "east"}, {}, [], {"hotel-area": 1.0})
    scores.add(
        Turn("", "", area | {"train-day": ("monday",)}),
        {"hotel-area": "west", "train-day": "monday", "bus-day": "monday"},
        {},
        [],
        {"hotel-area": 0.9, "train-day": 0.6, "bus-day": 0.1},
    )
    summary = scores.summary()
    assert (summary.joint_goal_accuracy, summary.slot_accuracy) == (0.5, 59 / 60)
    assert summary.service_accuracy == {"hotel": 0.5, "train": 1.0}
    assert (summary.intent_accuracy, summary.request_f1) == (None, None)
    assert summary.calibration_error == pytest.approx(2 / 3 * abs(0.95 - 0.5) + 1 / 3 * abs(0.6 - 1))


def test_only_multiwoz_is_limited_to_five_services():
    turns = (Turn("", "", {"bus-day": ("monday",), "boat-pier": ("north",)}),)
    assert Scores.for_corpus([Dialogue("PMUL0001.json", turns)]).services == MULTIWOZ_SERVICES
    assert Scores.for_corpus([Dialogue("1", turns)]).services == ("boat", "bus")


def correct(tmp_path, corrections, version=1):
    path = tmp_path / "corrections.json"
    path.write_text(json.dumps({"format_version": version, "note": "", "dialogues": corrections}))
    turns = (Turn("", "", {"hotel-area": ("east",)}),) * 3
    return apply_corrections([Dialogue(name, turns) for name in "abc"], path)


def test_corrections_keep_named_dialogues_and_change_inclusive_ranges(tmp_path):
    corrections = [
        {"slot": "hotel-name", "first_turn": 1, "last_turn": 2, "values": ["the otter"]},
        {"slot": "hotel-area", "first_turn": 2, "last_turn": 2, "values": []},
    ]
    untouched, changed = correct(tmp_path, {"c": corrections, "a": [], "elsewhere": []})
    area, name = {"hotel-area": ("east",)}, {"hotel-name": ("the otter",)}
    assert (untouched.id, [turn.state for turn in untouched.turns]) == ("a", [area] * 3)
    assert [turn.state for turn in changed.turns] == [area, area | name, name]


@pytest.mark.parametrize(
    ("corrections", "version", "cause"),
    [
        ({"a": [{"slot": "hotel-area", "first_turn": 1, "last_turn": 3, "values": []}]}, 1, "a has turns 0 to 2"),
        ({"elsewhere": []}, 1, "names no dialogue"),
        ({"a": []}, 2, "format_version"),
    ],
)
def test_corrections_that_do_not_fit_are_refused(tmp_path, corrections, version, cause):
    with pytest.raises(CorpusError, match=cause):
        correct(tmp_path, corrections, version)


def test_predictions_have_the_form_that_the_public_script_reads(tmp_path):
    states = [{"taxi-leaveat": "dontcare"}, {"hotel-name": "The Otter", "hotel-bookday": "monday"}]
    write_predictions(tmp_path / "predictions.json", {"MUL0001.json": states})
    assert json.loads((tmp_path / "predictions.json").read_text()) == {
        "mul0001": [
            {"response": "", "state": {}},
            {"response": "", "state": {"hotel": {"name": "the otter", "bookday": "monday"}}},
        ]
    }
