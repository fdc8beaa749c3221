"""A trained network with all that is needed to run it, as one file."""

from dataclasses import dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import msgspec
import torch
from tokenizers import Tokenizer

from beliefd.dialogue.schema import Schema
from beliefd.errors import BeliefdError
from beliefd.tracker.interface import ModelInfo
from beliefd.tracker.matcher.decoding import Calibration
from beliefd.tracker.matcher.layout import Layout
from beliefd.tracker.matcher.tracker import KIND, MatcherTracker
from beliefd.tracker.packing import Arrays
from beliefd_exporter.models.matcher import Matcher, MatcherConfig

FORMAT_VERSION = 1
CHECKPOINT_NAME = "checkpoint.pt"


class CheckpointError(BeliefdError):
    pass


@dataclass
class Checkpoint:
    model: Matcher
    tokenizer: Tokenizer
    provenance: dict[str, Any] = field(default_factory=dict)
    progress: dict[str, Any] = field(default_factory=dict)  # the step and the optimiser, while a run is unfinished

    def save(self, path: Path) -> None:
        contents = {
            "format_version": FORMAT_VERSION,
            "schema": msgspec.json.encode(self.model.layout.schema).decode(),
            "config": msgspec.to_builtins(self.model.config),
            "tokenizer": self.tokenizer.to_str(),
            "weights": self.model.state_dict(),
            "provenance": self.provenance,
            "progress": self.progress,
        }
        partial = path.with_suffix(".partial")
        torch.save(contents, partial)
        partial.replace(path)  # a kill leaves the earlier file whole

    def score(self, inputs: Arrays) -> Arrays:
        device = self.model.pointer_bias.device
        with torch.inference_mode():
            outputs = self.model({name: torch.from_numpy(array).to(device) for name, array in inputs.items()})
            outputs |= {name: outputs[name].softmax(-1) for name in ("choices", "intents")}
        return {name: tensor.cpu().numpy() for name, tensor in outputs.items()}

    def tracker(self) -> MatcherTracker:
        """The same tracker that the server runs, over PyTorch."""
        info = ModelInfo("checkpoint", "", KIND, "PyTorch", "fp32")
        return MatcherTracker(info, self.model.layout.schema, self.tokenizer, self.score, Calibration())


def load_checkpoint(path: Path) -> Checkpoint:
    try:
        contents = torch.load(path, map_location="cpu", weights_only=True)
        if contents["format_version"] > FORMAT_VERSION:
            raise CheckpointError(f"{path} has format {contents['format_version']}; upgrade beliefd to read it")
        layout = Layout(msgspec.json.decode(contents["schema"], type=Schema))
        model = Matcher(msgspec.convert(contents["config"], MatcherConfig), layout)
        model.load_state_dict(contents["weights"])
        return Checkpoint(
            model, Tokenizer.from_str(contents["tokenizer"]), contents["provenance"], contents["progress"]
        )
    except OSError as error:
        raise CheckpointError(f"cannot read the checkpoint {path}: {error.strerror or error}") from error
    except (UnpicklingError, EOFError, RuntimeError, LookupError, TypeError, msgspec.DecodeError) as error:
        raise CheckpointError(f"{path} is damaged, or is not a checkpoint that `beliefd train` wrote") from error
