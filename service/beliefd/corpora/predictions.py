"""Write predicted states for the public MultiWOZ evaluation script, Tomiinek/MultiWOZ_Evaluation."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from beliefd.corpora.files import CorpusError
from beliefd.dialogue.schema import DONTCARE


def write_predictions(path: Path, states: Mapping[str, Sequence[Mapping[str, str]]]) -> None:
    """`states` has, for each dialogue id, the whole state after each user turn."""
    predictions = {
        # The script reads a response on every turn, even when it scores only states.
        dialogue_id.lower().removesuffix(".json"): [{"response": "", "state": _by_service(state)} for state in turns]
        for dialogue_id, turns in states.items()
    }
    try:
        path.write_bytes(msgspec.json.encode(predictions) + b"\n")
    except OSError as error:
        raise CorpusError(f"cannot write {path}: {error.strerror}") from error


def _by_service(state: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The script's labels leave out `dontcare`, and it compares most values with their letter case."""
    services: dict[str, dict[str, str]] = {}
    for slot, value in state.items():
        if value != DONTCARE:
            service, _, name = slot.partition("-")
            services.setdefault(service, {})[name] = value.lower()
    return services
