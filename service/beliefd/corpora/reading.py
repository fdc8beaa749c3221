"""Recognise a corpus's layout and read one split of it."""

from pathlib import Path

from beliefd.corpora.dialogue import Dialogue, Split
from beliefd.corpora.files import CorpusError, open_files
from beliefd.corpora.layouts import frames, multiwoz


def read_corpus(path: Path, split: Split) -> list[Dialogue]:
    with open_files(path) as files:
        for layout in (frames, multiwoz):
            if layout.recognises(files):
                if dialogues := layout.read(files, split):
                    return dialogues
                raise CorpusError(f"{path} has no {split} split")
    raise CorpusError(f"{path} is in no known layout")
