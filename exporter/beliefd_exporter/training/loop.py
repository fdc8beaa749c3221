"""The training loop."""

import gc
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch

from beliefd.tracker.packing import Arrays
from beliefd_exporter.checkpoint import Checkpoint
from beliefd_exporter.models.matcher import Matcher
from beliefd_exporter.training.curriculum import Curriculum
from beliefd_exporter.training.examples import collate
from beliefd_exporter.training.loss import losses
from beliefd_exporter.training.progress import TrainingProgress
from beliefd_exporter.training.recipe import Recipe


def _optimiser(model: Matcher, recipe: Recipe) -> torch.optim.AdamW:
    # Words that the corpus lacks must stay comparable with those that it has.
    model.encoder.words.requires_grad_(False)
    groups: defaultdict[tuple[float, float], list[torch.Tensor]] = defaultdict(list)
    for name, weights in model.named_parameters():
        if weights.requires_grad:
            rate = recipe.encoder_rate if name.startswith("encoder.") else recipe.decoder_rate
            groups[rate, recipe.weight_decay if weights.ndim > 1 else 0].append(weights)
    settings = [{"params": weights, "peak": rate, "weight_decay": decay} for (rate, decay), weights in groups.items()]
    return torch.optim.AdamW(settings, betas=(0.9, 0.98), fused=True)


def _has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fit(
    checkpoint: Checkpoint,
    curriculum: Curriculum,
    recipe: Recipe,
    device: torch.device,
    path: Path,
    save_every_s: float,
    report: Callable[[], str],
) -> None:
    """Train from where `checkpoint.progress` stands, saving to `path`. `report` describes the model after an epoch."""
    model = checkpoint.model.to(device)
    optimiser = _optimiser(model, recipe)
    if "optimiser" in checkpoint.progress:
        optimiser.load_state_dict(checkpoint.progress["optimiser"])
    epoch_steps = max(1, curriculum.epoch_turns // recipe.batch_turns)
    total_steps = max(1, round(recipe.epochs * epoch_steps))
    first_step, saved_at = checkpoint.progress.get("step", 0), time.monotonic()
    use_bfloat16 = _has_fast_bfloat16(device)

    def tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}

    with TrainingProgress(first_step, total_steps, recipe.batch_turns) as progress:
        for step in range(first_step, total_steps):
            epoch, batch = divmod(step, epoch_steps)
            if batch == 0 or step == first_step:
                examples = curriculum.epoch(epoch)
                gc.freeze()  # or each collection walks millions of long-lived objects
            start = batch * recipe.batch_turns
            inputs, targets = map(tensors, collate(model.layout, examples[start : start + recipe.batch_turns]))

            done = step / total_steps
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min((step + 1) / recipe.warm_up_steps, 1) * (1 - done)
            with torch.autocast(device.type, torch.bfloat16, enabled=use_bfloat16):
                outputs = model(inputs)
            # The model's doubts about a label are worth heeding only once it has learnt the task.
            tolerance = recipe.noise_tolerance * min(max(4 * done - 1, 0), 1)
            parts = losses(outputs, targets, inputs["real"], tolerance)
            torch.stack(list(parts.values())).sum().backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.clip_norm, foreach=True)
            optimiser.step()
            optimiser.zero_grad()

            progress.advance({name: loss.item() for name, loss in parts.items()})
            last = step + 1 == total_steps
            if last or time.monotonic() - saved_at >= save_every_s:
                checkpoint.progress = {"step": step + 1} | ({} if last else {"optimiser": optimiser.state_dict()})
                checkpoint.save(path)
                saved_at = time.monotonic()
            if last or batch + 1 == epoch_steps:
                progress.say(f"after epoch {(step + 1) / epoch_steps:.3g}: {report()}")
