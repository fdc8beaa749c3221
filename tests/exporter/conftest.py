import json
import zipfile

import pytest

from beliefd.bundled import DEFAULT_MODEL
from beliefd_exporter.loading import load_model


@pytest.fixture
def shipped():
    return load_model(DEFAULT_MODEL)


@pytest.fixture(scope="session")
def small_corpus(shared, tmp_path_factory):
    """The first few train and dev dialogues of MultiWOZ 2.2."""
    folder = tmp_path_factory.mktemp("corpus")
    with zipfile.ZipFile(shared / "corpora/multiwoz-2.2.zip") as archive:
        (folder / "schema.json").write_bytes(archive.read("MultiWOZ_2.2/schema.json"))
        for split, count in (("train", 8), ("dev", 16)):
            dialogues = json.loads(archive.read(f"MultiWOZ_2.2/{split}/dialogues_001.json"))
            (folder / split).mkdir()
            (folder / split / "dialogues_001.json").write_text(json.dumps(dialogues[:count]))
    return folder
