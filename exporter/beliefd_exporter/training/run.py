"""Set up a training run, or pick up an interrupted one."""

import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
import torch

from beliefd.corpora import Dialogue
from beliefd.dialogue.lexicon import Lexicon
from beliefd.dialogue.schema import Schema
from beliefd.errors import BeliefdError
from beliefd.tables import load_tables
from beliefd.tracker.matcher.layout import Layout
from beliefd_exporter.checkpoint import CHECKPOINT_NAME, Checkpoint, load_checkpoint
from beliefd_exporter.dialogues import read_together
from beliefd_exporter.models.encoder import load_pretrained
from beliefd_exporter.models.matcher import Matcher, MatcherConfig
from beliefd_exporter.replay import replay, score
from beliefd_exporter.training.curriculum import MULTIWOZ_SCHEMA, Curriculum
from beliefd_exporter.training.loop import fit
from beliefd_exporter.training.recipe import Recipe


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise BeliefdError(f"--device cuda: PyTorch {torch.__version__} finds no CUDA device; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _untrained(recipe: Recipe) -> Checkpoint:
    encoder, tokenizer = load_pretrained(recipe.encoder)
    layout = Layout(msgspec.json.decode(MULTIWOZ_SCHEMA.read_bytes(), type=Schema))
    config = MatcherConfig(encoder.config, plain_layers=int(recipe.frozen_share * len(encoder.layers)))
    return Checkpoint(Matcher(config, layout, encoder), tokenizer)


def _dev_report(checkpoint: Checkpoint, dialogues: Sequence[Dialogue], lexicon: Lexicon) -> str:
    if not dialogues:
        return "no dev dialogues scored"
    summary = score(dialogues, replay(checkpoint.tracker(), dialogues, lexicon))
    shares = {
        "joint goal accuracy": summary.joint_goal_accuracy,
        "intents": summary.intent_accuracy,
        "request F1": summary.request_f1,
    }
    figures = ", ".join(f"{name} {100 * share:.1f}" for name, share in shares.items() if share is not None)
    return f"{figures} on {len(dialogues)} dev dialogues"


def train(
    recipe: Recipe,
    corpora: Sequence[Path],
    tables: Path,
    out: Path,
    *,
    start: Checkpoint | None = None,
    device: str = "auto",
    save_every_s: float = 60,
) -> Path:
    """Returns the checkpoint's path. The same call again resumes where the last save left off."""
    path, place = out / CHECKPOINT_NAME, _device(device)
    dialogues = read_together(corpora, "train")
    provenance = {
        "recipe": msgspec.to_builtins(recipe),
        "corpora": [corpus.name for corpus in corpora],
        "train_dialogues": len(dialogues),
    } | ({"started_from": start.provenance} if start else {})
    torch.manual_seed(recipe.seed)
    if path.exists():
        checkpoint = load_checkpoint(path)
        if checkpoint.provenance != provenance:
            raise BeliefdError(
                f"{out} holds a run with other settings or corpora; repeat those, or choose another --out"
            )
        print(f"resuming from step {checkpoint.progress['step']}", file=sys.stderr)
    else:
        checkpoint = Checkpoint(start.model, start.tokenizer) if start else _untrained(recipe)
        checkpoint.provenance = provenance
    tracker = checkpoint.tracker()
    values = load_tables(tables, tracker.schema).values_by_slot()
    dev = read_together(corpora, "dev")[: recipe.dev_dialogues] if recipe.dev_dialogues else []
    try:
        out.mkdir(parents=True, exist_ok=True)
        print(f"preparing {len(dialogues)} dialogues to train on {place.type}", file=sys.stderr)
        curriculum = Curriculum(recipe, tracker.layout, tracker.reader, dialogues, values)
        lexicon = Lexicon(tracker.schema, values)
        fit(checkpoint, curriculum, recipe, place, path, save_every_s, lambda: _dev_report(checkpoint, dev, lexicon))
    except OSError as error:
        raise BeliefdError(f"cannot write to {out}: {error.strerror}") from error
    return path
