"""Turns a second in a bare ONNX Runtime loop, against BERT-base in eager PyTorch on the same cores.

python benchmarks/bare_model.py CORPUS --tables PATH

The loop runs the whole graph on inputs recorded from a replay, batched in corpus order. BERT-base reads 64 tokens, a
turn at a time, as published SUMBT does; its weights are random, which costs the same. Rounds alternate.
"""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import torch
import typer
from transformers import BertConfig, BertModel

from beliefd.bundled import DEFAULT_MODEL
from beliefd.corpora import read_corpus
from beliefd.dialogue.lexicon import Lexicon
from beliefd.tables import load_tables
from beliefd.tracker.loading import load_tracker
from beliefd.tracker.matcher.tracker import MatcherTracker
from beliefd.tracker.packing import Arrays
from beliefd_exporter.replay import replay, turn_input

BERT_TURNS = 20


def rate(turns: int, work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return turns / (time.perf_counter() - started)


def main(
    corpus: Path,
    tables: Annotated[Path, typer.Option(help="The tables that the dialogues speak of.")],
    model: Annotated[Path, typer.Option(help="The bundle.")] = DEFAULT_MODEL,
    dialogues: Annotated[int, typer.Option(min=1, help="How many test dialogues to take turns from.")] = 150,
    batch: Annotated[int, typer.Option(min=1, help="Turns in each run.")] = 16,
    rounds: Annotated[int, typer.Option(min=1, max=50)] = 5,
) -> None:
    """Prints JSON with the median of the rounds."""
    tracker = load_tracker(model, "cpu")
    assert isinstance(tracker, MatcherTracker)
    lexicon = Lexicon(tracker.schema, load_tables(tables, tracker.schema).values_by_slot())
    chosen = read_corpus(corpus, "test")[:dialogues]
    replayed = zip(chosen, replay(tracker, chosen, lexicon), strict=True)
    turns = [turn_input(dialogue, done[:index], lexicon) for dialogue, done in replayed for index in range(len(done))]

    run, feeds = tracker.score, []

    def record(inputs: Arrays) -> Arrays:
        feeds.append(inputs)
        return run(inputs)

    tracker.score = record
    for start in range(0, len(turns), batch):
        tracker.step(turns[start : start + batch])

    bert, tokens = BertModel(BertConfig()).eval(), torch.randint(1000, 20000, (1, 64))
    ours, theirs = [], []
    with torch.inference_mode():
        bert(tokens)
        for _ in range(rounds):
            theirs.append(rate(BERT_TURNS, lambda: [bert(tokens) for _ in range(BERT_TURNS)]))
            ours.append(rate(len(turns), lambda: [run(inputs) for inputs in feeds]))
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    result = {
        "turns": len(turns),
        "tokens_per_turn": sum(len(inputs["token_ids"]) for inputs in feeds) / len(turns),
        "turns_per_second": statistics.median(ours),
        "bert_base_turns_per_second": statistics.median(theirs),
        "ratio": statistics.median(ratios),
        "lowest_ratio": min(ratios),
    }
    print(json.dumps({name: round(value, 1) for name, value in result.items()}, indent=2))


if __name__ == "__main__":
    typer.run(main)
