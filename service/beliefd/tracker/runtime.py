"""An ONNX Runtime session on the device that was asked for."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from beliefd.errors import BeliefdError
from beliefd.tracker.packing import Arrays

log = logging.getLogger(__name__)

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class DeviceError(BeliefdError):
    pass


class GraphError(BeliefdError):
    pass


def _import_runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        raise DeviceError("ONNX Runtime is not installed: install beliefd with its `cpu` or its `gpu` extra") from error
    return onnxruntime


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Runtime:
    def __init__(self, graph: Path, device: str, threads: int | None = None) -> None:
        runtime = _import_runtime()
        self.provider = PROVIDERS[device]
        if self.provider not in runtime.get_available_providers():
            raise DeviceError(
                "cannot use CUDA: this ONNX Runtime was built without it; "
                "install beliefd with its `gpu` extra in place of `cpu`, or use --device cpu"
            )
        if device == "cuda":
            runtime.preload_dlls()  # the CUDA libraries that the `gpu` extra installs are not on the loader's path
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads or _usable_cores()
        options.log_severity_level = 3
        # A spinning worker would take its core from the event loop.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # shapes hardly ever repeat
        try:
            self._session = runtime.InferenceSession(graph, options, [self.provider], enable_fallback=False)
        except Exception as error:  # its errors share no narrower base
            cause = " ".join(str(error).split())
            raise (DeviceError if device == "cuda" else GraphError)(
                f"cannot run {graph} on {device}: {cause}"
            ) from error
        # A provider that fails to load is replaced by the CPU's, with only a warning.
        if self._session.get_providers()[0] != self.provider:
            raise DeviceError(
                "cannot use CUDA: its provider did not load; check the GPU, its driver (580 or later) "
                "and the CUDA 13 libraries, or use --device cpu"
            )
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))


def open_runtime(graphs: Mapping[str, Path], device: str, threads: int | None) -> Runtime:
    """`auto` takes CUDA where it works."""
    if device != "auto":
        return Runtime(graphs[device], device, threads)
    if PROVIDERS["cuda"] in _import_runtime().get_available_providers():
        try:
            return Runtime(graphs["cuda"], "cuda", threads)
        except DeviceError as error:
            log.warning("serving on the CPU: %s", error)
    return Runtime(graphs["cpu"], "cpu", threads)
