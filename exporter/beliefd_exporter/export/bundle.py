"""Write a bundle, check it, and only then put it in place."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from beliefd.corpora import Dialogue
from beliefd.corpora.scoring import Summary
from beliefd.dialogue.lexicon import Lexicon
from beliefd.errors import BeliefdError
from beliefd.tracker.bundle import MANIFEST, TOKENIZER, Manifest, file_digest, read_manifest
from beliefd.tracker.loading import load_tracker
from beliefd.tracker.matcher.decoding import Calibration
from beliefd.tracker.matcher.tracker import KIND
from beliefd_exporter.checkpoint import Checkpoint
from beliefd_exporter.export.agreement import REQUIRED_SHARE, compare
from beliefd_exporter.export.calibration import calibrate
from beliefd_exporter.export.graph import Graph
from beliefd_exporter.export.matcher_graph import build_matcher
from beliefd_exporter.export.weights import Precision, stored_weights, write_weights
from beliefd_exporter.replay import replay, score


class ExportError(BeliefdError):
    pass


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")


def write_bundle(checkpoint: Checkpoint, folder: Path, name: str, precision: Precision) -> Manifest:
    """Unchecked and uncalibrated."""
    model = checkpoint.model
    weights = write_weights(folder, stored_weights(model, precision))
    # Integer matmuls run only on the CPU, so CUDA gets an fp16 graph over the same 8-bit weights.
    graphs = {"cpu": "cpu.onnx", "cuda": "cuda.onnx" if precision == "int8" else "cpu.onnx"}
    for file in set(graphs.values()):
        for_cuda = file != graphs["cpu"]
        graph = Graph(weights, half=for_cuda or precision == "fp16", integer_matmuls=not for_cuda)
        build_matcher(graph, model)
        (folder / file).write_bytes(graph.model().SerializeToString())
    checkpoint.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    manifest = Manifest(
        name=name,
        kind=KIND,
        precision=precision,
        graphs=graphs,
        digests={path.name: file_digest(path) for path in sorted(folder.iterdir())},
        settings={"network": msgspec.to_builtins(model.config), "calibration": Calibration()},
        provenance=checkpoint.provenance,
        schema=model.layout.schema,
    )
    _write_manifest(folder, manifest)
    return manifest


def _percentages(summary: Summary) -> dict[str, float]:
    names = ("joint_goal_accuracy", "slot_accuracy", "intent_accuracy", "request_f1")
    return {name: round(100 * share, 2) for name in names if (share := getattr(summary, name)) is not None}


def _check_destination(out: Path) -> None:
    """Only an empty folder or a bundle and nothing else may be replaced."""
    present = {path.name for path in out.iterdir()} if out.exists() else set()
    if MANIFEST in present:
        present -= {MANIFEST, *read_manifest(out).digests}
    if present:
        raise ExportError(f"{out} holds {min(present)}, which is no part of a bundle; choose another --out")


def _measure(
    checkpoint: Checkpoint, folder: Path, precision: Precision, dialogues: Sequence[Dialogue], lexicon: Lexicon
) -> tuple[dict[str, Any], Calibration]:
    exported = load_tracker(folder, "cpu")
    reference = replay(checkpoint.tracker(), dialogues, lexicon)
    agreement = compare(exported, dialogues, reference, lexicon)
    if agreement.same_answer < REQUIRED_SHARE[precision]:
        raise ExportError(
            f"ONNX Runtime agrees with PyTorch on {agreement.same_answer:.1%} of {agreement.turns} turns, and "
            f"{precision} needs {REQUIRED_SHARE[precision]:.1%}; nothing was written"
        )
    served = replay(exported, dialogues, lexicon)
    scores = {
        "dev_dialogues": len(dialogues),
        "agreement": msgspec.to_builtins(agreement),
        "before_export": _percentages(score(dialogues, reference)),
        "after_export": _percentages(score(dialogues, served)),
    }
    return scores, calibrate(dialogues, served)


def export(
    checkpoint: Checkpoint, out: Path, name: str, precision: Precision, dialogues: Sequence[Dialogue], lexicon: Lexicon
) -> Manifest:
    """`dialogues` are replayed through both runtimes, scored, and used to calibrate confidence."""
    try:
        _check_destination(out)
        out = out.resolve()
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
            (folder := Path(scratch, "new")).mkdir()
            manifest = write_bundle(checkpoint, folder, name, precision)
            scores, calibration = _measure(checkpoint, folder, precision, dialogues, lexicon)
            settings = manifest.settings | {"calibration": msgspec.to_builtins(calibration)}
            manifest = msgspec.structs.replace(manifest, scores=scores, settings=settings)
            _write_manifest(folder, manifest)
            if out.exists():
                out.rename(Path(scratch, "old"))
            folder.rename(out)
    except OSError as error:
        raise ExportError(f"cannot write the bundle {out}: {error.strerror}") from error
    return manifest
