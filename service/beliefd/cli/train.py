"""`beliefd train`: train the default tracker."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from beliefd.cli.exporter_extra import needs_export_extra
from beliefd_exporter.training.recipe import Recipe

# glibc otherwise hands each step's large tensors back to the kernel, and faults them in again on the next.
_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "4000000000", "MALLOC_MMAP_THRESHOLD_": "1000000000"}
_DEFAULTS = Recipe()


def command(
    corpus: Annotated[
        list[Path],
        typer.Option(
            envvar="BELIEFD_CORPUS", help="A MultiWOZ corpus. Repeat it; the first copy of a dialogue is used."
        ),
    ],
    tables: Annotated[Path, typer.Option(envvar="BELIEFD_TABLES", help="The tables that the dialogues speak of.")],
    out: Annotated[Path, typer.Option(envvar="BELIEFD_OUT", help="Folder for the checkpoint.")] = Path("runs/default"),
    start_from: Annotated[
        Path | None,
        typer.Option(envvar="BELIEFD_START_FROM", help="A bundle or checkpoint to train further.", show_default="none"),
    ] = None,
    encoder: Annotated[
        str, typer.Option(envvar="BELIEFD_ENCODER", help="A BERT-like encoder: a folder or a Hugging Face name.")
    ] = _DEFAULTS.encoder,
    epochs: Annotated[
        float, typer.Option(envvar="BELIEFD_EPOCHS", min=0.001, help="Passes over the data.")
    ] = _DEFAULTS.epochs,
    seed: Annotated[int, typer.Option(envvar="BELIEFD_SEED", help="Seeds the weights and the data.")] = _DEFAULTS.seed,
    setting: Annotated[
        list[str] | None,
        typer.Option(
            "--set", envvar="BELIEFD_SET", help="NAME=VALUE: any other setting of the recipe.", show_default="none"
        ),
    ] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(envvar="BELIEFD_DEVICE", help="Where to train.")
    ] = "auto",
    save_every: Annotated[float, typer.Option(envvar="BELIEFD_SAVE_EVERY", min=0, help="Seconds between saves.")] = 60,
) -> None:
    """Train the default tracker and print its checkpoint's path. Run it again to resume."""
    recipe = Recipe(encoder=encoder, epochs=epochs, seed=seed).with_settings(setting or ())
    if sys.platform == "linux" and not _ALLOCATOR.keys() & os.environ.keys():
        os.execve(sys.executable, sys.orig_argv, os.environ | _ALLOCATOR)  # glibc reads them only at start-up
    with needs_export_extra():
        from beliefd_exporter.loading import load_model
        from beliefd_exporter.training.run import train

    start = load_model(start_from) if start_from else None
    print(train(recipe, corpus, tables, out, start=start, device=device, save_every_s=save_every))
