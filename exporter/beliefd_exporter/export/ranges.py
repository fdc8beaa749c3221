"""Fixed 8-bit scales for linear layers' inputs, from the values that real turns give them.

Scaling each token by its own largest value costs five more passes over the activations. A fixed scale costs none, and
depends on the rest of the batch just as little.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

_HEADROOM = 1.1  # for text unlike that which was measured; anything beyond is clipped
_ORDINARY_CHANNELS = 0.98
_OUTLIER_RATIO = 1.5
_COARSEST = 3.0  # a fixed step may be this many times the step that a typical token would have by itself


class FixedScale(NamedTuple):
    step: float
    zero_point: int
    # A few channels reach ten times as far as the rest. They are divided by these, and their weights multiplied.
    divisors: Tensor | None


class _Range:
    """What one layer has been given so far."""

    def __init__(self, width: int) -> None:
        self._lowest, self._highest = torch.zeros(width), torch.zeros(width)
        self._token_steps: list[Tensor] = []

    def note(self, _: torch.nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = inputs[0].detach().flatten(0, -2).float()
        lowest, highest = rows.aminmax(dim=0)
        self._lowest, self._highest = self._lowest.minimum(lowest), self._highest.maximum(highest)
        self._token_steps.append(rows.abs().amax(1) / 127)

    def scale(self) -> FixedScale | None:
        if not self._token_steps:
            return None
        reach = self._highest.maximum(-self._lowest)
        ordinary = reach.quantile(_ORDINARY_CHANNELS)
        divisors = (reach / ordinary).clamp(min=1) if reach.max() > _OUTLIER_RATIO * ordinary > 0 else None
        lowest, highest = (bound if divisors is None else bound / divisors for bound in (self._lowest, self._highest))
        step = _HEADROOM * float(highest.max() - lowest.min()) / 255
        if not 0 < step <= _COARSEST * torch.cat(self._token_steps).median():
            return None
        return FixedScale(step, round(-_HEADROOM * float(lowest.min()) / step), divisors)


@contextlib.contextmanager
def measuring_scales(model: torch.nn.Module) -> Iterator[dict[str, FixedScale]]:
    """Run the model inside the block. Afterwards the dictionary has, by name, the layers that a fixed scale suits."""
    layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)}
    # Layers without a bias read flags, of which any may be the first ever set.
    ranges = {name: _Range(layer.in_features) for name, layer in layers.items() if layer.bias is not None}
    scales: dict[str, FixedScale] = {}
    with contextlib.ExitStack() as hooks:
        for name, seen in ranges.items():
            hooks.enter_context(layers[name].register_forward_pre_hook(seen.note))
        yield scales
    scales |= {name: scale for name, seen in ranges.items() if (scale := seen.scale())}
