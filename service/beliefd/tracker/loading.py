"""From a bundle to a tracker that is ready for turns."""

from pathlib import Path

import msgspec
from tokenizers import Tokenizer

from beliefd.tracker.bundle import MANIFEST, TOKENIZER, BundleError, damaged, open_bundle
from beliefd.tracker.interface import ModelInfo, Tracker
from beliefd.tracker.matcher.decoding import Calibration
from beliefd.tracker.matcher.tracker import KIND, MatcherTracker
from beliefd.tracker.runtime import PROVIDERS, open_runtime


def load_tracker(bundle: Path, device: str = "auto", threads: int | None = None) -> Tracker:
    manifest = open_bundle(bundle)
    if manifest.kind != KIND:
        raise BundleError(f"the model bundle {bundle} is of kind {manifest.kind!r}; upgrade beliefd to serve it")
    try:
        graphs = {name: bundle / manifest.graphs[name] for name in PROVIDERS}
        calibration = msgspec.convert(manifest.settings["calibration"], Calibration)
    except (KeyError, msgspec.ValidationError) as error:
        raise damaged(bundle, f"{MANIFEST} lacks a usable {error}") from error
    runtime = open_runtime(graphs, device, threads)
    info = ModelInfo(manifest.name, manifest.digest, manifest.kind, runtime.provider, manifest.precision)
    return MatcherTracker(info, manifest.schema, Tokenizer.from_file(str(bundle / TOKENIZER)), runtime.run, calibration)
