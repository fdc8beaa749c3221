import zipfile

import pytest

from beliefd.corpora import CorpusError, read_corpus
from beliefd.corpora.scoring import scoring_key


def keys(state):
    return {slot: [scoring_key(value) for value in values] for slot, values in state.items()}


@pytest.mark.parametrize(
    ("name", "split", "dialogues", "turns"),
    [
        ("multiwoz-2.1", "dev", 999, 7365),
        ("multiwoz-2.2", "dev", 595, 4250),
        ("multiwoz-2.4-test", "test", 1000, 7372),
        ("multiwoz-2.0-tsv", "dev", 1000, 7374),
        ("woz-2.0", "train", 600, 2536),
        ("woz-2.0", "test", 400, 1646),
        ("camrest676", "train", 405, 1666),
    ],
)
def test_sizes(published, name, split, dialogues, turns):
    read = published(name, split)
    assert (len(read), sum(len(dialogue.turns) for dialogue in read)) == (dialogues, turns)


@pytest.mark.parametrize("name", ["multiwoz-2.1", "multiwoz-2.2"])
def test_dev_reads_as_the_acceptance_checker_reads_it(published, reference, shared, name):
    expected = reference[0].read_split(shared / "corpora" / f"{name}.zip", "dev")
    for dialogue, their_turns in zip(published(name, "dev"), expected, strict=True):
        for ours, theirs in zip(dialogue.turns, their_turns, strict=True):
            assert (ours.system, ours.user, keys(ours.state)) == (theirs.system, theirs.user, keys(theirs.state))
            if theirs.intents is None:
                assert ours.intents is None
            else:
                assert (set(ours.intents.values()), ours.requested) == (theirs.intents, theirs.requested)


def test_multiwoz_layouts_share_ids_and_slot_names(published, schema):
    old, new = published("multiwoz-2.1", "dev"), published("multiwoz-2.2", "dev")
    assert {dialogue.id for dialogue in new} <= {dialogue.id for dialogue in old}
    used = {slot for dialogue in old for turn in dialogue.turns for slot in (*turn.state, *(turn.requested or ()))}
    assert {"attraction-entrancefee", "taxi-type", "hotel-bookday"} <= used <= schema.slots.keys()


def test_woz_json_and_tsv_agree(published, shared, tmp_path):
    with zipfile.ZipFile(shared / "corpora/woz-2.0.zip") as archive:
        archive.extract("woz/dev.tsv", tmp_path)
    from_tsv, from_json = (
        [(dialogue.id, keys(turn.state)) for dialogue in dialogues for turn in dialogue.turns]
        for dialogues in (read_corpus(tmp_path, "dev"), published("woz-2.0", "dev"))
    )
    assert from_tsv == from_json


def test_an_empty_list_file_means_no_such_split(published):
    with pytest.raises(CorpusError, match="has no dev split"):
        published("multiwoz-2.4-test", "dev")
