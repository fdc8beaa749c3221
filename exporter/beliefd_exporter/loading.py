"""Load a checkpoint or a bundle into PyTorch."""

from pathlib import Path

import msgspec
from tokenizers import Tokenizer

from beliefd.tracker.bundle import MANIFEST, TOKENIZER, open_bundle
from beliefd.tracker.matcher.layout import Layout
from beliefd_exporter.checkpoint import CHECKPOINT_NAME, Checkpoint, load_checkpoint
from beliefd_exporter.export.weights import load_weights
from beliefd_exporter.models.matcher import Matcher, MatcherConfig


def load_model(path: Path) -> Checkpoint:
    """`path` is a checkpoint, a training run's folder or a bundle."""
    if not (path / MANIFEST).exists():
        return load_checkpoint(path / CHECKPOINT_NAME if path.is_dir() else path)
    manifest = open_bundle(path)
    model = Matcher(msgspec.convert(manifest.settings["network"], MatcherConfig), Layout(manifest.schema))
    load_weights(model, path / manifest.graphs["cpu"])
    return Checkpoint(model, Tokenizer.from_file(str(path / TOKENIZER)), manifest.provenance)
