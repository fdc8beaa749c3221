"""One split of several corpora as one list."""

from collections.abc import Sequence
from pathlib import Path

from beliefd.corpora import Dialogue, Split, read_corpus


def read_together(corpora: Sequence[Path], split: Split, *, required: bool = True) -> list[Dialogue]:
    """Where two corpora hold a dialogue, the first one's copy is taken."""
    by_id: dict[str, Dialogue] = {}
    for corpus in corpora:
        for dialogue in read_corpus(corpus, split, required=required):
            by_id.setdefault(dialogue.id, dialogue)
    return list(by_id.values())
