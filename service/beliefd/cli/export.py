"""`beliefd export`: turn a checkpoint into a bundle that the server can load."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from beliefd.cli.exporter_extra import needs_export_extra


def _report(scores: dict[str, Any], precision: str) -> str:
    agreement = scores["agreement"]
    lines = [
        f"PyTorch and ONNX Runtime agree on {agreement['same_answer']:.2%} of {agreement['turns']} turns.",
        f"{'dev':22}{'PyTorch':>9}{precision:>9}",
    ]
    for name, before in scores["before_export"].items():
        lines.append(f"{name.replace('_', ' '):22}{before:9.2f}{scores['after_export'][name]:9.2f}")
    return "\n".join(lines)


def command(
    checkpoint: Annotated[Path, typer.Argument(help="A checkpoint, a training run's folder, or a bundle to convert.")],
    out: Annotated[Path, typer.Option(envvar="BELIEFD_OUT", help="Folder for the bundle.")],
    corpus: Annotated[
        list[Path], typer.Option(envvar="BELIEFD_CORPUS", help="Its dev dialogues check and calibrate the bundle.")
    ],
    tables: Annotated[
        Path | None,
        typer.Option(envvar="BELIEFD_TABLES", help="The tables that those dialogues speak of.", show_default="none"),
    ] = None,
    precision: Annotated[
        Literal["int8", "fp16", "fp32"], typer.Option(envvar="BELIEFD_PRECISION", help="Of the weights.")
    ] = "int8",
    name: Annotated[
        str | None, typer.Option(envvar="BELIEFD_NAME", help="The model's name.", show_default="that of --out")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(envvar="BELIEFD_LIMIT", min=1, help="Replay only this many dialogues.", show_default="all"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", envvar="BELIEFD_JSON", help="Print JSON.")] = False,
) -> None:
    """Export to ONNX. Nothing is written unless PyTorch and ONNX Runtime agree on real dialogues."""
    from beliefd.dialogue.lexicon import Lexicon
    from beliefd.tables import load_tables

    with needs_export_extra():
        from beliefd_exporter.dialogues import read_together
        from beliefd_exporter.export.bundle import export
        from beliefd_exporter.loading import load_model

    loaded = load_model(checkpoint)
    schema = loaded.model.layout.schema
    lexicon = Lexicon(schema, load_tables(tables, schema).values_by_slot() if tables else {})
    dialogues = read_together(corpus, "dev")[:limit]
    print(f"replaying {len(dialogues)} dev dialogues through PyTorch and ONNX Runtime", file=sys.stderr)
    manifest = export(loaded, out, name or out.resolve().name, precision, dialogues, lexicon)
    print(json.dumps(manifest.scores) if as_json else _report(manifest.scores, precision))
