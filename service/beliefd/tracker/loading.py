"""From a bundle to a tracker that is ready for turns."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec
from tokenizers import Tokenizer

from beliefd.bundled import DEFAULT_MODEL
from beliefd.tracker.bundle import MANIFEST, TOKENIZER, BundleError, Manifest, damaged, open_bundle
from beliefd.tracker.interface import ModelInfo, Tracker
from beliefd.tracker.matcher import tracker as matcher
from beliefd.tracker.matcher.decoding import Calibration
from beliefd.tracker.runtime import PROVIDERS, open_runtime
from beliefd.tracker.sumbt import tracker as sumbt

_Setting = TypeVar("_Setting")


def _setting(bundle: Path, manifest: Manifest, name: str, shape: type[_Setting]) -> _Setting:
    try:
        return msgspec.convert(manifest.settings.get(name), shape)
    except msgspec.ValidationError as error:
        raise damaged(bundle, f"{MANIFEST} lacks a usable {name!r} ({error})") from error


def load_tracker(bundle: Path, device: str = "auto", threads: int | None = None) -> Tracker:
    """`threads` share each run on the CPU; by default, one for each core."""
    # The tokenizer's own thread pool would take cores from the model, for microseconds of work.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    manifest = open_bundle(bundle)
    if manifest.kind not in (matcher.KIND, sumbt.KIND):
        raise BundleError(f"the model bundle {bundle} is of kind {manifest.kind!r}; upgrade beliefd to serve it")
    if missing := PROVIDERS.keys() - manifest.graphs.keys():
        raise damaged(bundle, f"{MANIFEST} lacks a graph for {min(missing)}")
    runtime = open_runtime({name: bundle / manifest.graphs[name] for name in PROVIDERS}, device, threads)
    info = ModelInfo(manifest.name, manifest.digest, manifest.kind, runtime.provider, manifest.precision)
    parts = info, manifest.schema, Tokenizer.from_file(str(bundle / TOKENIZER)), runtime.run
    if manifest.kind == matcher.KIND:
        return matcher.MatcherTracker(*parts, _setting(bundle, manifest, "calibration", Calibration), runtime.cells)
    settings = _setting(bundle, manifest, "tracker", sumbt.SumbtSettings)
    return sumbt.SumbtTracker(*parts, settings, load_tracker(DEFAULT_MODEL, device, threads), runtime.cells)
