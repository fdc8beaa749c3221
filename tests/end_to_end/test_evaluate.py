import json
import sys
import zipfile

import pytest

from beliefd.client import Client
from beliefd.corpora import read_corpus
from beliefd.dialogue.schema import service_of
from beliefd.evaluation.swapping import open_slots, swap_values
from tests.conftest import ROOT
from tests.end_to_end.commands import beliefd, run
from tests.support.server import ServerProcess


@pytest.fixture(scope="module")
def few_dialogues(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "few.zip"
    with zipfile.ZipFile(shared / "corpora/multiwoz-2.2.zip") as whole, zipfile.ZipFile(path, "w") as few:
        schema, dev = (next(name for name in whole.namelist() if part in name) for part in ("schema.json", "/dev/d"))
        few.writestr(schema, whole.read(schema))
        few.writestr(dev, json.dumps(json.loads(whole.read(dev))[:10]))
    return path


def evaluate(server, *arguments):
    return json.loads(beliefd("evaluate", *arguments, "--address", server.address, "--json").stdout)


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_corpus_scores_agree_with_the_black_box_checker(cambridge, shared, few_dialogues, tmp_path):
    errors, predictions = tmp_path / "errors.jsonl", tmp_path / "predictions.json"
    ours = evaluate(cambridge, few_dialogues, "--errors", errors, "--predictions", predictions)
    checked = run(
        sys.executable, "-B", shared / "acceptance/check.py", cambridge.address, "accuracy", few_dialogues, "dev"
    )
    assert json.loads(checked.stdout) == {
        "turns": ours["turns"],
        "jga": round(100 * ours["joint_goal_accuracy"], 1),
        "intent_accuracy": round(100 * ours["intent_accuracy"], 1),
        "request_f1": round(100 * ours["request_f1"], 1),
    }
    assert 0 < ours["calibration_error"] < 1
    assert 0 < len(read_lines(errors)) <= round(ours["turns"] * (1 - ours["joint_goal_accuracy"]))
    assert sum(map(len, json.loads(predictions.read_text()).values())) == ours["turns"]


def test_case_scores_agree_with_the_black_box_checker(cambridge, shared, tmp_path):
    cases, errors = shared / "acceptance/cases.jsonl", tmp_path / "errors.jsonl"
    ours = evaluate(cambridge, cases, "--errors", errors)
    checked = run(sys.executable, "-B", shared / "acceptance/check.py", cambridge.address, "cases", cases)
    assert json.loads(checked.stdout).items() >= {"cases": ours["cases"], "passed": ours["passed"]}.items()
    failed = [f"[{error['kind']}] {error['turns'][-1][1]}" for error in read_lines(errors)]
    assert failed == [line for line in checked.stderr.splitlines() if line.startswith("[")]


def test_corrections_replace_labels_and_choose_dialogues(cambridge, few_dialogues, tmp_path):
    first = read_corpus(few_dialogues, "dev")[3]
    fix = {"slot": "taxi-departure", "first_turn": 0, "last_turn": 0, "values": ["nowhere"]}
    corrections, errors = tmp_path / "corrections.json", tmp_path / "errors.jsonl"
    corrections.write_text(json.dumps({"format_version": 1, "dialogues": {first.id: [fix]}}))
    assert evaluate(cambridge, few_dialogues, "--corrections", corrections, "--errors", errors)["dialogues"] == 1
    assert read_lines(errors)[0]["wrong"]["taxi-departure"]["expected"] == ["nowhere"]


def test_swapped_values_are_in_no_table_and_reach_the_server(cambridge, few_dialogues, tmp_path):
    dialogues = read_corpus(few_dialogues, "dev")
    with Client(cambridge.address) as client:
        model = client.get_model()
        slots = open_slots(model.schema)
        assert slots >= {"hotel-name", "restaurant-food", "train-departure", "taxi-destination"}
        assert slots.isdisjoint({"hotel-area", "hotel-type", "train-day", "restaurant-phone"})
        invented = {
            (slot, values[0])
            for dialogue in dialogues
            for slot, values in swap_values(dialogue, slots, 0).turns[-1].state.items()
            if values != dialogue.turns[-1].state[slot] and service_of(slot) in model.table_services
        }
        assert {client.lookup(service_of(slot), {slot: value}).total for slot, value in invented} == {0}
    errors, predictions = tmp_path / "errors.jsonl", tmp_path / "predictions.json"
    evaluate(cambridge, few_dialogues, "--swap-values", "--errors", errors, "--predictions", predictions)
    written = errors.read_text() + predictions.read_text()  # each value is either found or missed
    assert all(value in written for _, value in invented)


def test_evaluate_deletes_its_sessions(tmp_path):
    with ServerProcess(tmp_path, "--max-sessions", 1) as server:
        report = evaluate(server, ROOT / "evaluation/acts_dev.jsonl", "--limit", 3, "--concurrency", 1)
    assert report["cases"] == 3


def test_evaluate_starts_its_own_server_and_prints_a_table():
    shown = beliefd("evaluate", ROOT / "evaluation/acts_dev.jsonl", "--limit", 4).stdout
    assert " of 4" in shown
    assert "act F1" in shown


def test_mistakes_get_one_line(server, tmp_path):
    (cases := tmp_path / "cases.jsonl").write_text('{"turns": [["", " "]], "state": {}}')
    for arguments, cause in [
        ([tmp_path / "absent.zip"], "absent.zip"),
        ([cases, "--errors", cases], "overwritten"),
        ([cases, "--swap-values"], "not a file of cases"),
        ([cases], "line 1, turn 0: user_utterance is blank"),
    ]:
        (message,) = beliefd("evaluate", *arguments, "--address", server.address, status=2).stderr.splitlines()
        assert cause in message


def test_both_generators_are_scored_by_their_papers_measures(server, shared):
    flags = ("--address", server.address, "--limit", 12, "--json")
    domains = json.loads(beliefd("evaluate", shared / "corpora/rnnlg.zip", *flags).stdout)["domains"]
    assert domains.keys() == {"restaurant", "hotel", "laptop", "tv"}
    for scores in domains.values():
        assert (scores["acts"], scores["final_slot_error"]) == (12, 0)
        assert scores["bleu"] > 0.4
    replies = json.loads(beliefd("evaluate", shared / "corpora/camrest676.zip", "--replies", *flags[2:]).stdout)
    assert min(replies["entity_match"], replies["success_f1"]) > 0.7
    assert replies["bleu"] > 0.15
