"""The walk through `examples/bike_hire`, with a twentieth of the training."""

import json

from beliefd.client import Client
from tests.conftest import ROOT
from tests.end_to_end.commands import beliefd
from tests.support.server import ServerProcess

EXAMPLE = ROOT / "examples/bike_hire"


def test_a_schema_a_table_and_phrasings_make_a_tracker(tmp_path):
    tables = "--tables", EXAMPLE / "tables"
    sources = "--schema", EXAMPLE / "schema.json", "--phrasings", EXAMPLE / "phrasings.toml", *tables
    brief = "--epochs=1", "--set=generated_turns=700", "--set=batch_turns=16", "--set=invented_towns=4"
    bundle = beliefd("train", *sources, "--start-from", "default", *brief, "--out", tmp_path / "run").stdout.strip()
    with ServerProcess(tmp_path, "--model", bundle, *tables) as server, Client(server.address) as client:
        turn = client.session("one").track("I need a tandem bike")
        report = json.loads(beliefd("evaluate", EXAMPLE / "cases.jsonl", "--address", server.address, "--json").stdout)
    assert turn.state == {"bike-type": "tandem"}
    assert [row["Name"] for row in turn.lookups["bike"].rows] == ["Daisy Duo"]
    assert report["share"] > 0.45

    with ServerProcess(tmp_path, "--model", bundle) as server, Client(server.address) as client:
        assert client.get_model().table_services == []
